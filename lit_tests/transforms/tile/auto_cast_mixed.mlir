// RUN: ascend-opt %s -p 'tile-auto-cast{keep-rounding=true}' | filecheck %s

// With an i32 operand the op rounds once, from f64. Through f32 it would round twice.
// CHECK-NOT: tile.cast
// CHECK: tile.add %x, %n
func.func @mixed(%x: tensor<1xbf16>, %n: tensor<1xi32>) -> tensor<1xbf16> {
  %y = tile.add %x, %n
  func.return %y : tensor<1xbf16>
}
