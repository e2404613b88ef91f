// RUN: ascend-opt %s -p ascend-lower-to-linalg,ascend-raise-to-ascir | filecheck %s

// MLIR's i8 has no sign, but a predicate of AscIR gives only u8.
// CHECK: ascir.is_finite
ascir.graph @finite(%x: i8) {
  %load = ascir.load %x : [2]
  %finite = ascir.is_finite %load
  %out = ascir.store %finite
  ascir.output %out
}

// On 2201 this is 1 - min(1, |x|), which is no mask, so it must not go through u8.
// CHECK: ascir.logical_not %{{.*}} to f16
ascir.graph @fraction(%x: f16) {
  %load = ascir.load %x : [2]
  %not = ascir.logical_not %load to f16
  %out = ascir.store %not
  ascir.output %out
}
