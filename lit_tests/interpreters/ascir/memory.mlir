// RUN: ascend-run %s --engine numpy --bind n=3 --input '[0, 1, 2, 3, 4, 5, 6, 7]' --input '[10]' \
// RUN:   | filecheck %s --match-full-lines

ascir.graph @memory(%a: i32, %b: i32) {
  // Element [i, j] is at 1 + i + 2j.
  // CHECK:      strided: i32[2, 3]
  // CHECK-NEXT: [1, 3, 5]
  // CHECK-NEXT: [2, 4, 6]
  %0 = ascir.load %a offset 1 strides [1, 2] : [2, n]
  %strided = ascir.store %0

  %first = ascir.load %a : [2]
  %last = ascir.load %a offset 6 : [2]
  %even = ascir.store %last strides [2]
  // Two stores fill one buffer: [6, 7] goes to the even positions, and [0, 1] to the odd ones.
  // CHECK:      woven: i32[4]
  // CHECK-NEXT: [6, 0, 7, 1]
  %woven = ascir.store %first into %even offset 1 strides [2]

  %given = ascir.scalar_data %b
  %size = ascir.index_expr n : i32
  %scale = ascir.mul %given, %size
  // CHECK:      scaled: i32[2]
  // CHECK-NEXT: [180, 210]
  %1 = ascir.mul %last, %scale
  %scaled = ascir.store %1

  // A workspace is known by its label.
  %spilled = ascir.store %last
  %written = ascir.workspace %spilled label "scratch"
  %held = ascir.workspace label "scratch" : i32
  // CHECK:      reloaded: i32[1]
  // CHECK-NEXT: [7]
  %2 = ascir.load %held offset 1 : [1]
  %reloaded = ascir.store %2

  ascir.output %strided, %woven, %scaled, %reloaded
}
