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

// CHECK-LABEL: ascir.graph @table()
// CHECK-NEXT: %[[TABLE:.*]] = ascir.constant hex "0000000000000080" : !ascir.buffer<f32>
// CHECK-NEXT: ascir.load %[[TABLE]] : [2]
func.func @table() -> tensor<2xf32> {
  %c = arith.constant dense<[0.0, -0.0]> : tensor<2xf32>
  return %c : tensor<2xf32>
}

// -----

// Positions come from a range. Extents that must be equal become one symbol, and other checks stay.
// CHECK-LABEL: ascir.graph @positions(%x: i64, %y: i64) axes [z0 = x_0]
// CHECK-SAME: ascend.input_shapes = [#ascend.sizes<[x_0]>, #ascend.sizes<[x_0]>]
// CHECK-SAME: ascend.checks = [{{.}}#ascend.size<lt(x_0, 9)>, "'cf.assert' fails: too long"]]
// CHECK: %[[RANGE:.*]] = ascir.iota x_0
// CHECK: ascir.load %[[RANGE]] : [x_0]
#each = affine_map<(i) -> (i)>
func.func @positions(%x: tensor<?xi64>, %y: tensor<?xi64>) -> tensor<?xi64> {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  %n = tensor.dim %y, %c0 : tensor<?xi64>
  %fits = arith.cmpi slt, %n, %c9 : index
  cf.assert %fits, "too long"
  %r = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : tensor<?xi64>) outs(%y : tensor<?xi64>) {
  ^bb0(%a: i64, %b: i64):
    %i = linalg.index 0 : index
    %at = arith.index_cast %i : index to i64
    %sum = arith.addi %a, %at : i64
    linalg.yield %sum : i64
  } -> tensor<?xi64>
  return %r : tensor<?xi64>
}
