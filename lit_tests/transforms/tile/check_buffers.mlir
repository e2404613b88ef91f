// RUN: not ascend-opt %s -p tile-check-buffers 2>&1 | filecheck %s
// RUN: not ascend-opt %s -p tile-check-buffers --arch 3510 2>&1 | filecheck %s --check-prefix LARGER
// RUN: ascend-opt %s -p 'tile-expand{vec=64,256 cube=128,128,128,256,128,128},tile-check-buffers' | filecheck %s --check-prefix TILED

func.func @f(%x: tensor<200x256xf32>, %thin: tensor<7000x1xf16>, %a: tensor<256x256xf16>, %rows: tensor<4xi32>) {
  // CHECK:      check_buffers.mlir:9:{{.*}} 'tile.rowmax_single' (peak) has a tile f32[200, 256] of 204800 bytes, but UB holds 196608 on architecture 2201
  // The same tile is reported once, and a gather's table stays in global memory.
  // LARGER-NOT: (peak)
  %peak = tile.rowmax_single %x axis 1
  %again = tile.rowmin_single %x axis 1
  // Each row takes a block of 32 bytes.
  // CHECK-NEXT: (least) has a tile f16[7000, 1] of 224000 bytes
  %least = tile.rowminline %thin axis 0
  // CHECK-NEXT: (c) has a tile f16[256, 256] of 131072 bytes, but L0A holds 65536
  // CHECK-NEXT: (c) has a tile f16[256, 256] of 131072 bytes, but L0B holds 65536
  // CHECK-NEXT: (c) has a tile f32[256, 256] of 262144 bytes, but L0C holds 131072
  // CHECK-NOT:  has a tile
  // LARGER:     (c) has a tile f16[256, 256] of 131072 bytes, but L0B holds 65536 on architecture 3510
  // LARGER-NOT: L0C
  %c = tile.a_mul_b %a, %a
  %some = tile.gather %x, %rows axis 0
  func.return
}
// TILED: tile.a_mulacc_b
