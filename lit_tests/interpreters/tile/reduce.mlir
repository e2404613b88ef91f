// RUN: ascend-run %s --engine numpy | filecheck %s --match-full-lines

func.func @reduce() -> (
    tensor<2x1xf32>, tensor<1x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x1xi32>,
    tensor<2x3xf32>, tensor<1x1xbf16>) {
  %x = arith.constant dense<[[1.0, 4.0, 4.0], [-2.0, 0.5, 8.0]]> : tensor<2x3xf32>

  // CHECK:      sums: f32[2, 1]
  // CHECK-NEXT: [9.0]
  // CHECK-NEXT: [6.5]
  %sums = tile.rowsum_single %x axis 1

  // CHECK:      products: f32[1, 3]
  // CHECK-NEXT: [-2.0, 2.0, 32.0]
  %products = tile.rowprodline %x axis 0

  // CHECK:      peaks: f32[2, 3]
  // CHECK-NEXT: [4.0, 4.0, 4.0]
  // CHECK-NEXT: [8.0, 8.0, 8.0]
  %peaks = tile.rowexpmax %x

  // CHECK:      running: f32[2, 3]
  // CHECK-NEXT: [1.0, 5.0, 9.0]
  // CHECK-NEXT: [-2.0, -1.5, 6.5]
  %running = tile.cum_sum %x axis 1

  // Of the two fours, the first wins.
  // CHECK:      positions: i32[2, 1]
  // CHECK-NEXT: [1]
  // CHECK-NEXT: [2]
  %positions = tile.rowargmax_single %x axis 1

  // The second operand covers only the first column, and the others are kept.
  // CHECK:      paired: f32[2, 3]
  // CHECK-NEXT: [10.0, 4.0, 4.0]
  // CHECK-NEXT: [4.5, 0.5, 8.0]
  %paired = tile.pairsum %x, %sums

  // The sum is taken in f32. In bf16, 256 + 1 would round back to 256 each time.
  %narrow = arith.constant dense<[[256.0, 1.0, 1.0]]> : tensor<1x3xbf16>
  // CHECK:      once_rounded: bf16[1, 1]
  // CHECK-NEXT: [258.0]
  %once_rounded = tile.rowsum_single %narrow axis 1

  return %sums, %products, %peaks, %running, %positions, %paired, %once_rounded
    : tensor<2x1xf32>, tensor<1x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x1xi32>,
      tensor<2x3xf32>, tensor<1x1xbf16>
}
