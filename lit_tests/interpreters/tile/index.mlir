// RUN: ascend-run %s --engine numpy | filecheck %s --match-full-lines

func.func @index() -> (
    tensor<2x2xi32>, tensor<2x2xi32>, tensor<2x3xi32>, tensor<2x3xi32>, tensor<2x3xi32>,
    tensor<3x2xi32>, tensor<2x3xi64>) {
  %x = arith.constant dense<[[10, 11, 12], [20, 21, 22]]> : tensor<2x3xi32>
  %order = arith.constant dense<[2, 0]> : tensor<2xi32>
  %per_row = arith.constant dense<[[2, 0], [1, 1]]> : tensor<2x2xi32>
  %updates = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>

  // CHECK:      columns: i32[2, 2]
  // CHECK-NEXT: [12, 10]
  // CHECK-NEXT: [22, 20]
  %columns = tile.gather %x, %order axis 1

  // CHECK:      picked: i32[2, 2]
  // CHECK-NEXT: [12, 10]
  // CHECK-NEXT: [21, 21]
  %picked = tile.gather_element %x, %per_row axis 1

  // The second row has the index 1 twice. The last write wins, unless the writes add up.
  // CHECK:      replaced: i32[2, 3]
  // CHECK-NEXT: [2, 11, 1]
  // CHECK-NEXT: [20, 4, 22]
  %replaced = tile.scatter %x, %per_row, %updates axis 1

  // CHECK:      added: i32[2, 3]
  // CHECK-NEXT: [12, 11, 13]
  // CHECK-NEXT: [20, 28, 22]
  %added = tile.scatter %x, %per_row, %updates axis 1 mode add

  // Column 2 gains 100 times [1, 3], and column 0 gains 100 times [2, 4].
  // CHECK:      scaled: i32[2, 3]
  // CHECK-NEXT: [210, 11, 112]
  // CHECK-NEXT: [420, 21, 322]
  %scaled = tile.index_add %x, %updates, %order axis 1 alpha 100

  // The first update goes to row 2 of the cache. The index -1 marks the second as padding.
  %cache = arith.constant dense<9> : tensor<3x2xi32>
  %rows = arith.constant dense<[[2, -1]]> : tensor<1x2xi32>
  // CHECK:      cached: i32[3, 2]
  // CHECK-NEXT: [9, 9]
  // CHECK-NEXT: [9, 9]
  // CHECK-NEXT: [1, 2]
  %cached = tile.index_outcast %updates, %rows, %cache

  // CHECK:      one_hot: i64[2, 3]
  // CHECK-NEXT: [0, 0, 1]
  // CHECK-NEXT: [1, 0, 0]
  %one_hot = tile.onehot %order classes 3

  return %columns, %picked, %replaced, %added, %scaled, %cached, %one_hot
    : tensor<2x2xi32>, tensor<2x2xi32>, tensor<2x3xi32>, tensor<2x3xi32>, tensor<2x3xi32>,
      tensor<3x2xi32>, tensor<2x3xi64>
}
