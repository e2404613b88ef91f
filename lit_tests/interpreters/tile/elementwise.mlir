// RUN: ascend-run %s --engine numpy | filecheck %s --match-full-lines

func.func @elementwise() -> (
    tensor<2x3xf32>, tensor<1x3xf32>, tensor<1x3xf32>, tensor<1x3xf32>, tensor<1x3xf32>,
    tensor<1x3xf32>, tensor<3xi32>) {
  %x = arith.constant dense<[[7.0, -7.0, 3.0]]> : tensor<1x3xf32>
  %y = arith.constant dense<[[2.0, 2.0, -4.0]]> : tensor<1x3xf32>
  %column = arith.constant dense<[[1.0], [10.0]]> : tensor<2x1xf32>
  %m = arith.constant dense<[12, -8, 7]> : tensor<3xi32>
  %n = arith.constant dense<[18, 6, 1]> : tensor<3xi32>

  // Each operand is repeated along its axis of extent 1.
  // CHECK:      outer: f32[2, 3]
  // CHECK-NEXT: [7.0, -7.0, 3.0]
  // CHECK-NEXT: [70.0, -70.0, 30.0]
  %outer = tile.mul %column, %x

  // CHECK:      quotient: f32[1, 3]
  // CHECK-NEXT: [3.5, -3.5, -0.75]
  %quotient = tile.div %x, %y

  // CHECK:      floored: f32[1, 3]
  // CHECK-NEXT: [3.0, -4.0, -1.0]
  %floored = tile.floordiv %x, %y

  // `mod` has the sign of the dividend, and `rem` that of the divisor.
  // CHECK:      mod: f32[1, 3]
  // CHECK-NEXT: [1.0, -1.0, 3.0]
  %mod = tile.mod %x, %y

  // CHECK:      rem: f32[1, 3]
  // CHECK-NEXT: [1.0, 1.0, -1.0]
  %rem = tile.rem %x, %y

  // CHECK:      axpy: f32[1, 3]
  // CHECK-NEXT: [8.0, -6.0, 1.0]
  %axpy = tile.axpy %x, %y, 0.5

  // CHECK:      gcd: i32[3]
  // CHECK-NEXT: [6, 2, 1]
  %gcd = tile.gcd %m, %n

  return %outer, %quotient, %floored, %mod, %rem, %axpy, %gcd
    : tensor<2x3xf32>, tensor<1x3xf32>, tensor<1x3xf32>, tensor<1x3xf32>, tensor<1x3xf32>,
      tensor<1x3xf32>, tensor<3xi32>
}
