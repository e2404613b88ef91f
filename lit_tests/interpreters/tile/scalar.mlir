// RUN: ascend-run %s --engine numpy | filecheck %s --match-full-lines

func.func @scalar() -> (
    tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xi32>, tensor<3xi32>,
    tensor<1xf16>) {
  %x = arith.constant dense<[8.0, -2.0, 0.5]> : tensor<3xf32>
  %n = arith.constant dense<[1, 2, 5]> : tensor<3xi32>
  %large = arith.constant dense<[2048.0]> : tensor<1xf16>

  // CHECK:      less: f32[3]
  // CHECK-NEXT: [7.0, -3.0, -0.5]
  %less = tile.subs %x, 1.0

  // `reverse` puts the scalar on the left.
  // CHECK:      inverses: f32[3]
  // CHECK-NEXT: [0.5, -2.0, 8.0]
  %inverses = tile.divs %x, 4.0 reverse

  // CHECK:      cubes: f32[3]
  // CHECK-NEXT: [512.0, -8.0, 0.125]
  %cubes = tile.pows %x, 3.0

  // CHECK:      leaky: f32[3]
  // CHECK-NEXT: [8.0, -0.5, 0.5]
  %leaky = tile.lrelu %x, 0.25

  // These two ops always have the scalar on the left: 17 % n, and 3 << n.
  // CHECK:      rest: i32[3]
  // CHECK-NEXT: [0, 1, 2]
  %rest = tile.remrs %n, 17

  // CHECK:      shifted: i32[3]
  // CHECK-NEXT: [6, 12, 96]
  %shifted = tile.sbitwiseleftshift %n, 3

  // The scalar becomes the f16 value 1 first. The sum 2049 is then a tie, and rounds to even.
  // CHECK:      tie: f16[1]
  // CHECK-NEXT: [2048.0]
  %tie = tile.adds %large, 1.0001

  return %less, %inverses, %cubes, %leaky, %rest, %shifted, %tie
    : tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xi32>, tensor<3xi32>,
      tensor<1xf16>
}
