// RUN: ascend-run %s --engine numpy | filecheck %s --match-full-lines

func.func @layout() -> (
    tensor<2x3xi32>, tensor<3x2xi32>, tensor<3x2xi32>, tensor<2x3xi32>, tensor<2x4xi32>,
    tensor<2x3xi32>, tensor<2x3xi32>, tensor<4xui8>) {
  %x = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %column = arith.constant dense<[[7], [8]]> : tensor<2x1xi32>

  // CHECK:      repeated: i32[2, 3]
  // CHECK-NEXT: [7, 7, 7]
  // CHECK-NEXT: [8, 8, 8]
  %repeated = tile.expand %column : tensor<2x3xi32>

  // CHECK:      transposed: i32[3, 2]
  // CHECK-NEXT: [1, 4]
  // CHECK-NEXT: [2, 5]
  // CHECK-NEXT: [3, 6]
  %transposed = tile.transpose_vnchwconv %x axes [0, 1]

  // CHECK:      padded: i32[3, 2]
  // CHECK-NEXT: [7, -1]
  // CHECK-NEXT: [8, -1]
  // CHECK-NEXT: [-1, -1]
  %padded = tile.pad %column, -1 right 1 bottom 1

  // CHECK:      triangle: i32[2, 3]
  // CHECK-NEXT: [0, 2, 3]
  // CHECK-NEXT: [0, 0, 6]
  %triangle = tile.triul %x upper diagonal 1

  // CHECK:      joined: i32[2, 4]
  // CHECK-NEXT: [1, 2, 3, 7]
  // CHECK-NEXT: [4, 5, 6, 8]
  %joined = tile.concat %x, %column axis 1

  // The woven rows are [1, 7, 2, 7, 3, 7] and [4, 8, 5, 8, 6, 8].
  // CHECK:      front: i32[2, 3]
  // CHECK-NEXT: [1, 7, 2]
  // CHECK-NEXT: [4, 8, 5]
  // CHECK:      back: i32[2, 3]
  // CHECK-NEXT: [7, 3, 7]
  // CHECK-NEXT: [8, 6, 8]
  %front, %back = tile.interleave %x, %repeated

  // 258 is 0x0102, and the low byte comes first.
  %words = arith.constant dense<[258, -1]> : tensor<2xi16>
  // CHECK:      bytes: u8[4]
  // CHECK-NEXT: [2, 1, 255, 255]
  %bytes = tile.pack %words

  return %repeated, %transposed, %padded, %triangle, %joined, %front, %back, %bytes
    : tensor<2x3xi32>, tensor<3x2xi32>, tensor<3x2xi32>, tensor<2x3xi32>, tensor<2x4xi32>,
      tensor<2x3xi32>, tensor<2x3xi32>, tensor<4xui8>
}
