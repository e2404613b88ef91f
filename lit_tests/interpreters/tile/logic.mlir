// RUN: ascend-run %s --engine numpy | filecheck %s --match-full-lines

func.func @logic() -> (
    tensor<3xi1>, tensor<3xi1>, tensor<3xf32>, tensor<1xui8>, tensor<8xf32>, tensor<8xf32>) {
  %x = arith.constant dense<[5.0, 0.0, 7.0, 1.0, 0.0, 0.0, 2.0, 9.0]> : tensor<8xf32>
  %a = arith.constant dense<[1.0, 0x7FC00000, -0.0]> : tensor<3xf32>
  %b = arith.constant dense<[2.0, 2.0, 0.0]> : tensor<3xf32>

  // The second element of `a` is a NaN, which compares as false. The two zeros are equal.
  // CHECK:      at_most: bool[3]
  // CHECK-NEXT: [true, false, true]
  %at_most = tile.cmp %a, %b, le

  // CHECK:      is_nan: bool[3]
  // CHECK-NEXT: [false, true, false]
  %is_nan = tile.isnan %a

  // CHECK:      chosen: f32[3]
  // CHECK-NEXT: [1.0, 2.0, -0.0]
  %chosen = tile.where_tt %at_most, %a, %b

  // Elements 0, 2 and 7 are above 4, and the first goes into bit 0: 1 + 4 + 128.
  // CHECK:      bits: u8[1]
  // CHECK-NEXT: [133]
  %bits = tile.cmps %x, 4.0, gt packed

  // CHECK:      kept: f32[8]
  // CHECK-NEXT: [5.0, -1.0, 7.0, -1.0, -1.0, -1.0, -1.0, 9.0]
  %kept = tile.where_ts %bits, %x, -1.0

  // CHECK:      capped: f32[8]
  // CHECK-NEXT: [4.0, 0.0, 4.0, 1.0, 0.0, 0.0, 2.0, 4.0]
  %capped = tile.where_st %bits, %x, 4.0

  return %at_most, %is_nan, %chosen, %bits, %kept, %capped
    : tensor<3xi1>, tensor<3xi1>, tensor<3xf32>, tensor<1xui8>, tensor<8xf32>, tensor<8xf32>
}
