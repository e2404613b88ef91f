// DEFINE: %{run} = ascend-run %s --input '[[1, 2], [3, 4], [5, 6]]'
// RUN: %{run} --bind rows=3 --engine numpy | filecheck %s
// RUN: %{run} --bind rows=3 --engine jit | filecheck %s
// RUN: not %{run} --bind rows=2 --engine numpy 2>&1 | filecheck %s --check-prefix HOLE
// RUN: not %{run} --bind rows=2 --engine jit 2>&1 | filecheck %s --check-prefix HOLE
// RUN: %{run} --bind rows=2 --undefined zero | filecheck %s --check-prefix ZERO

// CHECK: [9.0, 12.0]
// ZERO: [4.0, 6.0]
func.func @sum_of_scratch(%x: tensor<3x2xf32>, %rows: index) -> tensor<1x2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %scratch = tensor.empty() : tensor<3x2xf32>
  %filled = scf.for %i = %c0 to %rows step %c1 iter_args(%so_far = %scratch) -> (tensor<3x2xf32>) {
    %row = tile.view %x at [%i, 0] : tensor<1x2xf32>
    %next = tile.assemble %row into %so_far at [%i, 0]
    scf.yield %next : tensor<3x2xf32>
  }
  // HOLE: undefined.mlir:20:{{.*}} error: the output 'sums' depends on row 2 of %scratch [3, 2], which nothing wrote; 'tile.rowsumline' reads it
  %sums = tile.rowsumline %filled axis 0
  return %sums : tensor<1x2xf32>
}
