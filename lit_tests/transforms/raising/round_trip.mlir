// RUN: ascend-opt %s -p ascend-lower-to-linalg,ascend-raise-to-ascir | filecheck %s

// MLIR's i8 has no sign, but a predicate of AscIR gives only u8.
// CHECK: ascir.is_finite
ascir.graph @finite(%x: i8) {
  %load = ascir.load %x : [2]
  %finite = ascir.is_finite %load
  %out = ascir.store %finite
  ascir.output %out
}
