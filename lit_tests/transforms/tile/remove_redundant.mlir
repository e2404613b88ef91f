// RUN: ascend-opt %s -p tile-remove-redundant-reshapes | filecheck %s --check-prefix RESHAPES
// RUN: ascend-opt %s -p tile-remove-redundant-ops | filecheck %s

// RESHAPES-LABEL: @reshapes
// RESHAPES-NEXT: %b = tile.reshape %x : tensor<2x12xf32>
// RESHAPES-NEXT: %short = tile.reshape %x valid [n, 6] : tensor<4x6xf32>
// RESHAPES-NEXT: %y = tile.add %x, %short
func.func @reshapes(%x: tensor<4x6xf32>) -> (tensor<2x12xf32>, tensor<4x6xf32>) {
  %a = tile.reshape %x : tensor<24xf32>
  %b = tile.reshape %a : tensor<2x12xf32>
  %back = tile.reshape %b : tensor<4x6xf32>
  %short = tile.reshape %x valid [n, 6] : tensor<4x6xf32>
  %y = tile.add %back, %short
  func.return %b, %y : tensor<2x12xf32>, tensor<4x6xf32>
}

// CHECK-LABEL: @copies
// CHECK-NEXT: %moved = tile.view %x memory ub
// CHECK-NEXT: %y = tile.exp %moved
// CHECK-NEXT: func.return %y
func.func @copies(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = tile.view %x : tensor<4xf32>
  %b = tile.register_copy %a
  %c = tile.expand %b : tensor<4xf32>
  %moved = tile.view %c memory ub : tensor<4xf32>
  %y = tile.exp %moved
  %out = tile.assemble %y : tensor<4xf32>
  func.return %out : tensor<4xf32>
}

// CHECK-LABEL: @round_trip
// CHECK-NEXT: %whole = tile.view %x at [2] : tensor<4xf32>
// CHECK-NEXT: %y = tile.exp %whole
func.func @round_trip(%x: tensor<8xf32>) -> tensor<4xf32> {
  %a = tile.view %x at [2] : tensor<2xf32>
  %b = tile.view %x at [4] : tensor<2xf32>
  %half = tile.assemble %b at [2] : tensor<4xf32>
  %whole = tile.assemble %a into %half
  %y = tile.exp %whole
  func.return %y : tensor<4xf32>
}

// The assemble fills the output with the zeros that %part leaves, so it is no mere copy.
// CHECK-LABEL: @output
// CHECK: %out = tile.assemble %part
func.func @output(%x: tensor<2xf32>) -> tensor<4xf32> {
  %part = tile.assemble %x : tensor<4xf32>
  %out = tile.assemble %part : tensor<4xf32>
  func.return %out : tensor<4xf32>
}
