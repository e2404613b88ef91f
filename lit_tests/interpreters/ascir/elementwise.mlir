// RUN: ascend-run %s --engine numpy --input '[7, -7, 2.5, 9]' --input '[2, 2, -0.5, 4]' \
// RUN:   | filecheck %s --match-full-lines

ascir.graph @elementwise(%a: f32, %b: f32) {
  %x = ascir.load %a : [4]
  %y = ascir.load %b : [4]
  %zero = ascir.scalar 0 : f32
  %five = ascir.scalar 5 : f32

  // CHECK:      difference: f32[4]
  // CHECK-NEXT: [5.0, -9.0, 3.0, 5.0]
  %0 = ascir.sub %x, %y
  %difference = ascir.store %0

  // CHECK:      quotient: f32[4]
  // CHECK-NEXT: [3.5, -3.5, -5.0, 2.25]
  %1 = ascir.div %x, %y
  %quotient = ascir.store %1

  // CHECK:      floored: f32[4]
  // CHECK-NEXT: [3.0, -4.0, -5.0, 2.0]
  %2 = ascir.floor_div %x, %y
  %floored = ascir.store %2

  // CHECK:      truncated: f32[4]
  // CHECK-NEXT: [3.0, -3.0, -5.0, 2.0]
  %3 = ascir.trunc_div %x, %y
  %truncated = ascir.store %3

  // `mod` has the sign of the dividend, and `remainder` that of the divisor.
  // CHECK:      mod: f32[4]
  // CHECK-NEXT: [1.0, -1.0, 0.0, 1.0]
  %4 = ascir.mod %x, %y
  %mod = ascir.store %4

  %two = ascir.scalar 2 : f32
  // CHECK:      remainder: f32[4]
  // CHECK-NEXT: [1.0, 1.0, 0.5, 1.0]
  %5 = ascir.remainder %x, %two
  %remainder = ascir.store %5

  // CHECK:      axpy: f32[4]
  // CHECK-NEXT: [8.0, -6.0, 2.25, 11.0]
  %6 = ascir.axpy %x, %y alpha 0.5
  %axpy = ascir.store %6

  // CHECK:      clipped: f32[4]
  // CHECK-NEXT: [5.0, 0.0, 2.5, 5.0]
  %7 = ascir.clip_by_value %x, %zero, %five
  %clipped = ascir.store %7

  // CHECK:      leaky: f32[4]
  // CHECK-NEXT: [7.0, -1.75, 2.5, 9.0]
  %8 = ascir.leaky_relu %x negative_slope 0.25
  %leaky = ascir.store %8

  // The tie 2.5 goes to the even number.
  // CHECK:      rounded: f32[4]
  // CHECK-NEXT: [7.0, -7.0, 2.0, 9.0]
  %9 = ascir.round %x
  %rounded = ascir.store %9

  // CHECK:      mantissa: f32[4]
  // CHECK-NEXT: [0.875, -0.875, 0.625, 0.5625]
  // CHECK:      exponent: i32[4]
  // CHECK-NEXT: [3, 3, 2, 4]
  %10, %11 = ascir.frexp %x
  %mantissa = ascir.store %10
  %exponent = ascir.store %11

  ascir.output %difference, %quotient, %floored, %truncated, %mod, %remainder, %axpy, %clipped,
    %leaky, %rounded, %mantissa, %exponent
}
