// RUN: %roundtrip

func.func @operators(%x: tensor<?x4xf32>, %n: tensor<1000xi16>) {
  // CHECK: %a = ascend.cast %x to hif8 mode hybrid saturate{{$}}
  %a = ascend.cast %x to hif8 saturate mode hybrid
  // CHECK-NEXT: %b = ascend.cast %x to i8 saturate false{{$}}
  %b = ascend.cast %x to i8 unit aicore mode none saturate false
  // CHECK-NEXT: %c = ascend.cast %x to complex128 unit aicpu{{$}}
  %c = ascend.cast %x unit aicpu : tensor<?x4xcomplex<f64>>
  // CHECK-NEXT: %d = ascend.cast %a to e1m2 unit operator{{$}}
  %d = ascend.cast %a to DT_FLOAT4_E1M2 unit operator
  // CHECK-NEXT: %e = ascend.adds %x, -0.0{{$}}
  %e = ascend.adds %x, -0.0
  // CHECK-NEXT: %f = ascend.adds %n, 5 key 9 cores 2 blocks [2, 512, 488] passes [2, 384, 128] tail_passes [2, 384, 104]{{$}}
  %f = ascend.adds %n, 5 key 9 cores 2 blocks [2, 512, 488] passes [2, 384, 128] tail_passes [2, 384, 104]
  return
}
