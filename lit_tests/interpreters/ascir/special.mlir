// RUN: ascend-run %s --engine numpy --input '[0, 0.5, 1]' --input '[2, 2, 3]' \
// RUN:   | filecheck %s --match-full-lines

ascir.graph @special(%a: f16, %b: i32) {
  %x = ascir.load %a : [3]
  %degrees = ascir.load %b : [3]

  // P2(x) = (3x^2 - 1) / 2, and every Legendre polynomial is 1 at 1.
  // CHECK:      legendre: f16[3]
  // CHECK-NEXT: [-0.5, -0.125, 1.0]
  %0 = ascir.legendre_polynomial_p %x, %degrees
  %legendre = ascir.store %0

  // T2(t) = 2t^2 - 1 and U2(t) = 4t^2 - 1, at t = 2x - 1.
  // CHECK:      first_kind: f16[3]
  // CHECK-NEXT: [1.0, -1.0, 1.0]
  %1 = ascir.shifted_chebyshev_polynomial_t %x n 2
  %first_kind = ascir.store %1

  // CHECK:      second_kind: f16[3]
  // CHECK-NEXT: [3.0, -1.0, 3.0]
  %2 = ascir.shifted_chebyshev_polynomial_u %x n 2
  %second_kind = ascir.store %2

  // The quantiles of the normal distribution at its two ends and its median.
  // CHECK:      quantiles: f16[3]
  // CHECK-NEXT: [-inf, 0.0, inf]
  %3 = ascir.ndtri %x
  %quantiles = ascir.store %3

  // Gamma(1/2) is the root of pi, whose logarithm is 0.57236, or 1172.2/2048.
  // CHECK:      lgamma: f16[3]
  // CHECK-NEXT: [inf, 0.5722656, 0.0]
  %4 = ascir.lgamma %x
  %lgamma = ascir.store %4

  ascir.output %legendre, %first_kind, %second_kind, %quantiles, %lgamma
}
