// RUN: %roundtrip

func.func @elementwise(%x: tensor<4x16xf16>, %column: tensor<4x1xf16>, %slopes: tensor<16xf16>) {
  // CHECK: %rem = tile.rem %column, %x{{$}}
  %rem = tile.rem %column, %x : tensor<4x16xf16>
  // CHECK-NEXT: %subs = tile.subs %x, 1.5 reverse
  %subs = tile.subs %x, 1.5 reverse
  // CHECK-NEXT: %axpy = tile.axpy %x, %column, -2
  %axpy = tile.axpy %x, %column, -2
  // CHECK-NEXT: %round = tile.round %x decimals 2
  %round = tile.round %x decimals 2
  // CHECK-NEXT: %prelu = tile.prelu %x, %slopes{{$}}
  %prelu = tile.prelu %x, %slopes : tensor<4x16xf16>
  // CHECK-NEXT: %less = tile.cmp %x, %column, lt{{$}}
  %less = tile.cmp %x, %column, lt : tensor<4x16xi1>
  // CHECK-NEXT: %bits = tile.cmps %x, 0.0, ge packed{{$}}
  %bits = tile.cmps %x, 0.0, ge packed : tensor<4x2xui8>
  // CHECK-NEXT: %masked = tile.where_ts %bits, %column, -inf{{$}}
  %masked = tile.where_ts %bits, %column, -inf : tensor<4x16xf16>
  // CHECK-NEXT: %flags = tile.where_ss %less, 1.0, 0.0 to bf16
  %flags = tile.where_ss %less, 1.0, 0.0 : tensor<4x16xbf16>
  func.return
}
