// RUN: ascend-run %s --engine numpy | filecheck %s --match-full-lines

func.func @views() -> (
    tensor<2x2xi32>, tensor<2x2xi32>, tensor<3x3xi32>, tensor<3x3xi32>, tensor<1x4xi32>,
    tensor<1x2xi16>) {
  %x = arith.constant dense<[[1, 2, 3], [4, 5, 6], [7, 8, 9]]> : tensor<3x3xi32>

  // CHECK:      block: i32[2, 2]
  // CHECK-NEXT: [2, 3]
  // CHECK-NEXT: [5, 6]
  %block = tile.view %x at [0, 1] : tensor<2x2xi32>

  // Only one row of this view is valid. `fillpad` shows where the rest is.
  %tail = tile.view %x at [2, 0] valid [1, 2] : tensor<2x2xi32>
  // CHECK:      filled: i32[2, 2]
  // CHECK-NEXT: [7, 8]
  // CHECK-NEXT: [-1, -1]
  %filled = tile.fillpad %tail, -1

  // CHECK:      written: i32[3, 3]
  // CHECK-NEXT: [1, 2, 3]
  // CHECK-NEXT: [2, 3, 6]
  // CHECK-NEXT: [5, 6, 9]
  %written = tile.assemble %block into %x at [1, 0]

  // The write above has left `x` as it was. This one adds only the valid row, [7, 8].
  // CHECK:      added: i32[3, 3]
  // CHECK-NEXT: [8, 10, 3]
  // CHECK-NEXT: [4, 5, 6]
  // CHECK-NEXT: [7, 8, 9]
  %added = tile.atomic_rmw %tail into %x atomic add

  // CHECK:      flat: i32[1, 4]
  // CHECK-NEXT: [2, 3, 5, 6]
  %flat = tile.reshape %block : tensor<1x4xi32>

  // The f16 values 1 and 2 have the encodings 0x3C00 and 0x4000.
  %halves = arith.constant dense<[[1.0, 2.0]]> : tensor<1x2xf16>
  // CHECK:      encodings: i16[1, 2]
  // CHECK-NEXT: [15360, 16384]
  %encodings = tile.view_type %halves : tensor<1x2xi16>

  return %block, %filled, %written, %added, %flat, %encodings
    : tensor<2x2xi32>, tensor<2x2xi32>, tensor<3x3xi32>, tensor<3x3xi32>, tensor<1x4xi32>,
      tensor<1x2xi16>
}
