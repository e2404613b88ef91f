// RUN: ascend-run %s --engine numpy --input '[[1, 2, 3], [4, 5, 6]]' --input '[7, 8]' \
// RUN:   | filecheck %s --match-full-lines

ascir.graph @layout(%a: i32, %b: i32) {
  %x = ascir.load %a : [2, 3]
  %column = ascir.load %b : [2, 1]

  // CHECK:      repeated: i32[2, 3]
  // CHECK-NEXT: [7, 7, 7]
  // CHECK-NEXT: [8, 8, 8]
  %0 = ascir.broadcast %column : [2, 3]
  %repeated = ascir.store %0

  // CHECK:      transposed: i32[3, 2]
  // CHECK-NEXT: [1, 4]
  // CHECK-NEXT: [2, 5]
  // CHECK-NEXT: [3, 6]
  %1 = ascir.transpose %x perm [1, 0]
  %transposed = ascir.store %1

  // CHECK:      joined: i32[2, 4]
  // CHECK-NEXT: [7, 1, 2, 3]
  // CHECK-NEXT: [8, 4, 5, 6]
  %2 = ascir.concat %column, %x dim 1
  %joined = ascir.store %2

  // CHECK:      left: i32[2, 1]
  // CHECK-NEXT: [1]
  // CHECK-NEXT: [4]
  // CHECK:      right: i32[2, 2]
  // CHECK-NEXT: [2, 3]
  // CHECK-NEXT: [5, 6]
  %3, %4 = ascir.split %x dim 1 : [2, 1], [2, 2]
  %left = ascir.store %3
  %right = ascir.store %4

  // `pad` aligns rows in the on-core buffer, and adds no elements.
  // CHECK:      padded: i32[2, 1]
  // CHECK-NEXT: [7]
  // CHECK-NEXT: [8]
  %5 = ascir.pad %column
  %padded = ascir.store %5

  ascir.output %repeated, %transposed, %joined, %left, %right, %padded
}
