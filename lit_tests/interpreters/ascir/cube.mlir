// RUN: ascend-run %s --engine numpy --input '[[1, 2], [3, 4]]' --input '[[1, -1], [0, 2]]' \
// RUN:   --input '[-2, 10]' | filecheck %s --match-full-lines

ascir.graph @cube(%a: f16, %b: f16, %c: f16) {
  %x = ascir.load %a : [2, 2]
  %y = ascir.load %b : [2, 2]
  %bias = ascir.load %c : [2]

  // CHECK:      product: f16[2, 2]
  // CHECK-NEXT: [1.0, 3.0]
  // CHECK-NEXT: [3.0, 5.0]
  %0 = ascir.mat_mul %x, %y
  %product = ascir.store %0

  // CHECK:      row_by_row: f16[2, 2]
  // CHECK-NEXT: [-1.0, 4.0]
  // CHECK-NEXT: [-1.0, 8.0]
  %1 = ascir.mat_mul %x, %y transpose_x2
  %row_by_row = ascir.store %1

  // The ReLU comes after the bias, which takes the first element to -1.
  // CHECK:      biased: f16[2, 2]
  // CHECK-NEXT: [0.0, 13.0]
  // CHECK-NEXT: [1.0, 15.0]
  %2 = ascir.mat_mul_bias %x, %y, %bias has_relu
  %biased = ascir.store %2

  // Each batch multiplies one row of x by the same row of y.
  %rows = ascir.load %a : [2, 1, 2]
  %columns = ascir.load %b : [2, 2, 1]
  // CHECK:      batched: f16[2, 1, 1]
  // CHECK-NEXT: [-1.0]
  // CHECK-NEXT: [8.0]
  %3 = ascir.batch_mat_mul %rows, %columns
  %batched = ascir.store %3

  ascir.output %product, %row_by_row, %biased, %batched
}
