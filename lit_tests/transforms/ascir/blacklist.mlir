// RUN: ascend-opt %s --split-input-file --verify-diagnostics -p 'ascir-improve-precision{blacklist=Abs,Mul,Sum}' | filecheck %s

// CHECK-LABEL: @listed(
// CHECK-NOT: ascir.cast
ascir.graph @listed(%a: f16) {
  %x = ascir.load %a : [8]
  %y = ascir.abs %x
  %z = ascir.mul %y, %x
  %out = ascir.store %z
  ascir.output %out
}

// -----

// One op that is not on the list widens the listed ones too.
// CHECK-LABEL: @partly_listed(
// CHECK:      %y = ascir.abs %x_cast_to_f32
// CHECK-NEXT: %z = ascir.add %y, %x_cast_to_f32
ascir.graph @partly_listed(%a: f16) {
  %x = ascir.load %a : [8]
  %y = ascir.abs %x
  %z = ascir.add %y, %x
  %out = ascir.store %z
  ascir.output %out
}

// -----

ascir.graph @lacking(%a: f16) {
  %x = ascir.load %a : [8]
  // expected-error @+1 {{cannot take f16 on 2201, only i32, f32; take Sum off the blacklist}}
  %y = ascir.sum %x dims [0]
  %out = ascir.store %y
  ascir.output %out
}
