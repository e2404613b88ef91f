// RUN: ascend-run %s --engine numpy --input '[[1, 2, 3], [4, 5, 6], [7, 8, 9]]' \
// RUN:   --input '[[1, 0], [0, 10]]' --input '[100]' | filecheck %s --match-full-lines

// The filter adds each element to ten times its neighbour below and to the right.
ascir.graph @convolution(%a: f32, %b: f32, %c: f32) {
  %image = ascir.load %a : [1, 1, 3, 3]
  %filter = ascir.load %b : [1, 1, 2, 2]
  %bias = ascir.load %c : [1]

  // CHECK:      plain: f32[1, 1, 2, 2]
  // CHECK-NEXT: [51.0, 62.0]
  // CHECK-NEXT: [84.0, 95.0]
  %0 = ascir.conv2d %image, %filter
  %plain = ascir.store %0

  // The filter then reaches from corner to corner: 1 + 90 + 100.
  // CHECK:      dilated: f32[1, 1, 1, 1]
  // CHECK-NEXT: [191.0]
  %1 = ascir.conv2d_bias %image, %filter, %bias dilations [2, 2]
  %dilated = ascir.store %1

  // With zeros above and to the left, the windows end at 1, 3, 7 and 9, and only the last starts
  // inside.
  // CHECK:      padded: f32[1, 1, 2, 2]
  // CHECK-NEXT: [10.0, 30.0]
  // CHECK-NEXT: [70.0, 95.0]
  %2 = ascir.conv2d %image, %filter strides [2, 2] pads [1, 0, 1, 0]
  %padded = ascir.store %2

  // SAME puts its zeros below and to the right.
  // CHECK:      same: f32[1, 1, 2, 2]
  // CHECK-NEXT: [51.0, 3.0]
  // CHECK-NEXT: [7.0, 9.0]
  %3 = ascir.conv2d %image, %filter strides [2, 2] pad_mode SAME
  %same = ascir.store %3

  ascir.output %plain, %dilated, %padded, %same
}
