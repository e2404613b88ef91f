// RUN: ascend-opt %s -p 'tile-compile{vec=2,8}' | filecheck %s

// Each tile goes from the input to the output with no whole tensor in between.
// CHECK-LABEL: @f
// CHECK-NEXT: tile.view %x : tensor<2x8xbf16>
// CHECK-NEXT: tile.cast %{{.*}} to f32
// CHECK-NEXT: tile.view %x at [2, 0] : tensor<1x8xbf16>
// CHECK-NEXT: tile.cast %{{.*}} to f32
// CHECK-COUNT-2: tile.exp
// CHECK-NEXT: tile.cast %{{.*}} to bf16
// CHECK-NEXT: tile.cast %{{.*}} to bf16
// CHECK-NEXT: %[[FIRST:.*]] = tile.assemble %{{.*}} : tensor<3x8xbf16>
// CHECK-NEXT: %[[LAST:.*]] = tile.assemble %{{.*}} into %[[FIRST]] at [2, 0]
// CHECK-NEXT: func.return %[[LAST]]
func.func @f(%x: tensor<3x8xbf16>) -> tensor<3x8xbf16> {
  %v = tile.view %x : tensor<3x8xbf16>
  %same = tile.reshape %v : tensor<3x8xbf16>
  %y = tile.exp %same
  %out = tile.assemble %y : tensor<3x8xbf16>
  func.return %out : tensor<3x8xbf16>
}
