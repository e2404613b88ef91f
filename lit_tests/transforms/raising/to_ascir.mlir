// RUN: ascend-opt %s --split-input-file --verify-diagnostics -p ascend-raise-to-ascir | filecheck %s

// A transpose of an argument becomes strides, and an implicit broadcast an op.
// CHECK-LABEL: ascir.graph @f(%x: f32, %row: f32) axes [z0 = x_1, z1 = 8]
// CHECK-NEXT: %[[X:.*]] = ascir.load %x strides [1, x_1] : [x_1, 8]
// CHECK-NEXT: %[[ROW:.*]] = ascir.load %row : [1, 8]
// CHECK-NEXT: %[[WIDE:.*]] = ascir.broadcast %[[ROW]] : [x_1, 8]
// CHECK-NEXT: %[[SUM:.*]] = ascir.add %[[X]], %[[WIDE]]
// CHECK-NEXT: %[[Y:.*]] = ascir.cast %[[SUM]] to f16
// CHECK-NEXT: ascir.store %[[Y]]
func.func @f(%x: tensor<8x?xf32>, %row: tensor<8xf32>) -> tensor<?x8xf16> {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : tensor<8x?xf32>
  %init = tensor.empty(%n) : tensor<?x8xf16>
  %y = linalg.generic {
    indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
    iterator_types = ["parallel", "parallel"]
  } ins(%x, %row : tensor<8x?xf32>, tensor<8xf32>) outs(%init : tensor<?x8xf16>) {
  ^bb0(%a: f32, %b: f32, %out: f16):
    %sum = arith.addf %a, %b : f32
    %narrow = arith.truncf %sum : f32 to f16
    linalg.yield %narrow : f16
  } -> tensor<?x8xf16>
  return %y : tensor<?x8xf16>
}

// -----

func.func @count(%x: tensor<4xi32>) -> tensor<4xi32> {
  // expected-error @+1 {{'math.ctpop' (y) has no AscIR form}}
  %y = math.ctpop %x : tensor<4xi32>
  return %y : tensor<4xi32>
}

// -----

func.func @table() -> tensor<2xf32> {
  // expected-error @+1 {{has elements that differ; pass it as an argument}}
  %c = arith.constant dense<[0.0, -0.0]> : tensor<2xf32>
  return %c : tensor<2xf32>
}
