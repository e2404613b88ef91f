// RUN: ascend-opt %s --split-input-file --verify-diagnostics -p 'tile-expand{vec=4,8 cube=16,16,8,16,16,16}' | filecheck %s
// RUN: not ascend-opt %s -p tile-expand 2>&1 | filecheck %s --check-prefix NONE
// RUN: not ascend-opt %s -p 'tile-expand{cube=16,16}' 2>&1 | filecheck %s --check-prefix SHORT

// NONE:  'tile.add' (sum) has no tile shape; give one, as in tile-expand{vec=8,32}
// SHORT: needs m0,m1,k0,k1,n0,n1 for a cube tile, not [16, 16]

// A ragged edge and a broadcast. Matching tiles go from op to op without a tensor between.
func.func @elementwise(%x: tensor<4x11xf32>, %column: tensor<4x1xf32>) -> tensor<4x11xf32> {
  %sum = tile.add %x, %column
  %y = tile.exp %sum
  func.return %y : tensor<4x11xf32>
}
// CHECK-LABEL: @elementwise
// CHECK-NEXT: %0 = tile.view %x : tensor<4x8xf32>
// CHECK-NEXT: %1 = tile.expand %column vec [4, 8] : tensor<4x8xf32>
// CHECK-NEXT: %2 = tile.add %0, %1
// CHECK-NEXT: %3 = tile.view %x at [0, 8] : tensor<4x3xf32>
// CHECK-NEXT: %4 = tile.expand %column vec [4, 8] : tensor<4x3xf32>
// CHECK-NEXT: %5 = tile.add %3, %4
// CHECK-NEXT: %6 = tile.exp %2
// CHECK-NEXT: %7 = tile.exp %5
// CHECK-NEXT: %8 = tile.assemble %6 : tensor<4x11xf32>
// CHECK-NEXT: %y = tile.assemble %7 into %8 at [0, 8]
// CHECK-NEXT: func.return %y

// An op's own tile shape wins, and each tile gets its share of the valid block.
func.func @valid(%x: tensor<6xf32>) -> tensor<6xf32> {
  %y = tile.abs %x valid [n] vec [4]
  func.return %y : tensor<6xf32>
}
// CHECK-LABEL: @valid
// CHECK: %1 = tile.abs %0 valid [max(min(n, 4), 0)] vec [4]
// CHECK: %3 = tile.abs %2 valid [max(min(n - 4, 2), 0)] vec [4]
// CHECK: %4 = tile.assemble %1 valid [max(min(n, 6), 0)] : tensor<6xf32>

// Five chunks: four fold by halves, and the fifth joins when one is left.
func.func @tree(%x: tensor<18x8xbf16>) -> tensor<1x8xbf16> {
  %y = tile.rowsum_single %x axis 0
  func.return %y : tensor<1x8xbf16>
}
// CHECK-LABEL: @tree
// CHECK:      %4 = tile.view %x at [16, 0] : tensor<2x8xbf16>
// CHECK-NEXT: %5 = tile.pairsum %0, %2 to f32
// CHECK-NEXT: %6 = tile.pairsum %1, %3 to f32
// CHECK-NEXT: %7 = tile.pairsum %5, %6
// CHECK-NEXT: %8 = tile.pairsum %7, %4
// CHECK-NEXT: %y = tile.rowsumline %8 to bf16 axis 0

// The bias joins the first step along K; only the last applies relu and rounds.
func.func @product(%a: tensor<16x20xf16>, %bias: tensor<1x16xf32>) -> tensor<16x16xf16> {
  %c = tile.a_mul_b %a, %a, %bias trans_b has_bias relu
  func.return %c : tensor<16x16xf16>
}
// CHECK-LABEL: @product
// CHECK: %2 = tile.a_mul_b %0, %1, %bias to f32 trans_b has_bias cube
// CHECK: %5 = tile.a_mulacc_b %3, %4, %2 trans_b cube
// CHECK: %7 = tile.view %a at [0, 16] : tensor<16x4xf16>
// CHECK: %c = tile.a_mulacc_b %6, %7, %5 to f16 trans_b relu cube

// A sort is cut along the other axes only.
func.func @sort(%x: tensor<5x40xf32>) -> tensor<5x3xi32> {
  %values, %indices = tile.topk %x k 3
  func.return %indices : tensor<5x3xi32>
}
// CHECK-LABEL: @sort
// CHECK-NEXT: %0 = tile.view %x : tensor<4x40xf32>
// CHECK-NEXT: %1, %2 = tile.topk %0 k 3
// CHECK-NEXT: %3 = tile.view %x at [4, 0] : tensor<1x40xf32>

// -----

func.func @too_many(%x: tensor<40000x80000xf32>) -> tensor<40000x80000xf32> {
  // expected-error @+1 {{'tile.abs' (y) cutting it into tiles needs 100000000 ops, over the limit of 1000000}}
  %y = tile.abs %x
  func.return %y : tensor<40000x80000xf32>
}
