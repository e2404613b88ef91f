// RUN: not ascend-opt %s -p tile-check-buffers 2>&1 | filecheck %s

// L0C holds columns in sixteens, though 8 of f32 fill a block.
func.func @narrow(%a: tensor<2048x16xf16>, %b: tensor<16x20xf16>) {
  // CHECK: (thin) has a tile f32[2048, 20] of 262144 bytes, but L0C
  %thin = tile.a_mul_b %a, %b
  func.return
}
