// A fault becomes a small lit test, whose RUN line fails. Under `allow-lossy` the pass takes x^3 as
// x * x * x, which rounds twice.
// RUN: not ascend-fuzz -p 'ascir-substitute-pow{allow-lossy=true}' --dialect ascir --seeds %s --count 1 --reduce %t.mlir \
// RUN:   | filecheck %s --check-prefixes=TEST,FAULT
// RUN: filecheck %s --check-prefix=TEST < %t.mlir
// RUN: not ascend-diff %t.mlir -p 'ascir-substitute-pow{allow-lossy=true}'
// RUN: ascend-diff %t.mlir -p ascir-substitute-pow

// TEST:      // ascir-substitute-pow: wrong: values change, and it must be exact
// TEST:      // {{RUN}}: ascend-diff %s -p 'ascir-substitute-pow{allow-lossy=true}'
// TEST:      ascir.graph @cube(
// TEST-DAG:    ascir.load %{{.*}} : [{{[1-3]}}]
// TEST-DAG:    ascir.scalar 3 : f16
// TEST-NEXT:   ascir.pow
// TEST-NEXT:   ascir.store
// TEST-NEXT:   ascir.output
// FAULT:     wrong: found in graph 1 of seed 0; ascir-substitute-pow changed 1 of 1 graphs

// RUN: ascend-fuzz -p ascir-fold-broadcasts --dialect ascir --count 20 | filecheck %s --check-prefix=SOUND
// SOUND: no fault found: ascir-fold-broadcasts changed {{[1-9][0-9]?}} of 20 graphs

// A pass that changes nothing has not been tested.
// RUN: not ascend-fuzz -p ascir-fold-broadcasts --dialect tile --count 5 | filecheck %s --check-prefix=IDLE
// IDLE: nothing was tested: ascir-fold-broadcasts changed none of 5 graphs

ascir.graph @cube(%a: f16, %b: f16) {
  %x = ascir.load %a : [6, 8]
  %y = ascir.load %b : [6, 8]
  %sum = ascir.add %x, %y
  %three = ascir.scalar 3 : f16
  %cube = ascir.pow %sum, %three
  %less = ascir.sub %cube, %y
  %p = ascir.store %less
  %q = ascir.store %sum
  ascir.output %p, %q
}
