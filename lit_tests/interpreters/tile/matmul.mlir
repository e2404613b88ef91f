// RUN: ascend-run %s --engine numpy | filecheck %s --match-full-lines

func.func @matmul() -> (
    tensor<2x2xf32>, tensor<2x2xf16>, tensor<2x2xf32>, tensor<2x2xf16>, tensor<1x1xi32>) {
  %a = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf16>
  %b = arith.constant dense<[[1.0, -1.0], [0.0, 2.0]]> : tensor<2x2xf16>
  %bias = arith.constant dense<[[-2.0, 10.0]]> : tensor<1x2xf32>

  // CHECK:      product: f32[2, 2]
  // CHECK-NEXT: [1.0, 3.0]
  // CHECK-NEXT: [3.0, 5.0]
  %product = tile.a_mul_b %a, %b to f32

  // CHECK:      row_by_row: f16[2, 2]
  // CHECK-NEXT: [-1.0, 4.0]
  // CHECK-NEXT: [-1.0, 8.0]
  %row_by_row = tile.a_mul_bt %a, %b

  // The transpose of `a` times `b` is [[1, 5], [2, 6]], to which the first product is added.
  // CHECK:      accumulated: f32[2, 2]
  // CHECK-NEXT: [2.0, 8.0]
  // CHECK-NEXT: [5.0, 11.0]
  %accumulated = tile.a_mulacc_b %a, %b, %product trans_a

  // The ReLU comes after the bias, which takes the first element to -1.
  // CHECK:      biased: f16[2, 2]
  // CHECK-NEXT: [0.0, 13.0]
  // CHECK-NEXT: [1.0, 15.0]
  %biased = tile.a_mul_b %a, %b, %bias has_bias relu

  // i8 accumulates in i32: 100 * 100 + 128 * 128.
  %bytes = arith.constant dense<[[100, -128]]> : tensor<1x2xi8>
  // CHECK:      wide: i32[1, 1]
  // CHECK-NEXT: [26384]
  %wide = tile.a_mul_bt %bytes, %bytes

  return %product, %row_by_row, %accumulated, %biased, %wide
    : tensor<2x2xf32>, tensor<2x2xf16>, tensor<2x2xf32>, tensor<2x2xf16>, tensor<1x1xi32>
}
