// RUN: ascend-opt %s -p ascir-broadcast-stored-scalars,ascir-broadcast-scalars | filecheck %s

ascir.graph @scalars(%a: f32) {
  %x = ascir.load %a : [4, 8]
  %two = ascir.scalar 2 : f32
  %add = ascir.add %x, %two
  %gt = ascir.gt %add, %two
  %sum = ascir.sum %x dims [1]
  %mul = ascir.mul %two, %sum
  %mask = ascir.store %gt
  %rows = ascir.store %mul
  %filled = ascir.store %two shape [4, 8]
  ascir.output %mask, %rows, %filled
}
// CHECK:      %two_broadcast = ascir.broadcast %two : [4, 8]
// CHECK-NEXT: %add = ascir.add %x, %two_broadcast
// CHECK-NEXT: %gt = ascir.gt %add, %two_broadcast
// CHECK:      %two_broadcast1 = ascir.broadcast %two : [4, 1]
// CHECK-NEXT: %mul = ascir.mul %two_broadcast1, %sum
// CHECK:      %scalar_broadcast_filled = ascir.broadcast %two : [4, 8]
// CHECK-NEXT: %filled = ascir.store %scalar_broadcast_filled{{$}}
