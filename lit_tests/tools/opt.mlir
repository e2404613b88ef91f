// RUN: ascend-opt %s --arch 3510 -p cse,dce | filecheck %s
// RUN: not ascend-opt %s -p tile-autocast 2>&1 | filecheck %s --check-prefix TYPO

// The option names the architecture on the module, and xDSL's own passes work on our ops.
// CHECK:      ascend.arch = "3510"
// CHECK-NEXT: func.func @square
// CHECK-NEXT: %a = tile.abs %x
// CHECK-NEXT: %y = tile.mul %a, %a
// CHECK-NEXT: return %y
func.func @square(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = tile.abs %x
  %b = tile.abs %x
  %unused = tile.exp %x
  %y = tile.mul %a, %b
  return %y : tensor<4xf32>
}

// TYPO: unknown pass 'tile-autocast'{{.*}}tile-auto-cast
