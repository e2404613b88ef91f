// RUN: ascend-opt %s -p ascend-check --split-input-file --verify-diagnostics

machine.leaf "copy" {
  %from = machine.tensor gm operand 0 : tensor<8xf32>
  %to = machine.tensor gm operand 1 : tensor<8xf32>
  %a = machine.tensor ub address 0 : tensor<8xf32>
  // expected-error @+1 {{writes bytes 0 to 31 of the work space, which hold %first until COPY_IN}}
  machine.op "COPY_IN" %from -> %a
  machine.barrier all
  machine.op "COPY_OUT" %a -> %to
}
machine.leaf "add" {
  %x = machine.tensor gm operand 0 : tensor<8xf32>
  %a = machine.tensor ub address 0 : tensor<8xf32>
  machine.op "VEC_DUP" -> %a
  machine.barrier all
  machine.op "COPY_OUT" %a -> %x updates
}
// Atomic additions need no order among themselves.
machine.root "sum" {
  %y = machine.tensor gm given : tensor<8xf32>
  machine.call "add" -> %y
  machine.call "add" -> %y
}
// %third takes the slot of %first, which the last call still reads.
machine.root "chain" {
  %x = machine.tensor gm given : tensor<8xf32>
  %y = machine.tensor gm given : tensor<8xf32>
  %first = machine.tensor workspace address 0 : tensor<8xf32>
  %second = machine.tensor workspace address 512 : tensor<8xf32>
  %third = machine.tensor workspace address 0 : tensor<8xf32>
  machine.call "copy" %x -> %first
  machine.call "copy" %first -> %second
  machine.call "copy" %second -> %third
  machine.call "copy" %first, %y, %third -> %y
}

// -----

machine.leaf "idle" {}
machine.root "circle" {
  %a = machine.tensor workspace address 0 : tensor<8xf32>
  %b = machine.tensor workspace address 512 : tensor<8xf32>
  // expected-error @+1 {{each read what another writes, so none can start}}
  machine.call "idle" %a -> %b
  machine.call "idle" %b -> %a
}

// -----

machine.root "no leaf" {
  // expected-error @+1 {{calls an unknown leaf 'absent'}}
  machine.call "absent"
}

// -----

machine.leaf "idle" {
}
// expected-error @+1 {{has the step 0 for 'i', which must be positive}}
machine.root "endless" loops [i] begin [0] end [4] step [0] when [1] {
  machine.call "idle"
}
