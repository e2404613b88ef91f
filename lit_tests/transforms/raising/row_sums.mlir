// RUN: ascend-opt %s -p ascend-raise-to-ascir | filecheck %s --check-prefixes CHECK,EXACT
// RUN: ascend-opt %s -p 'ascend-raise-to-ascir{allow-lossy=true}' | filecheck %s

// `x - rowsum(x)` has two axes and one load. The start of the sum turns a -0 into +0, so it stays.
// CHECK-LABEL: ascir.graph @centred(%x: f32) axes [z0 = 4, z1 = 6] attributes
// CHECK-SAME: ascend.output_shapes = [#ascend.sizes<[4, 6]>]
// EXACT-NEXT: ascir.scalar 0.0 : f32
// CHECK-NEXT: %[[X:.*]] = ascir.load %x : [4, 6]
// CHECK-NEXT: ascir.sum %[[X]] dims [1]
// EXACT-NEXT: ascir.add
// CHECK-NEXT: %[[SUMS:.*]] = ascir.broadcast %{{.*}} : [4, 6]
// CHECK-NEXT: %[[Y:.*]] = ascir.sub %[[X]], %[[SUMS]]
// CHECK-NEXT: ascir.store %[[Y]]
func.func @centred(%x: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %sums = linalg.reduce { arith.addf } ins(%x : tensor<4x6xf32>) outs(%zeros : tensor<4xf32>) dimensions = [1]
  %empty = tensor.empty() : tensor<4x6xf32>
  %wide = linalg.broadcast ins(%sums : tensor<4xf32>) outs(%empty : tensor<4x6xf32>) dimensions = [1]
  %y = arith.subf %x, %wide : tensor<4x6xf32>
  return %y : tensor<4x6xf32>
}
