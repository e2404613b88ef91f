// RUN: ascend-run %s --input 1 -p 'tile-expand{vec=2,2}' | filecheck %s

// Each tile's diagonal moves with both its row and its column.
func.func @f(%x: tensor<4x4xi32>) -> tensor<4x4xi32> {
  // CHECK:      [0, 1, 1, 1]
  // CHECK-NEXT: [0, 0, 1, 1]
  // CHECK-NEXT: [0, 0, 0, 1]
  // CHECK-NEXT: [0, 0, 0, 0]
  %y = tile.triul %x upper diagonal 1
  func.return %y : tensor<4x4xi32>
}
