// RUN: ascend-diff - -p ascend-lower-to-linalg < %s | filecheck %s

// A lowered function gives a new tensor, so it cannot keep the caller's first element, and need not.
// CHECK: identical ascend-lower-to-linalg proved for all values
ascir.graph @shifted(%x: f32) {
  %load = ascir.load %x : [2]
  %out = ascir.store %load offset 1
  ascir.output %out
}
