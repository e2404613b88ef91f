// RUN: ascend-opt %s -p tile-merge-views --split-input-file | filecheck %s

// Offsets add up, and the inner view's valid block still cuts the outer one short.
// CHECK-LABEL: @views
// CHECK-NEXT: %c = tile.view %x memory l1 at [8 * i + 6, 4] valid [max(min(n - 6, 2), 0), 4] : tensor<2x4xf32>
// CHECK-NEXT: func.return %c
func.func @views(%x: tensor<32x8xf32>) -> tensor<2x4xf32> {
  %a = tile.view %x at [8 * i, 0] valid [n, 8] : tensor<8x8xf32>
  %b = tile.view %a at [4, 4] : tensor<4x4xf32>
  %c = tile.view %b at [2, 0] memory l1 : tensor<2x4xf32>
  func.return %c : tensor<2x4xf32>
}

// -----

// A view into another memory is a move, and stays. So does one that hides data from the next.
// CHECK-LABEL: @kept
// CHECK-NEXT: %a = tile.view %x memory l1
// CHECK-NEXT: %b = tile.view %a memory l0a valid [2]
// CHECK-NEXT: %c = tile.view %b memory l0a valid [4]
func.func @kept(%x: tensor<8xf32>) -> tensor<4xf32> {
  %a = tile.view %x memory l1 : tensor<8xf32>
  %b = tile.view %a memory l0a valid [2] : tensor<4xf32>
  %c = tile.view %b memory l0a valid [4] : tensor<4xf32>
  func.return %c : tensor<4xf32>
}

// -----

// CHECK-LABEL: @assembles
// CHECK-NEXT: %[[FIRST:.*]] = tile.assemble %x at [4 * i] : tensor<16xf32>
// CHECK-NEXT: %[[LAST:.*]] = tile.assemble %y into %[[FIRST]] at [4 * i + 2]
// CHECK-NEXT: func.return %[[LAST]]
func.func @assembles(%x: tensor<2xf32>, %y: tensor<2xf32>) -> tensor<16xf32> {
  %a = tile.assemble %x : tensor<4xf32>
  %b = tile.assemble %y into %a at [2]
  %out = tile.assemble %b at [4 * i] : tensor<16xf32>
  func.return %out : tensor<16xf32>
}

// -----

// The gap at 2 is written as zero; merged, it would keep what the caller's array held.
// CHECK-LABEL: @gap
// CHECK: %out = tile.assemble %b
func.func @gap(%x: tensor<2xf32>) -> tensor<16xf32> {
  %a = tile.assemble %x : tensor<5xf32>
  %b = tile.assemble %x into %a at [3]
  %out = tile.assemble %b : tensor<16xf32>
  func.return %out : tensor<16xf32>
}

// -----

// The inner view is cut short if %x has one row. Merged, `valid` would reach outside %x.
// CHECK-LABEL: @short_operand
// CHECK-NEXT: %a = tile.view %x
// CHECK-NEXT: %b = tile.view %a valid [2]
func.func @short_operand(%x: tensor<?xf32>) -> tensor<2xf32> {
  %a = tile.view %x : tensor<2xf32>
  %b = tile.view %a valid [2] : tensor<2xf32>
  func.return %b : tensor<2xf32>
}
