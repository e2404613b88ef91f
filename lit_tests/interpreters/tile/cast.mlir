// RUN: ascend-run %s --engine numpy | filecheck %s --match-full-lines

func.func @cast() -> (
    tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xf32>, tensor<4xbf16>, tensor<3xi16>,
    tensor<3xi16>) {
  %x = arith.constant dense<[2.5, -2.5, 3.5, 257.0]> : tensor<4xf32>
  %n = arith.constant dense<[40000, -40000, 5]> : tensor<3xi32>

  // Without a mode, a cast to an integer truncates.
  // CHECK:      whole: i32[4]
  // CHECK-NEXT: [2, -2, 3, 257]
  %whole = tile.cast %x to i32

  // CHECK:      to_even: i32[4]
  // CHECK-NEXT: [2, -2, 4, 257]
  %to_even = tile.cast %x to i32 mode rint

  // CHECK:      away: i32[4]
  // CHECK-NEXT: [3, -3, 4, 257]
  %away = tile.cast %x to i32 mode round

  // From f32 to f32, a mode rounds to a whole number.
  // CHECK:      floor: f32[4]
  // CHECK-NEXT: [2.0, -3.0, 3.0, 257.0]
  %floor = tile.cast %x to f32 mode floor

  // From 256 on, bf16 has only the even numbers, so 257 is a tie.
  // CHECK:      narrow: bf16[4]
  // CHECK-NEXT: [2.5, -2.5, 3.5, 256.0]
  %narrow = tile.cast %x to bf16

  // CHECK:      clamped: i16[3]
  // CHECK-NEXT: [32767, -32768, 5]
  %clamped = tile.cast %n to i16 saturate

  // 40000 - 65536 = -25536
  // CHECK:      wrapped: i16[3]
  // CHECK-NEXT: [-25536, 25536, 5]
  %wrapped = tile.cast %n to i16

  return %whole, %to_even, %away, %floor, %narrow, %clamped, %wrapped
    : tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<4xf32>, tensor<4xbf16>, tensor<3xi16>,
      tensor<3xi16>
}
