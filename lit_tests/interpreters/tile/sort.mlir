// RUN: ascend-run %s --engine numpy | filecheck %s --match-full-lines

func.func @sort() -> (
    tensor<1x3xf32>, tensor<1x3xi32>, tensor<1x4xi32>, tensor<1x4xf32>, tensor<1x4xi32>) {
  %x = arith.constant dense<[[2.0, 7.0, -1.0, 7.0]]> : tensor<1x4xf32>

  // The largest come first, and equal values keep their order.
  // CHECK:      best: f32[1, 3]
  // CHECK-NEXT: [7.0, 7.0, 2.0]
  // CHECK:      places: i32[1, 3]
  // CHECK-NEXT: [1, 3, 0]
  %best, %places = tile.topk %x k 3

  // CHECK:      rising: i32[1, 4]
  // CHECK-NEXT: [2, 0, 1, 3]
  %rising = tile.argsort %x ascending

  // A tiled top-k sorts each tile into pairs of a value and an index, merges those, and extracts.
  %next = arith.constant dense<[[0.0, 9.0, 3.0, 1.0]]> : tensor<1x4xf32>
  %pairs = tile.bitsort %x
  %next_pairs = tile.bitsort %next offset 4
  %merged = tile.tiledmrgsort %pairs, %next_pairs k 4
  // CHECK:      values: f32[1, 4]
  // CHECK-NEXT: [9.0, 7.0, 7.0, 3.0]
  %values = tile.extract %merged

  // CHECK:      indices: i32[1, 4]
  // CHECK-NEXT: [5, 1, 3, 6]
  %indices = tile.extract %merged indices

  return %best, %places, %rising, %values, %indices
    : tensor<1x3xf32>, tensor<1x3xi32>, tensor<1x4xi32>, tensor<1x4xf32>, tensor<1x4xi32>
}
