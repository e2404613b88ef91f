// RUN: ascend-opt %s -p ascend-lower-to-linalg | filecheck %s

// A callee is inlined and goes, even if it has nothing to lower.
// CHECK-NOT: @same
// CHECK: func.func @main
// CHECK-NOT: @same
func.func @same(%x: tensor<2xf32>) -> tensor<2xf32> {
  func.return %x : tensor<2xf32>
}
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = func.call @same(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %z = tile.neg %y
  func.return %z : tensor<2xf32>
}
