// RUN: ascend-run %s --engine numpy | filecheck %s --match-full-lines

func.func @unary() -> (
    tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<3xf32>, tensor<2xf16>,
    tensor<2xf16>) {
  %x = arith.constant dense<[2.5, -1.5, 0.125, 3.75]> : tensor<4xf32>
  %squares = arith.constant dense<[4.0, 0.25, 0.0]> : tensor<3xf32>
  %small = arith.constant dense<[0.0, 1.0]> : tensor<2xf16>

  // CHECK:      signs: f32[4]
  // CHECK-NEXT: [1.0, -1.0, 1.0, 1.0]
  %signs = tile.sign %x

  // CHECK:      floor: f32[4]
  // CHECK-NEXT: [2.0, -2.0, 0.0, 3.0]
  %floor = tile.floor %x

  // Ties go to even, at any number of places.
  // CHECK:      rounded: f32[4]
  // CHECK-NEXT: [2.0, -2.0, 0.0, 4.0]
  %rounded = tile.round %x

  // CHECK:      hundredths: f32[4]
  // CHECK-NEXT: [2.5, -1.5, 0.12, 3.75]
  %hundredths = tile.round %x decimals 2

  // CHECK:      rsqrt: f32[3]
  // CHECK-NEXT: [0.5, 2.0, inf]
  %rsqrt = tile.rsqrt %squares

  // e is 2.71828, and f16 has steps of 1/512 there.
  // CHECK:      exp: f16[2]
  // CHECK-NEXT: [1.0, 2.71875]
  %exp = tile.exp %small

  // CHECK:      ln: f16[2]
  // CHECK-NEXT: [-inf, 0.0]
  %ln = tile.ln %small

  return %signs, %floor, %rounded, %hundredths, %rsqrt, %exp, %ln
    : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<3xf32>, tensor<2xf16>,
      tensor<2xf16>
}
