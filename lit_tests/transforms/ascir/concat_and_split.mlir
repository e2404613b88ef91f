// RUN: ascend-opt %s --split-input-file -p ascir-split-to-loads,ascir-concat-to-stores | filecheck %s --check-prefixes=CHECK,FIRST
// RUN: ascend-opt %s --split-input-file -p 'ascir-split-to-loads{any-dim=true},ascir-concat-to-stores{any-dim=true}' | filecheck %s --check-prefixes=CHECK,ANY

// What follows the concat is cloned for each piece, and so is the load that it also takes.
ascir.graph @rows(%a: f32, %b: f32, %c: f32) {
  %x = ascir.load %a : [s0, 4]
  %y = ascir.load %b : [3, 4]
  %both = ascir.concat %x, %y dim 0
  %z = ascir.load %c offset 1 strides [5, 1] : [s0 + 3, 4]
  %add = ascir.add %both, %z
  %out = ascir.store %add
  ascir.output %out
}
// CHECK-LABEL: @rows(
// CHECK:      %y = ascir.load
// CHECK-NEXT: %z_piece = ascir.load %c offset 1 strides [5, 1] : [s0, 4]
// CHECK-NEXT: %z_piece1 = ascir.load %c offset 5 * s0 + 1 strides [5, 1] : [3, 4]
// CHECK-NEXT: %add_piece = ascir.add %x, %z_piece
// CHECK-NEXT: %add_piece1 = ascir.add %y, %z_piece1
// CHECK-NEXT: %out_piece = ascir.store %add_piece{{$}}
// CHECK-NEXT: %out = ascir.store %add_piece1 into %out_piece offset 4 * s0{{$}}

// -----

ascir.graph @swap_columns(%a: f16) {
  %x = ascir.load %a : [4, 8]
  %left, %right = ascir.split %x dim 1 : [4, 3], [4, 5]
  %swapped = ascir.concat %right, %left dim 1
  %out = ascir.store %swapped
  ascir.output %out
}
// CHECK-LABEL: @swap_columns(
// FIRST:      ascir.split
// FIRST-NEXT: ascir.concat
// ANY-NEXT: %left_load0 = ascir.load %a strides [8, 1] : [4, 3]
// ANY-NEXT: %left_load1 = ascir.load %a offset 3 strides [8, 1] : [4, 5]
// ANY-NEXT: %out_piece = ascir.store %left_load1 strides [8, 1]
// ANY-NEXT: %out = ascir.store %left_load0 into %out_piece offset 5 strides [8, 1]

// -----

// Only extents of 1 come before the dimension, so it counts as the first.
ascir.graph @nested(%a: f16) {
  %x = ascir.load %a offset 2 : [1, 6]
  %head, %tail = ascir.split %x dim 1 : [1, 2], [1, 4]
  %inner = ascir.concat %tail, %head dim 1
  %outer = ascir.concat %head, %inner dim 1
  %out = ascir.store %outer
  ascir.output %out
}
// CHECK-LABEL: @nested(
// CHECK-NEXT: %head_load0 = ascir.load %a offset 2 : [1, 2]
// CHECK-NEXT: %head_load1 = ascir.load %a offset 4 : [1, 4]
// CHECK-NEXT: ascir.store %head_load0{{$}}
// CHECK-NEXT: ascir.store %head_load1 into %{{.*}} offset 2{{$}}
// CHECK-NEXT: %out = ascir.store %head_load0 into %{{.*}} offset 6{{$}}

// -----

// A reduce needs all the pieces, and the split's operand is no load.
ascir.graph @stays(%a: f32) {
  %x = ascir.load %a : [8]
  %abs = ascir.abs %x
  %head, %tail = ascir.split %abs dim 0 : [2], [6]
  %both = ascir.concat %tail, %head dim 0
  %sum = ascir.sum %both dims [0]
  %out = ascir.store %sum
  ascir.output %out
}
// CHECK-LABEL: @stays(
// CHECK:      ascir.split %abs
// CHECK-NEXT: ascir.concat
