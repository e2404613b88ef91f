// DEFINE: %{run} = ascend-run %s --input '[[1, 2], [3, 4], [5, 6], [7, 8]]'
// RUN: %{run} --engine numpy | filecheck %s
// RUN: %{run} --engine jit | filecheck %s
// RUN: %{run} --engine numpy -p licm,cse,canonicalize | filecheck %s
// RUN: %{run} --engine jit -p licm,cse,canonicalize | filecheck %s
// RUN: %{run} --engine numpy -p 'tile-compile{vec=1,1}' | filecheck %s
// RUN: %{run} --engine jit -p 'tile-compile{vec=1,1}' | filecheck %s
// RUN: ascend-diff %s -p 'licm,cse,canonicalize,tile-compile{vec=1,1}'

// The state is [1, 2], then [-2.5, -3], [2.5, 3] and [-5.75, -6.5]. The history has the last first.
// CHECK:      last: f32[1, 2]
// CHECK-NEXT: [-5.75, -6.5]
// CHECK:      all: f32[4, 2]
// CHECK-NEXT: [-5.75, -6.5]
// CHECK-NEXT: [2.5, 3.0]
// CHECK-NEXT: [-2.5, -3.0]
// CHECK-NEXT: [1.0, 2.0]
func.func @recurrence(%x: tensor<4x2xf32>) -> (tensor<1x2xf32>, tensor<4x2xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : tensor<4x2xf32>
  %zero = tile.vec_dup 0.0 : tensor<1x2xf32>
  %last, %all = scf.for %i = %c0 to %rows step %c1 iter_args(%state = %zero, %history = %x)
      -> (tensor<1x2xf32>, tensor<4x2xf32>) {
    %row = tile.view %x at [%i, 0] : tensor<1x2xf32>
    %c2 = arith.constant 2 : index
    %parity = arith.remui %i, %c2 : index
    %is_even = arith.cmpi eq, %parity, %c0 : index
    %next = scf.if %is_even -> (tensor<1x2xf32>) {
      %sum = tile.add %state, %row
      scf.yield %sum : tensor<1x2xf32>
    } else {
      %half = tile.muls %state, 0.5
      %difference = tile.sub %half, %row
      scf.yield %difference : tensor<1x2xf32>
    }
    %written = tile.assemble %next into %history at [3 - %i, 0]
    scf.yield %next, %written : tensor<1x2xf32>, tensor<4x2xf32>
  }
  return %last, %all : tensor<1x2xf32>, tensor<4x2xf32>
}
