// RUN: ascend-run %s --engine numpy | filecheck %s --match-full-lines

func.func @lowered() -> (tensor<2x2xf32>, tensor<3x2xf32>, tensor<2x3xf16>, tensor<2x2xf32>) {
  %x = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 2049.0]]> : tensor<2x3xf32>

  // CHECK:      loaded: f32[2, 2]
  // CHECK-NEXT: [2.0, 3.0]
  // CHECK-NEXT: [5.0, 2049.0]
  %loaded = tile.copy_in %x at [0, 1] : tensor<2x2xf32>

  // CHECK:      transposed: f32[3, 2]
  // CHECK-NEXT: [1.0, 4.0]
  // CHECK-NEXT: [2.0, 5.0]
  // CHECK-NEXT: [3.0, 2049.0]
  %transposed = tile.l1_to_l0at %x : tensor<3x2xf32>

  // Unlike an assemble, a move converts. f16 rounds the tie 2049 to 2048.
  %zeros = arith.constant dense<0.0> : tensor<2x3xf16>
  // CHECK:      stored: f16[2, 3]
  // CHECK-NEXT: [2.0, 3.0, 0.0]
  // CHECK-NEXT: [5.0, 2048.0, 0.0]
  %stored = tile.copy_out %loaded into %zeros

  // CHECK:      tied: f32[2, 2]
  // CHECK-NEXT: [2.0, 3.0]
  // CHECK-NEXT: [5.0, 2049.0]
  %tied = tile.hub %loaded

  return %loaded, %transposed, %stored, %tied
    : tensor<2x2xf32>, tensor<3x2xf32>, tensor<2x3xf16>, tensor<2x2xf32>
}
