// RUN: ascend-run %s --engine numpy | filecheck %s --match-full-lines

func.func @create() -> (tensor<2x2xf16>, tensor<4xf32>, tensor<3xi32>, tensor<4xbf16>) {
  // CHECK:      filled: f16[2, 2]
  // CHECK-NEXT: [1.5, 1.5]
  // CHECK-NEXT: [1.5, 1.5]
  %filled = tile.vec_dup 1.5 : tensor<2x2xf16>

  // CHECK:      halves: f32[4]
  // CHECK-NEXT: [2.0, 2.5, 3.0, 3.5]
  %halves = tile.range start 2 step 0.5 : tensor<4xf32>

  // This is the tile that starts at position 3 of the range 10, 8, 6...
  // CHECK:      later: i32[3]
  // CHECK-NEXT: [4, 2, 0]
  %later = tile.range start 10 step -2 first 3 : tensor<3xi32>

  // With a zero key and counter, Philox 4x32-10 has the published words 0x6627e8d5, 0xe169c58d,
  // 0xbc57ac4c and 0x9b00dbd8. Their low seven bits are 85, 13, 76 and 88, in 128ths.
  // CHECK:      random: bf16[4]
  // CHECK-NEXT: [0.6640625, 0.1015625, 0.59375, 0.6875]
  %random = tile.uniform key 0 : tensor<4xbf16>

  return %filled, %halves, %later, %random
    : tensor<2x2xf16>, tensor<4xf32>, tensor<3xi32>, tensor<4xbf16>
}
