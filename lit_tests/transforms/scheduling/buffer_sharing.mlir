// RUN: ascend-opt %s -p ascir-vectorize,ascir-report-buffers 2>&1 > /dev/null | filecheck %s

// An op's result cannot lie on its own operand, but can on the one before that.
// CHECK-DAG: buffer: 256 (first, third)
// CHECK-DAG: buffer: 256 (second)
ascir.graph @chain(%a: f32) axes [z0 = 64] {
  %x = ascir.load %a : [64]
  %first = ascir.abs %x
  %second = ascir.neg %first
  %third = ascir.exp %second
  %y = ascir.neg %third
  %out = ascir.store %y
  ascir.output %out
}
