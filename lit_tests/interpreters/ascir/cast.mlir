// RUN: ascend-run %s --engine numpy --input '[2.5, -2.5, 3.5, 2049, 70000]' \
// RUN:   | filecheck %s --match-full-lines

ascir.graph @cast(%a: f32) {
  %x = ascir.load %a : [5]

  // From 2048 on, f16 has only the even numbers, so 2049 is a tie. Its largest value is 65504.
  // CHECK:      half: f16[5]
  // CHECK-NEXT: [2.5, -2.5, 3.5, 2048.0, inf]
  %0 = ascir.cast %x to f16
  %half = ascir.store %0

  // CHECK:      upwards: f16[5]
  // CHECK-NEXT: [2.5, -2.5, 3.5, 2050.0, inf]
  %1 = ascir.cast %x to f16 mode ceil
  %upwards = ascir.store %1

  // Without a mode, a cast to an integer truncates.
  // CHECK:      whole: i32[5]
  // CHECK-NEXT: [2, -2, 3, 2049, 70000]
  %2 = ascir.cast %x to i32
  %whole = ascir.store %2

  // CHECK:      clamped: i8[5]
  // CHECK-NEXT: [3, -3, 4, 127, 127]
  %3 = ascir.cast %x to i8 mode round saturate
  %clamped = ascir.store %3

  // CHECK:      nearest: i32[5]
  // CHECK-NEXT: [2, -2, 4, 2049, 70000]
  %4 = ascir.round_to_int %x
  %nearest = ascir.store %4

  // CHECK:      floor: i32[5]
  // CHECK-NEXT: [2, -3, 3, 2049, 70000]
  %5 = ascir.floor_to_int %x
  %floor = ascir.store %5

  // CHECK:      ceiling: i32[5]
  // CHECK-NEXT: [3, -2, 4, 2049, 70000]
  %6 = ascir.ceil2_int %x
  %ceiling = ascir.store %6

  ascir.output %half, %upwards, %whole, %clamped, %nearest, %floor, %ceiling
}
