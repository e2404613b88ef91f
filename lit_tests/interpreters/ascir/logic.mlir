// RUN: ascend-run %s --engine numpy --input '[1, nan, -inf, -0.0]' --input '[0, 1, 2, 0]' \
// RUN:   --input '[12, -8, 5, 1]' | filecheck %s --match-full-lines

ascir.graph @logic(%a: f32, %b: u8, %c: i32) {
  %x = ascir.load %a : [4]
  %truths = ascir.load %b : [4]
  %n = ascir.load %c : [4]
  %zero = ascir.scalar 0 : f32
  %two = ascir.scalar 2 : i32
  %six = ascir.scalar 6 : i32

  // A NaN compares as false, except by `ne`. The two zeros are equal.
  // CHECK:      at_most: u8[4]
  // CHECK-NEXT: [0, 0, 1, 1]
  %0 = ascir.le %x, %zero
  %at_most = ascir.store %0

  // CHECK:      unequal: bool[4]
  // CHECK-NEXT: [true, true, true, false]
  %1 = ascir.ne %x, %zero to bool
  %unequal = ascir.store %1

  // CHECK:      finite: u8[4]
  // CHECK-NEXT: [1, 0, 0, 1]
  %2 = ascir.is_finite %x
  %finite = ascir.store %2

  // On the default architecture, 2201, only 1 is true, so the 2 picks the second choice.
  // CHECK:      chosen: i32[4]
  // CHECK-NEXT: [6, -8, 6, 6]
  %3 = ascir.select %truths, %n, %six
  %chosen = ascir.store %3

  // 12, 5 and 6 are 1100, 0101 and 0110 in binary, and -8 ends in 1000.
  // CHECK:      masked: i32[4]
  // CHECK-NEXT: [4, 0, 4, 0]
  %4 = ascir.bitwise_and %n, %six
  %masked = ascir.store %4

  // CHECK:      shifted: i32[4]
  // CHECK-NEXT: [3, -2, 1, 0]
  %5 = ascir.r_shift %n, %two
  %shifted = ascir.store %5

  ascir.output %at_most, %unequal, %finite, %chosen, %masked, %shifted
}
