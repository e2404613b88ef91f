// RUN: %roundtrip

// CHECK-LABEL: @reduce
func.func @reduce(%x: tensor<4x8xf32>, %row: tensor<1x8xf32>) {
  // CHECK-NEXT: %sum = tile.rowsum_single %x axis 1
  %sum = tile.rowsum_single %x axis 1
  // CHECK-NEXT: %line = tile.rowmaxline %x to f16 axis -2
  %line = tile.rowmaxline %x to f16 axis -2
  // CHECK-NEXT: %pair = tile.pairprod %x, %row
  %pair = tile.pairprod %x, %row
  // CHECK-NEXT: %running = tile.cum_sum %x axis 0 vec [4, 32]
  %running = tile.cum_sum %x axis 0 vec [4, 32]
  // CHECK-NEXT: %value, %index = tile.rowargmaxwithvalue_single %x axis 1
  %value, %index = tile.rowargmaxwithvalue_single %x axis 1
  // CHECK-NEXT: %least, %where = tile.pairargmin %value, %index, %value, %index
  %least, %where = tile.pairargmin %value, %index, %value, %index
  // CHECK-NEXT: %weights, %peak, %total = tile.online_softmax %x, 0.125
  %weights, %peak, %total = tile.online_softmax %x, 0.125
  func.return
}

// CHECK-LABEL: @matmul
func.func @matmul(%a: tensor<4x8xf16>, %q: tensor<8x8xi8>, %bias: tensor<1x4xf32>) {
  // CHECK-NEXT: %c = tile.a_mul_b %a, %a, %bias to f32 trans_b has_bias relu
  %c = tile.a_mul_b %a, %a, %bias to f32 trans_b has_bias relu
  // CHECK-NEXT: %d = tile.a_mulacc_bt %a, %a, %c cube [16, 16, 32, 64, 16, 16]
  %d = tile.a_mulacc_bt %a, %a, %c cube [16, 16, 32, 64, 16, 16]
  // CHECK-NEXT: %e = tile.a_mul_b %q, %q scale 0.25
  %e = tile.a_mul_b %q, %q scale 0.25
  // CHECK-NEXT: %f = tile.a_mul_b %c, %d tf32 round
  %f = tile.a_mul_b %c, %d tf32 round
  func.return
}

// CHECK-LABEL: @index
func.func @index(%x: tensor<4x8xf32>, %i: tensor<4x2xi32>, %rows: tensor<4xi64>) {
  // CHECK-NEXT: %taken = tile.gather %x, %i axis 0
  %taken = tile.gather %x, %i axis 0
  // CHECK-NEXT: %picked = tile.gather_element %x, %i axis 1
  %picked = tile.gather_element %x, %i axis 1
  // CHECK-NEXT: %added = tile.scatter %x, %i, %picked mode add axis 1
  %added = tile.scatter %x, %i, %picked mode add axis 1
  // CHECK-NEXT: %marked = tile.scatter_element %x, %i, -inf axis 1
  %marked = tile.scatter_element %x, %i, -inf axis 1
  // CHECK-NEXT: %put = tile.index_put %x, %x, %rows accumulate
  %put = tile.index_put %x, %x, %rows accumulate
  // CHECK-NEXT: %more = tile.index_add %x, %x, %rows alpha 0.5 axis 0
  %more = tile.index_add %x, %x, %rows alpha 0.5 axis 0
  // CHECK-NEXT: %cache = tile.index_outcast %x, %i, %x
  %cache = tile.index_outcast %x, %i, %x
  // CHECK-NEXT: %hot = tile.onehot %rows classes 10
  %hot = tile.onehot %rows classes 10
  func.return
}

// CHECK-LABEL: @layout
func.func @layout(%x: tensor<4x8xf32>, %row: tensor<1x8xf32>) {
  // CHECK-NEXT: %wide = tile.expand %row valid [n, 8] : tensor<4x8xf32>
  %wide = tile.expand %row valid [n, 8] : tensor<4x8xf32>
  // CHECK-NEXT: %swapped = tile.transpose_vnchwconv %x axes [0, 1]
  %swapped = tile.transpose_vnchwconv %x axes [0, 1]
  // CHECK-NEXT: %padded = tile.pad %x, -0.0 right 3 bottom 1
  %padded = tile.pad %x, -0.0 right 3 bottom 1
  // CHECK-NEXT: %upper = tile.triul %x upper diagonal n - 1
  %upper = tile.triul %x upper diagonal n - 1
  // CHECK-NEXT: %joined = tile.concat %x, %row axis 0
  %joined = tile.concat %x, %row axis 0
  // CHECK-NEXT: %bytes = tile.pack %x
  %bytes = tile.pack %x
  // CHECK-NEXT: %even, %odd = tile.deinterleave_single %x
  %even, %odd = tile.deinterleave_single %x
  func.return
}

// CHECK-LABEL: @create
func.func @create() {
  // CHECK-NEXT: %filled = tile.vec_dup nan : tensor<4x8xbf16>
  %filled = tile.vec_dup nan : tensor<4x8xbf16>
  // CHECK-NEXT: %steps = tile.range start -2 step 0.25 first 16 : tensor<8xf32>
  %steps = tile.range start -2 step 0.25 first 16 : tensor<8xf32>
  // CHECK-NEXT: %noise = tile.uniform key 7 counter 4 * i rounds 7 : tensor<8xf16>
  %noise = tile.uniform key 7 counter 4 * i rounds 7 : tensor<8xf16>
  func.return
}

// CHECK-LABEL: @quant
func.func @quant(%x: tensor<4x64xf32>, %s: tensor<4xf32>) {
  // CHECK-NEXT: %q = tile.quantize_asym %x, %s, %s
  %q = tile.quantize_asym %x, %s, %s
  // CHECK-NEXT: %back = tile.dequantize %q, %s
  %back = tile.dequantize %q, %s
  // CHECK-NEXT: %small, %scales = tile.quant_mx %x to e2m1 round_up
  %small, %scales = tile.quant_mx %x to e2m1 round_up
  func.return
}

// CHECK-LABEL: @sort
func.func @sort(%x: tensor<4x40xf32>) {
  // CHECK-NEXT: %values, %indices = tile.topk %x ascending k 5
  %values, %indices = tile.topk %x ascending k 5
  // CHECK-NEXT: %pairs = tile.bitsort %x offset 64 : tensor<4x128xf32>
  %pairs = tile.bitsort %x offset 64 : tensor<4x128xf32>
  // CHECK-NEXT: %best = tile.mrgsort %pairs k 5
  %best = tile.mrgsort %pairs k 5
  // CHECK-NEXT: %merged = tile.tiledmrgsort %best, %best, %best count 2 k 5
  %merged = tile.tiledmrgsort %best, %best, %best count 2 k 5
  // CHECK-NEXT: %where = tile.extract %merged indices
  %where = tile.extract %merged indices
  func.return
}
