// RUN: %roundtrip

// CHECK:      machine.leaf "exp" core cube stage unsynchronised {
// CHECK-NEXT:   %x = machine.tensor gm operand 0 at [p0, 0] valid [p1, 64] : tensor<8x64xf32>
// CHECK-NEXT:   %a = machine.tensor l1 buffer 3 address 32 size 4096 raw [16, 64] at [8, 0] : tensor<8x64xf32>
// CHECK-NEXT:   %whole = machine.tensor l1 buffer 3 address 32 size 4096 : tensor<16x64xf32>
// CHECK-NEXT:   machine.op "GATHER" %x -> %a on s then mte2
// CHECK-NEXT:   machine.alias "ASSEMBLE" %a -> %whole at [8, 0]
// CHECK-NEXT:   machine.set mte2, mte3, 7
// CHECK-NEXT:   machine.wait mte2, mte3, 7
// CHECK-NEXT:   machine.barrier all
// CHECK-NEXT:   machine.op "COPY_OUT" %a -> %x updates
// CHECK-NEXT:   machine.op "VEC_DUP" -> %a
machine.leaf "exp" stage unsynchronised core cube {
  %x = machine.tensor gm operand 0 at [p0, 0] valid [p1, 64] : tensor<8x64xf32>
  %a = machine.tensor l1 address 32 size 4096 buffer 3 raw [16, 64] at [8, 0] : tensor<8x64xf32>
  %whole = machine.tensor l1 buffer 3 address 32 size 4096 : tensor<16x64xf32>
  machine.op "GATHER" %x -> %a on s then mte2
  machine.alias "ASSEMBLE" %a -> %whole at [8, 0]
  machine.set mte2, mte3, 7
  machine.wait mte2, mte3, 7
  machine.barrier all
  machine.op "COPY_OUT" %a -> %x updates
  machine.op "VEC_DUP" -> %a
}

// CHECK:      machine.leaf "mixed" unchecked "why" {
machine.leaf "mixed" unchecked "why" {}

// CHECK:      machine.root "body" loops [i] begin [0] end [n] step [1] when [1] {
// CHECK-NEXT:   %t = machine.tensor workspace address 512 size 8192 : tensor<32x64xf32>
// CHECK-NEXT:   machine.call "exp" %t -> %t passes [8 * i, min(n, 8)]
machine.root "body" loops [i] begin [0] end [n] step [1] when [1] {
  %t = machine.tensor workspace address 512 size 8192 : tensor<32x64xf32>
  machine.call "exp" %t -> %t passes [8 * i, min(n, 8)]
}
