// RUN: ascend-opt %s --split-input-file -p 'ascir-auto-schedule{ub-bytes=4096 cores=4},ascir-check-schedule{ub-bytes=4096 cores=4}' | filecheck %s

// Two queues of two f32 tiles each: 4096 / 16 = 256 elements. The 40 tiles go 10 to a core.
// CHECK-LABEL: @flat(
// CHECK-SAME: z0t = tile_inner(z0) size 256, z0TB = block_outer(z0T), z0Tb = block_inner(z0T) size 10]
// CHECK-NEXT: %load = ascir.load %x schedule [z0TB, z0Tb | z0t] vector [z0t: 1] : [10000]
ascir.graph @flat(%x: f32) {
  %load = ascir.load %x : [10000]
  %exp = ascir.exp %load
  %y = ascir.store %exp
  ascir.output %y
}

// -----

// As many rows as fit, whatever their length turns out to be.
// CHECK-LABEL: @dynamic(
// CHECK-SAME: z0t = tile_inner(z0) size max(1, min(s0 ceildiv 4, 256 floordiv (8 * (min(s1, 256) ceildiv 8))))
// CHECK-SAME: z1t = tile_inner(z1) size min(s1, 256)
ascir.graph @dynamic(%x: f32) {
  %load = ascir.load %x : [s0, s1]
  %exp = ascir.exp %load
  %y = ascir.store %exp
  ascir.output %y
}

// -----

// A row does not fit, and is needed again after its sum: a second nest reloads both.
// CHECK-LABEL: @normalise(
// CHECK-NEXT: %load = ascir.load %x schedule [z0B, z0b, z1T | z1t]
// CHECK-NEXT: %sum = ascir.sum %load dims [1] schedule [z0B, z0b, z1T | z1t]
// CHECK-NEXT: %sum_spill = ascir.store %sum schedule [z0B, z0b | z1T, z1t]
// CHECK-NEXT: %sum_workspace = ascir.workspace %sum_spill label "normalise/sum"
// CHECK-NEXT: %load_again = ascir.load %x
// CHECK-NEXT: %sum_reload = ascir.load %sum_workspace
// CHECK-NEXT: %share = ascir.true_div %load_again, %sum_reload
ascir.graph @normalise(%x: f32) {
  %load = ascir.load %x : [8, 5000]
  %sum = ascir.sum %load dims [1]
  %share = ascir.true_div %load, %sum
  %y = ascir.store %share
  ascir.output %y
}

// -----

// The instruction takes one kept and one reduced group of axes.
// CHECK-LABEL: @alternating(
// CHECK: %outer_regroup = ascir.transpose %load perm [1, 0, 2]
// CHECK-NEXT: %outer = ascir.sum %outer_regroup dims [1, 2]
// CHECK: %middle = ascir.sum %again dims [1] schedule [z0TB, z0Tb | z0t, z1, z2] vector [z0t: 0, z1: 0, z2: 1]
ascir.graph @alternating(%x: f32) {
  %load = ascir.load %x : [2, 3, 4]
  %outer = ascir.sum %load dims [0, 2]
  %y = ascir.store %outer
  %again = ascir.load %x : [2, 3, 4]
  %middle = ascir.sum %again dims [1]
  %z = ascir.store %middle
  ascir.output %y, %z
}

// -----

// Only the graph that a fused graph calls has loops. A gather reads its operands in place.
// CHECK-LABEL: @lookup(
// CHECK-NEXT: %t = ascir.load %table : [100000]
// CHECK-NEXT: %i = ascir.load %indices : [4]
// CHECK-NEXT: ascir.indirect_load %t, %i schedule [z0] vector [z0: 1]
// CHECK: %y = ascir.call @lookup(%table, %indices) : f32
ascir.graph @lookup(%table: f32, %indices: i32) axes [z0 = 4] {
  %t = ascir.load %table : [100000]
  %i = ascir.load %indices : [4]
  %taken = ascir.indirect_load %t, %i
  %y = ascir.store %taken
  ascir.output %y
}
ascir.graph @fused(%table: f32, %indices: i32) {
  %y = ascir.call @lookup(%table, %indices) : f32
  ascir.output %y
}
