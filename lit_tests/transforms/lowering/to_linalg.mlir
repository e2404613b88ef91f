// RUN: ascend-opt %s --split-input-file --verify-diagnostics -p ascend-lower-to-linalg | filecheck %s

// A dense load is a slice and a reshape, a symbol is an argument, and a small function is inlined.
// CHECK-LABEL: func.func @scale(%a: tensor<?xf32>, %n: index) -> tensor<?x8xf32>
// CHECK: cf.assert %{{.*}}, "{{.*}}'ascir.load' (x) has the negative extent n"
// CHECK: cf.assert %{{.*}}, "{{.*}}'ascir.load' (x) reads elements 3 to 8 * n + 2, outside a buffer of dim(a, 0) elements"
// CHECK-NOT: cf.assert
// CHECK: tensor.extract_slice %a[3] [%{{.*}}] [1]
// CHECK-NEXT: %x = tensor.expand_shape %{{.*}} output_shape [%n, 8]
// CHECK-NEXT: %[[HALF:.*]] = arith.constant 5.000000e-01 : f32
// CHECK: %y = linalg.generic {{.*}} ins(%x : tensor<?x8xf32>)
// CHECK: arith.mulf %{{.*}}, %[[HALF]] : f32
// CHECK: func.return %y
ascir.graph @scale(%a: f32) {
  %x = ascir.load %a offset 3 : [n, 8]
  %half = ascir.scalar 0.5 : f32
  %y = ascir.mul %x, %half
  %out = ascir.store %y
  ascir.output %out
}

// -----

// CHECK-LABEL: func.func @quantise(%x: tensor<?xf16>) -> (tensor<?xi8> {ascend.dtype = "hif8"})
// CHECK: tensor.dim %x
// CHECK: func.call @[[CAST:convert_f16_hif8.*]](%{{.*}}) : (f16) -> i8
// CHECK: func.func private @[[CAST]](
func.func @quantise(%x: tensor<?xf16>) -> tensor<?x!ascend.hif8> {
  %y = tile.cast %x to hif8
  return %y : tensor<?x!ascend.hif8>
}

// -----

ascir.graph @wide(%a: f64) {
  %x = ascir.load %a : [4]
  // expected-error @+1 {{'ascir.exp' (y) has no lowering: it needs 'exp' on [f64]}}
  %y = ascir.exp %x
  %out = ascir.store %y
  ascir.output %out
}
