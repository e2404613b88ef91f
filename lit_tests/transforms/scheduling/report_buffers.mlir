// RUN: ascend-opt %s -p 'ascir-report-buffers{bind="t=10"}' 2>&1 > /dev/null | filecheck %s

// Queue 0 holds two loads side by side: 2 x (32 t + 64 t). Buffer 1 is as large as the larger of
// its tensors, a scratch buffer takes 8192 at least, and a comparison reserves 8192.
// CHECK:      @placed: buffer use: 18944 of 196608 bytes (10%)
// CHECK-NEXT: queue 0: 2 x 96 * t (a, b)
// CHECK-NEXT: buffer 1: max(64 * t, 32 * t) (wide, less)
// CHECK-NEXT: buffer 2: 8192
// CHECK-NEXT: reserved: 8192
// CHECK-NEXT: total: max(64 * t, 32 * t) + 192 * t + 16384
ascir.graph @placed(%x: f16, %y: f32) axes [z0 = s0, z1 = 12, z0T = tile_outer(z0), z0t = tile_inner(z0) size t] {
  %a = ascir.load %x schedule [z0T | z0t, z1] vector [z0t: 16, z1: 1] in queue(id 0, buffers 2, reuse 0) : [s0, 12]
  %b = ascir.load %y schedule [z0T | z0t, z1] vector [z0t: 16, z1: 1] in queue(id 0, buffers 2, reuse 0) : [s0, 12]
  %wide = ascir.cast %a to f32 schedule [z0T | z0t, z1] vector [z0t: 16, z1: 1] in buffer(id 1)
  %less = ascir.lt %wide, %b schedule [z0T | z0t, z1] vector [z0t: 32, z1: 1] in buffer(id 1) scratch [256 id 2]
  ascir.output
}
