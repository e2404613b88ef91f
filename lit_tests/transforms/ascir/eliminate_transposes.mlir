// RUN: ascend-opt %s --split-input-file -p ascir-eliminate-transposes | filecheck %s

ascir.graph @to_strided_loads(%a: f32, %b: f32) {
  %x = ascir.load %a : [2, 3, 4]
  %y = ascir.load %b : [2, 5, 4]
  %both = ascir.concat %x, %y dim 1
  %sum = ascir.sum %both dims [0]
  %turned = ascir.transpose %sum perm [1, 2, 0]
  %out = ascir.store %turned
  ascir.output %out
}
// CHECK-LABEL: @to_strided_loads(
// CHECK-NEXT: %x = ascir.load %a strides [4, 1, 12] : [3, 4, 2] axes [1, 2, 0]
// CHECK-NEXT: %y = ascir.load %b strides [4, 1, 20] : [5, 4, 2] axes [1, 2, 0]
// CHECK-NEXT: %both = ascir.concat %x, %y dim 0
// CHECK-NEXT: %sum = ascir.sum %both dims [2]
// CHECK-NEXT: %out = ascir.store %sum{{$}}

// -----

// The ancestors feed another store, which must keep its order.
ascir.graph @shared(%a: f32) {
  %x = ascir.load %a : [3, 4]
  %exp = ascir.exp %x
  %turned = ascir.transpose %exp perm [1, 0]
  %plain = ascir.store %exp
  %other = ascir.store %turned
  ascir.output %plain, %other
}
// CHECK-LABEL: @shared(
// CHECK-NEXT: %x_transposed = ascir.load %a strides [1, 4] : [4, 3] axes [1, 0]
// CHECK-NEXT: %x = ascir.load %a : [3, 4]
// CHECK-NEXT: %exp_transposed = ascir.exp %x_transposed
// CHECK-NEXT: %exp = ascir.exp %x
// CHECK-NEXT: %plain = ascir.store %exp{{$}}
// CHECK-NEXT: %other = ascir.store %exp_transposed

// -----

ascir.graph @there_and_back(%a: f32) {
  %x = ascir.load %a : [3, 4]
  %there = ascir.transpose %x perm [1, 0]
  %back = ascir.transpose %there perm [1, 0]
  %out = ascir.store %back
  ascir.output %out
}
// CHECK-LABEL: @there_and_back(
// CHECK-NEXT: %x = ascir.load %a : [3, 4]
// CHECK-NEXT: %out = ascir.store %x

// -----

// The sum would add its elements in another order.
ascir.graph @float_sum(%a: f32) {
  %x = ascir.load %a : [5, 7, 2]
  %sum = ascir.sum %x dims [0, 1]
  %turned = ascir.transpose %sum perm [2, 1, 0]
  %out = ascir.store %turned
  ascir.output %out
}
// CHECK-LABEL: @float_sum(
// CHECK: ascir.transpose %sum
