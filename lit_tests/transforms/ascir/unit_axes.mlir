// RUN: ascend-opt %s --split-input-file -p ascir-remove-dangling-nodes,ascir-expand-scalars,ascir-add-leading-axis,ascir-remove-zero-stride-axes | filecheck %s

// Once the dangling nodes are gone, nothing moves along z0 or z2.
ascir.graph @zero_strides(%a: f32, %unused: f32) axes [z0 = 1, z1 = 3, z2 = 5, z3 = 4] {
  %x = ascir.load %a strides [0, 8, 0, 1] : [1, 3, 1, 4]
  %wide = ascir.broadcast %x : [1, 3, 5, 4]
  %lost = ascir.store %wide
  %out = ascir.store %x
  ascir.output %out
}
// CHECK-LABEL: @zero_strides(%a: f32, %unused: f32) axes [z1 = 3, z3 = 4]
// CHECK-NEXT: %x = ascir.load %a strides [8, 1] : [3, 4]
// CHECK-NEXT: %out = ascir.store %x

// -----

// The new first axis then stays, because of the reduce.
ascir.graph @full_reduce(%a: f32) axes [z0 = 3, z1 = 4] {
  %x = ascir.load %a : [3, 4]
  %sum = ascir.sum %x dims [0, 1]
  %out = ascir.store %sum
  ascir.output %out
}
// CHECK-LABEL: @full_reduce(%a: f32) axes [axis_1d = 1, z0 = 3, z1 = 4]
// CHECK-NEXT: %x = ascir.load %a : [1, 3, 4]
// CHECK-NEXT: %sum = ascir.sum %x dims [1, 2]

// -----

ascir.graph @scalars_alone(%a: f32) {
  %x = ascir.scalar_data %a
  %two = ascir.scalar 2 : f32
  %mul = ascir.mul %x, %two
  %out = ascir.store %mul
  ascir.output %out
}
// CHECK-LABEL: @scalars_alone(%a: f32) axes [axis_1d = 1]
// CHECK-NEXT: %x = ascir.load %a : [1]
// CHECK-NEXT: %two = ascir.scalar 2 : f32[1]
// CHECK-NEXT: %mul = ascir.mul %x, %two{{$}}

// -----

// A subgraph goes with its last call.
ascir.graph @needless(%a: f32) {
  ascir.output %a
}
ascir.graph @fused(%a: f32) {
  %lost = ascir.call @needless(%a) : f32
  ascir.output %a
}
// CHECK-NOT:   @needless
// CHECK-LABEL: @fused(
// CHECK-NEXT: ascir.output %a
