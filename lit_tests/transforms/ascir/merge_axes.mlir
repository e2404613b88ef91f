// RUN: ascend-opt %s --split-input-file -p ascir-merge-axes | filecheck %s

ascir.graph @all(%a: f32) axes [z0 = s0, z1 = s1, z2 = 4] {
  %x = ascir.load %a : [s0, s1, 4]
  %out = ascir.store %x
  ascir.output %out
}
// CHECK-LABEL: @all(%a: f32) axes [z0z1z2 = 4 * s0 * s1]
// CHECK-NEXT: ascir.load %a : [4 * s0 * s1]

// -----

ascir.graph @gap_and_broadcast(%a: f32, %b: f32) axes [z0 = 2, z1 = 3, z2 = 4, z3 = 5] {
  %x = ascir.load %a strides [100, 20, 5, 1] : [2, 3, 4, 5]
  %y = ascir.load %b : [2, 3, 1, 1]
  %all = ascir.broadcast %y : [2, 3, 4, 5]
  %add = ascir.add %x, %all
  %out = ascir.store %add
  ascir.output %out
}
// CHECK-LABEL: @gap_and_broadcast({{.*}}) axes [z0 = 2, z1 = 3, z2z3 = 20]
// CHECK-NEXT: ascir.load %a strides [100, 20, 1] : [2, 3, 20]
// CHECK-NEXT: ascir.load %b : [2, 3, 1]

// -----

ascir.graph @reduce(%a: f32) axes [z0 = 2, z1 = 3, z2 = 4, z3 = 5] {
  %x = ascir.load %a : [2, 3, 4, 5]
  %sum = ascir.sum %x dims [2, 3]
  %out = ascir.store %sum
  ascir.output %out
}
// CHECK-LABEL: @reduce(%a: f32) axes [z0z1 = 6, z2z3 = 20]
// CHECK: ascir.sum %x dims [1]

// -----

// A concat's dimension merges with the one after it, not with the one before.
ascir.graph @concat(%a: f32) axes [z0 = 2, z1 = 6, z2 = 4] {
  %x = ascir.load %a : [2, 3, 4]
  %twice = ascir.concat %x, %x dim 1
  %out = ascir.store %twice
  ascir.output %out
}
// CHECK-LABEL: @concat(%a: f32) axes [z0 = 2, z1z2 = 24]
// CHECK-NEXT: ascir.load %a : [2, 12]
// CHECK-NEXT: ascir.concat %x, %x dim 1

// -----

ascir.graph @transpose(%a: f32) axes [z0 = 2, z1 = 3, z2 = 4] {
  %x = ascir.load %a : [2, 3, 4]
  %turned = ascir.transpose %x perm [2, 0, 1]
  %out = ascir.store %turned
  ascir.output %out
}
// CHECK-LABEL: @transpose(%a: f32) axes [z0z1 = 6, z2 = 4]
// CHECK: ascir.transpose %x perm [1, 0]

// -----

ascir.graph @softmax(%a: f32) axes [z0 = 2, z1 = 3, z2 = 4] {
  %x = ascir.load %a : [2, 3, 4]
  %soft = ascir.softmax %x
  %out = ascir.store %soft
  ascir.output %out
}
// CHECK-LABEL: @softmax(%a: f32) axes [z0z1 = 6, z2 = 4]

// -----

ascir.graph @strided_load(%a: f32) axes [z0 = 3, z1 = 4] {
  %x = ascir.load %a strides [8, 2] : [3, 4]
  %out = ascir.store %x
  ascir.output %out
}
// CHECK-LABEL: @strided_load(%a: f32) axes [z0 = 3, z1 = 4]

// -----

// Either neighbour merges with the axis of size 1, but there is a gap between the two.
ascir.graph @unit_between(%a: f32) axes [z0 = 3, z1 = 1, z2 = 4] {
  %x = ascir.load %a strides [5, 0, 1] : [3, 1, 4]
  %out = ascir.store %x
  ascir.output %out
}
// CHECK-LABEL: @unit_between(%a: f32) axes [z0z1 = 3, z2 = 4]
// CHECK-NEXT: ascir.load %a strides [5, 1] : [3, 4]
