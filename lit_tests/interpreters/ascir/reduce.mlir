// RUN: ascend-run %s --engine numpy --input '[[1, 4, 4, 3], [-2, 0.5, 8, -1]]' \
// RUN:   --input '[[5, 5, 5, 5], [0, -inf, 0, -inf]]' | filecheck %s --match-full-lines

ascir.graph @reduce(%a: f32, %b: f32) {
  %x = ascir.load %a : [2, 4]
  %scores = ascir.load %b : [2, 4]

  // CHECK:      sums: f32[2, 1]
  // CHECK-NEXT: [12.0]
  // CHECK-NEXT: [5.5]
  %0 = ascir.sum %x dims [1]
  %sums = ascir.store %0

  // CHECK:      means: f32[1, 4]
  // CHECK-NEXT: [-0.5, 2.25, 6.0, 1.0]
  %1 = ascir.mean %x dims [0]
  %means = ascir.store %1

  // CHECK:      products: f32[2, 1]
  // CHECK-NEXT: [48.0]
  // CHECK-NEXT: [8.0]
  %2 = ascir.prod %x dims [1]
  %products = ascir.store %2

  // CHECK:      least: f32[1, 1]
  // CHECK-NEXT: [-2.0]
  %3 = ascir.min %x dims [0, 1]
  %least = ascir.store %3

  // Of the two fours, the first wins.
  // CHECK:      positions: i64[2, 1]
  // CHECK-NEXT: [1]
  // CHECK-NEXT: [2]
  %4 = ascir.arg_max %x dims [1]
  %positions = ascir.store %4

  // CHECK:      weights: f32[2, 4]
  // CHECK-NEXT: [0.25, 0.25, 0.25, 0.25]
  // CHECK-NEXT: [0.5, 0.0, 0.5, 0.0]
  %5 = ascir.softmax %scores
  %weights = ascir.store %5

  ascir.output %sums, %means, %products, %least, %positions, %weights
}
