// RUN: ascend-opt %s --split-input-file -p licm,cse,canonicalize | filecheck %s

// A view moves with the values that its offsets name, and two are one only if those are the same.
// CHECK-LABEL: func.func @nest
// CHECK:       %fixed = tile.view %a at [1, 0]
// CHECK-NEXT:  scf.for %i
// CHECK-NEXT:    %outer = tile.view %a at [2 * %i, 0]
// CHECK-NEXT:    scf.for %j
// CHECK-NEXT:      %inner = tile.view %a at [2 * %j, 0]
// CHECK-NEXT:      %sum = tile.concat %fixed, %outer, %inner, %inner
func.func @nest(%a: tensor<8x4xf32>, %out: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %all = scf.for %i = %c0 to %c4 step %c1 iter_args(%p = %out) -> (tensor<8x4xf32>) {
    %row = scf.for %j = %c0 to %c4 step %c1 iter_args(%q = %p) -> (tensor<8x4xf32>) {
      %fixed = tile.view %a at [1, 0] : tensor<2x4xf32>
      %outer = tile.view %a at [2 * %i, 0] : tensor<2x4xf32>
      %inner = tile.view %a at [2 * %j, 0] : tensor<2x4xf32>
      %again = tile.view %a at [%j + %j, 0] : tensor<2x4xf32>
      %sum = tile.concat %fixed, %outer, %inner, %again axis 0
      %next = tile.add %q, %sum
      scf.yield %next : tensor<8x4xf32>
    }
    scf.yield %row : tensor<8x4xf32>
  }
  return %all : tensor<8x4xf32>
}

// -----

// An op that may fail stays in a loop that may have no steps, and a write stays in any loop.
// CHECK-LABEL: func.func @guarded
// CHECK:       %e = tile.exp %a
// CHECK-NEXT:  scf.for %i
// CHECK-NEXT:    %rows = tile.gather %e, %indices
// CHECK-NEXT:    %block = tile.assemble %a
func.func @guarded(%a: tensor<8x4xf32>, %indices: tensor<8xi32>, %n: index) -> tensor<8x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %all = scf.for %i = %c0 to %n step %c1 iter_args(%p = %a) -> (tensor<8x4xf32>) {
    %e = tile.exp %a
    %rows = tile.gather %e, %indices axis 0
    %block = tile.assemble %a : tensor<8x4xf32>
    %sum = tile.add %rows, %block
    %next = tile.add %p, %sum
    scf.yield %next : tensor<8x4xf32>
  }
  return %all : tensor<8x4xf32>
}
