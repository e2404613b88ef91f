// RUN: ascend-run %s --engine numpy --input '[5, 7]' --input '[1, 2]' \
// RUN:   | filecheck %s --match-full-lines

ascir.graph @calls(%a: f32, %b: f32) {
  // CHECK:      forwards: f32[2]
  // CHECK-NEXT: [4.0, 5.0]
  %forwards = ascir.call @subtract(%a, %b) : f32

  // A vector function takes and gives tensors, where a call has buffers.
  %x = ascir.load %a : [2]
  %y = ascir.load %b : [2]
  // CHECK:      backwards: f32[2]
  // CHECK-NEXT: [-4.0, -5.0]
  %0 = ascir.vector_func %y, %x, @subtract : [2]
  %backwards = ascir.store %0

  ascir.output %forwards, %backwards
}

ascir.graph @subtract(%a: f32, %b: f32) {
  %x = ascir.load %a : [2]
  %y = ascir.load %b : [2]
  %difference = ascir.sub %x, %y
  %result = ascir.store %difference
  ascir.output %result
}
