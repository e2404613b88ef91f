// RUN: ascend-run %s --engine numpy --bind n=4 | filecheck %s --match-full-lines

ascir.graph @tables() {
  // The low byte comes first: 0x3C00 is 1, 0xC000 is -2, and 0x3800 is 0.5.
  // CHECK:      weights: f16[3]
  // CHECK-NEXT: [1.0, -2.0, 0.5]
  %weights = ascir.constant hex "003C00C00038" : !ascir.buffer<f16>

  // CHECK:      positions: i64[4]
  // CHECK-NEXT: [0, 1, 2, 3]
  %positions = ascir.iota n

  ascir.output %weights, %positions
}
