// RUN: ascend-run %s --arch 3510 --input 2051 | filecheck %s
// RUN: ascend-run %s --arch 3510 --input 2051 -p 'tile-auto-cast{keep-rounding=true}' | filecheck %s

// From i32 to f16 a mode is ignored. It must stay so once the cast goes through f32.
func.func @f(%x: tensor<1xi32>) -> tensor<1xf16> {
  // CHECK: [2052.0]
  %y = tile.cast %x to f16 mode floor
  func.return %y : tensor<1xf16>
}
