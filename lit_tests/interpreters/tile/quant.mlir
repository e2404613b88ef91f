// RUN: ascend-run %s --engine numpy | filecheck %s --match-full-lines

func.func @quant() -> (
    tensor<2x3xi8>, tensor<2x3xui8>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<1x3xf8E4M3FN>,
    tensor<1x1xf8E8M0FNU>) {
  %x = arith.constant dense<[[1.25, 1.75, 100.0], [-5.0, 3.0, -400.0]]> : tensor<2x3xf32>
  %scales = arith.constant dense<[2.0, 0.5]> : tensor<2xf32>
  %zeros = arith.constant dense<[10.0, 100.0]> : tensor<2xf32>

  // The scaled rows are [2.5, 3.5, 200] and [-2.5, 1.5, -200]. Ties go to even, and the ends clamp.
  // CHECK:      signed: i8[2, 3]
  // CHECK-NEXT: [2, 4, 127]
  // CHECK-NEXT: [-2, 2, -128]
  %signed = tile.quantize_sym %x, %scales

  // CHECK:      unsigned: u8[2, 3]
  // CHECK-NEXT: [12, 14, 210]
  // CHECK-NEXT: [98, 102, 0]
  %unsigned = tile.quantize_asym %x, %scales, %zeros

  // CHECK:      restored: f32[2, 3]
  // CHECK-NEXT: [4.0, 8.0, 254.0]
  // CHECK-NEXT: [-1.0, 1.0, -64.0]
  %restored = tile.dequantize %signed, %scales

  // The zero point is taken off before the scale is applied.
  // CHECK:      centred: f32[2, 3]
  // CHECK-NEXT: [4.0, 8.0, 400.0]
  // CHECK-NEXT: [-1.0, 1.0, -50.0]
  %centred = tile.dequantize %unsigned, %scales, %zeros

  // The largest power of two in e4m3fn is 256, and in this group it is 4. So the scale is 1/64.
  %group = arith.constant dense<[[1.0, -3.0, 6.0]]> : tensor<1x3xf32>
  // CHECK:      elements: e4m3fn[1, 3]
  // CHECK-NEXT: [64.0, -192.0, 384.0]
  // CHECK:      scale: e8m0[1, 1]
  // CHECK-NEXT: [0.015625]
  %elements, %scale = tile.quant_mx %group

  return %signed, %unsigned, %restored, %centred, %elements, %scale
    : tensor<2x3xi8>, tensor<2x3xui8>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<1x3xf8E4M3FN>,
      tensor<1x1xf8E8M0FNU>
}
