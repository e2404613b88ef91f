// RUN: %roundtrip
// RUN: ascend-opt %s --print-op-generic | filecheck %s --check-prefix=GENERIC

func.func @sizes(%a: tensor<64x8xf32>, %i: index, %j: index) -> tensor<64x8xf32> {
  // CHECK: %x = tile.view %a at [n + 8 * %i, %j] valid [min(%j, 8), 4] : tensor<8x4xf32>
  // GENERIC: "tile.view"(%a, %i, %j)
  // GENERIC-SAME: [n + 8 * operand(0), operand(1)]
  %x = tile.view %a at [8 * %i + n, %j] valid [min(%j, 8), 4] : tensor<8x4xf32>

  // A line may end anywhere.
  // CHECK-NEXT: %y = tile.add %x, %x
  // CHECK-NEXT: %z = tile.assemble %y into %a at [%i mod 4, 0]
  %y = tile.add
      %x,
      %x
  %z
    = tile.assemble %y
      into
      %a at [%i
             mod 4, 0]
  // CHECK-NEXT: %one = tile.vec_dup 1.0 : tensor<1xf32>
  // CHECK-NEXT: %two = tile.adds %one, 1.0
  %one = tile.vec_dup 1.0 : tensor<1xf32> %two = tile.adds %one, 1.0 return %z : tensor<64x8xf32>
}
