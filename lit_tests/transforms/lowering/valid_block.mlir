// RUN: ascend-diff %s -p ascend-lower-to-linalg | filecheck %s

// A lowered function returns only the valid block, so its result has a smaller type.
// CHECK: identical ascend-lower-to-linalg
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %first = tile.view %x valid [1] : tensor<2xf32>
  func.return %first : tensor<2xf32>
}
