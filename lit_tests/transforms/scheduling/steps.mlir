// RUN: ascend-opt %s -p 'ascir-tile-split{axis=z2 size=20},ascir-merge-loops{axes=z0,z1},ascir-block-split{axis=z0z1}' | filecheck %s --check-prefix=SPLIT
// RUN: ascend-opt %s -p 'ascir-tile-split{axis=z1 size=2},ascir-tile-split{axis=z2 size=20},ascir-reorder-loops{axes=z2T,z1t},ascir-merge-loops{axes=z0,z1T},ascir-block-split{axis=z0z1T size=3},ascir-vectorize,ascir-reduce-params,ascir-report-buffers' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix=REPORT < %t
// RUN: ascend-opt %s -p 'ascir-auto-schedule{ub-bytes=512},ascir-reduce-params,ascir-unschedule' | filecheck %s --check-prefix=HINT

ascir.graph @rows(%x: f16) axes [z0 = s0, z1 = 5, z2 = 50] {
  %load = ascir.load %x : [s0, 5, 50]
  %wide = ascir.cast %load to f32
  %sum = ascir.sum %wide dims [2]
  %y = ascir.store %sum
  %abs = ascir.abs %load
  %z = ascir.store %abs
  ascir.output %y, %z
}

// SPLIT: axes [z0 = s0, z1 = 5, z2 = 50, z2T = tile_outer(z2), z2t = tile_inner(z2) size 20, z0z1 = merged(z0, z1), z0z1B = block_outer(z0z1), z0z1b = block_inner(z0z1) size z0z1b_size]
// SPLIT-NEXT: %load = ascir.load %x schedule [z0z1B, z0z1b, z2T, z2t] : [s0, 5, 50]

// Rows of 20 take 32 f16 or 24 f32. The sum is stored after the loop that merges its 3 steps.
// CHECK:      %load = ascir.load %x schedule [z0z1TB, z0z1Tb, z2T | z1t, z2t] vector [z1t: 32, z2t: 1]
// CHECK-NEXT: %wide = ascir.cast %load to f32 schedule [z0z1TB, z0z1Tb, z2T | z1t, z2t] vector [z1t: 24, z2t: 1]
// CHECK-NEXT: %sum = ascir.sum %wide dims [2] params <AR, merge copy, size 5 * s0 of [2, 1], times 3 of [3], dims [2, 24], reuse> schedule [z0z1TB, z0z1Tb, z2T | z1t, z2t] vector [z1t: 1, z2t: 0]
// CHECK-NEXT: %abs = ascir.abs
// CHECK-NEXT: %z = ascir.store
// CHECK-NEXT: %y = ascir.store %sum schedule [z0z1TB, z0z1Tb | z2T, z1t, z2t] vector [z1t: 1, z2t: 0]

// REPORT:      @rows: buffer use: 768 of 196608 bytes (0%)
// REPORT-NEXT: input queue: 2 x 128 (load)
// REPORT-NEXT: output queue: 2 x 32 (sum)
// REPORT-NEXT: buffer: 192 (wide)
// REPORT-NEXT: output queue: 2 x 128 (abs)

// HINT: axes [z0 = s0, z1 = 5, z2 = 50] {
// HINT-NOT: schedule
// HINT-NOT: params
