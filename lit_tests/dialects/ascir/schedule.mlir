// RUN: %roundtrip

// CHECK: axes [z0 = s0, "行" = 83 align 8 oversize aligned_tail, z0T = tile_outer(z0), z0t = tile_inner(z0) size 4, m = merged(z0T, "行"), mB = block_outer(m) size 48, mb = block_inner(m) size work, part = merged(z0) size 3]
ascir.graph @all(%a: f16) axes [z0 = s0, "行" = 83 align 8 oversize aligned_tail, z0T = tile_outer(z0) size s0 ceildiv 4, z0t = tile_inner(z0) size 4, m = merged(z0T, "行"), mB = block_outer(m) size 48, mb = block_inner(m) size work, part = merged(z0) size 3] {
  // CHECK-NEXT: schedule [z0T | z0t, "行"] vector [z0t: 96, "行": 1] in queue(id 0, buffers 2, position vecin) scratch [8192 id 0 during z0T, 2 * s0] cache fused : [s0, 83]
  %x = ascir.load %a schedule [z0T | z0t, "行"] vector [z0t: 96, "行": 1] in queue(position vecin, id 0, buffers 2) scratch [8192 id 0 during z0T, 2 * s0] cache fused : [s0, 83]
  // CHECK-NEXT: dims [1] params <RA, merge copy, size s0 of [s0, 1], times 3 of [3], dims [4, 96], reuse> schedule [z0T, z0t |] vector [z0t, "行"]
  %m = ascir.max %x dims [1] schedule [z0T, z0t |] vector [z0t, "行"] params <RA, merge copy, size s0 of [s0, 1], times 3 of [3], dims [4, 96], reuse>
  // CHECK-NEXT: %other = ascir.load
  %other = ascir.load %a : [s0, 83]
  // CHECK-NEXT: schedule [z0] vector [z0: 1] in buffer(id 1), [] : [s0, 80], [s0, 3]
  %p, %q = ascir.split %other dim 1 schedule [z0] vector [z0: 1] in buffer(id 1), [] : [s0, 80], [s0, 3]
  // CHECK-NEXT: schedule [mB, mb] at m
  %s = ascir.store %m schedule [mB, mb] at m
  ascir.output %s
}
