// RUN: ascend-run %s --engine numpy --input '[0, 1, -inf]' --input '[1, 2, 0.125]' \
// RUN:   | filecheck %s --match-full-lines

// The results are the f16 values nearest to the constants that the comments name.
ascir.graph @transcendental(%a: f16, %b: f16) {
  %x = ascir.load %a : [3]
  %y = ascir.load %b : [3]

  // e is 2.71828, and f16 has steps of 1/512 there.
  // CHECK:      exp: f16[3]
  // CHECK-NEXT: [1.0, 2.71875, 0.0]
  %0 = ascir.exp %x
  %exp = ascir.store %0

  // CHECK:      powers: f16[3]
  // CHECK-NEXT: [1.0, 2.0, 0.0]
  %1 = ascir.exp2 %x
  %powers = ascir.store %1

  // CHECK:      logarithms: f16[3]
  // CHECK-NEXT: [0.0, 1.0, -3.0]
  %2 = ascir.log2 %y
  %logarithms = ascir.store %2

  // tanh(1) is 0.76159, or 1559.7/2048.
  // CHECK:      tanh: f16[3]
  // CHECK-NEXT: [0.0, 0.76171875, -1.0]
  %3 = ascir.tanh %x
  %tanh = ascir.store %3

  // pi/4 is 0.78540, or 1608.5/2048 less a little.
  // CHECK:      atan: f16[3]
  // CHECK-NEXT: [0.0, 0.78515625, -1.5703125]
  %4 = ascir.atan %x
  %atan = ascir.store %4

  // The square root of 5 is 2.23607, or 1144.9/512.
  // CHECK:      hypot: f16[3]
  // CHECK-NEXT: [1.0, 2.2363281, inf]
  %5 = ascir.hypot %x, %y
  %hypot = ascir.store %5

  ascir.output %exp, %powers, %logarithms, %tanh, %atan, %hypot
}
