// RUN: ascend-run %s --input '[[100, 200, 300, -32768]]' --trace | filecheck %s

// The column "overflow" counts what wraps. 200^2, 300^2 and 32768^2 need more than 16 bits.
// CHECK:      value   op       type {{.*}} NaN inf overflow underflow
// CHECK-NEXT: squares tile.mul {{.*}} -25536 24464 0 0 3 0
// CHECK-NEXT: sizes   tile.abs {{.*}} 0 0 1 0
// CHECK-NEXT: flipped tile.bitwisenot {{.*}} 0 0 0 0
// CHECK-NEXT: more    tile.adds {{.*}} 0 0 1 0
// CHECK-NEXT: running tile.cum_sum {{.*}} 0 0 1 0
func.func @f(%x: tensor<1x4xi16>)
    -> (tensor<1x4xi16>, tensor<1x4xi16>, tensor<1x4xi16>, tensor<1x4xi16>) {
  %squares = tile.mul %x, %x
  %sizes = tile.abs %x
  %flipped = tile.bitwisenot %x
  // Only 300 + 32500 is above 32767.
  %more = tile.adds %x, 32500
  // The terms are 32600, 32700, -32736 and -268. Their sums are 32600, 65300, 32564 and 32296.
  %running = tile.cum_sum %more axis 1
  return %squares, %sizes, %flipped, %running
      : tensor<1x4xi16>, tensor<1x4xi16>, tensor<1x4xi16>, tensor<1x4xi16>
}
