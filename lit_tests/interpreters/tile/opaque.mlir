// RUN: not ascend-run %s --engine numpy 2>&1 | filecheck %s

// These ops have no values here. A run stops at the first, with its location and the reason.
func.func @opaque(%x: tensor<4xf32>) -> tensor<4xf32> {
  // CHECK: opaque.mlir:6:3: {{.*}}'tile.shmem_get' (y) cannot be run: it needs other devices
  %y = tile.shmem_get %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
