// RUN: python %S/../../examples/fold_negations.py %s | filecheck %s

ascir.graph @twice(%a: f16) {
  %x = ascir.load %a : [8]
  %minus = ascir.neg %x
  %plus = ascir.neg %minus
  %out = ascir.store %plus
  ascir.output %out
}
// CHECK:      %x = ascir.load %a : [8]
// CHECK-NEXT: %out = ascir.store %x
