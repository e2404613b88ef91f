// RUN: ascend-run %s --engine numpy --arch 3510 --input '[[10, 11, 12], [20, 21, 22]]' \
// RUN:   --input '[2, 0, -1, 3]' | filecheck %s --match-full-lines

ascir.graph @indexing(%a: i32, %b: i64) {
  %table = ascir.load %a : [2, 3]
  %indices = ascir.load %b : [4]
  %per_row = ascir.load %b : [2, 2]

  // An index that is out of range gives 0. Without the flag, -1 is out of range too.
  // CHECK:      columns: i32[2, 4]
  // CHECK-NEXT: [12, 10, 0, 0]
  // CHECK-NEXT: [22, 20, 0, 0]
  %0 = ascir.gather %table, %indices axis 1
  %columns = ascir.store %0

  // CHECK:      wrapped: i32[2, 4]
  // CHECK-NEXT: [12, 10, 12, 0]
  // CHECK-NEXT: [22, 20, 22, 0]
  %1 = ascir.gather %table, %indices axis 1 negative_index_support
  %wrapped = ascir.store %1

  // Each row has indices of its own: [2, 0] and [-1, 3].
  // CHECK:      picked: i32[2, 2]
  // CHECK-NEXT: [12, 10]
  // CHECK-NEXT: [22, 0]
  %2 = ascir.indirect_load %table, %per_row axis 1 negative_index_support
  %picked = ascir.store %2

  ascir.output %columns, %wrapped, %picked
}
