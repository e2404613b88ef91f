// RUN: ascend-opt %s -p tile-eliminate-common-ops | filecheck %s
// RUN: ascend-opt %s -p tile-duplicate-views | filecheck %s --check-prefix VIEWS

// Equal views stay apart, but what is computed or assembled from them is computed once.
// CHECK-LABEL: @cascade
// CHECK-NEXT: %v = tile.view %x
// CHECK-NEXT: %w = tile.view %x
// CHECK-NEXT: %a = tile.exp %v
// CHECK-NEXT: %p = tile.assemble %a
// CHECK-NEXT: %q = tile.assemble %w into %p at [2]
// CHECK-NEXT: %y = tile.add %q, %q
func.func @cascade(%x: tensor<8xf32>) -> tensor<4xf32> {
  %v = tile.view %x : tensor<2xf32>
  %w = tile.view %x : tensor<2xf32>
  %a = tile.exp %v
  %b = tile.exp %w
  %p = tile.assemble %a : tensor<4xf32>
  %q = tile.assemble %w into %p at [2]
  %r = tile.assemble %b : tensor<4xf32>
  %s = tile.assemble %v into %r at [2]
  %y = tile.add %q, %s
  func.return %y : tensor<4xf32>
}

// CHECK-LABEL: @outputs
// CHECK: func.return %a, %b
func.func @outputs(%x: tensor<2xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %a = tile.assemble %x : tensor<4xf32>
  %b = tile.assemble %x : tensor<4xf32>
  func.return %a, %b : tensor<4xf32>, tensor<4xf32>
}

// Each output starts from its caller's array, so what is computed from the two differs.
// CHECK-LABEL: @read_outputs
// CHECK: %y = tile.add %c, %d
func.func @read_outputs(%x: tensor<2xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
  %a = tile.assemble %x : tensor<4xf32>
  %b = tile.assemble %x : tensor<4xf32>
  %c = tile.exp %a
  %d = tile.exp %b
  %y = tile.add %c, %d
  func.return %a, %b, %y : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
}

// VIEWS-LABEL: @shared
// VIEWS-NEXT: %v = tile.view %x : tensor<2xf32>
// VIEWS-NEXT: %l1 = tile.view %x memory l1
// VIEWS-NEXT: %a = tile.add %v, %l1
// VIEWS-NEXT: %[[OWN:.*]] = tile.view %x : tensor<2xf32>
// VIEWS-NEXT: %b = tile.sub %[[OWN]], %l1
func.func @shared(%x: tensor<8xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %v = tile.view %x : tensor<2xf32>
  %l1 = tile.view %x memory l1 : tensor<2xf32>
  %a = tile.add %v, %l1
  %b = tile.sub %v, %l1
  func.return %a, %b : tensor<2xf32>, tensor<2xf32>
}
