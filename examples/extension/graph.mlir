// RUN: %python %S/softsign.py %s -p my-fuse-softsign,dce,ascir-check-dtypes | filecheck %s

// CHECK: %x = ascir.load %a : [n]
// CHECK-NEXT: %y = my.softsign %x
// CHECK-NEXT: %out = ascir.store %y
ascir.graph @softsign(%a: f32) {
  %x = ascir.load %a : [n]
  %magnitude = ascir.abs %x
  %one = ascir.scalar 1.0 : f32
  %sum = ascir.add %magnitude, %one
  %y = ascir.div %x, %sum
  %out = ascir.store %y
  ascir.output %out
}
