// RUN: ascend-opt %s -p ascend-check --split-input-file --verify-diagnostics

machine.leaf "no flag" {
  %x = machine.tensor gm : tensor<8x64xf32>
  %a = machine.tensor ub address 0 : tensor<8x64xf32>
  %b = machine.tensor ub address 2048 : tensor<8x64xf32>
  machine.op "COPY_IN" %x -> %a
  // expected-error-re @+1 {{COPY_IN on MTE2 {{.*}} writes bytes 0 to 2047 of UB, and EXP on V {{.*}} reads them: no flag from MTE2 to V}}
  machine.op "EXP" %a -> %b
}

// -----

// A flag orders all that stands before it on its pipe, and order is transitive.
machine.leaf "sound" {
  %x = machine.tensor gm : tensor<8x64xf32>
  %a = machine.tensor ub address 0 : tensor<8x64xf32>
  machine.op "COPY_IN" %x -> %a
  machine.set mte2, v, 0
  machine.wait mte2, v, 0
  machine.set v, mte3, 0
  machine.wait v, mte3, 0
  machine.op "COPY_OUT" %a -> %x
}

// -----

machine.leaf "no barrier" {
  %a = machine.tensor ub address 0 : tensor<8x64xf32>
  %b = machine.tensor ub address 2048 : tensor<8x64xf32>
  machine.op "VEC_DUP" -> %a
  // expected-error @+1 {{no barrier on V}}
  machine.op "EXP" %a -> %b
}

// -----

builtin.module attributes {ascend.arch = "3510"} {
  machine.leaf "this chip needs no barrier" {
    %a = machine.tensor ub address 0 : tensor<8x64xf32>
    %b = machine.tensor ub address 2048 : tensor<8x64xf32>
    machine.op "VEC_DUP" -> %a
    machine.op "EXP" %a -> %b
  }
}

// -----

// The two halves of each row interleave, and share no byte.
machine.leaf "halves" {
  %x = machine.tensor gm : tensor<4x8xf32>
  %left = machine.tensor ub address 0 raw [4, 16] : tensor<4x8xf32>
  %right = machine.tensor ub address 0 raw [4, 16] at [0, 8] : tensor<4x8xf32>
  %middle = machine.tensor ub address 0 raw [4, 16] at [0, 6] : tensor<4x2xf32>
  machine.op "COPY_IN" %x -> %left
  machine.op "VEC_DUP" -> %right
  // expected-error-re @+1 {{writes 32 of the bytes 24 to 223 of UB, and VEC_DUP on V {{.*}} writes them too}}
  machine.op "VEC_DUP" -> %middle
}

// -----

machine.leaf "a load over what is still being read" {
  %x = machine.tensor gm : tensor<8xf32>
  %y = machine.tensor gm : tensor<8xf32>
  %a = machine.tensor ub address 0 : tensor<8xf32>
  %b = machine.tensor ub address 0 : tensor<8xf32>
  machine.op "COPY_IN" %x -> %a
  machine.barrier all
  machine.op "COPY_OUT" %a -> %y
  // expected-error @+1 {{no flag from MTE3 to MTE2}}
  machine.op "COPY_IN" %x -> %b
}

// -----

machine.leaf "another event" {
  // expected-error-re @+1 {{flag-left-set: the set {{.*}} for flag 0 from MTE2 to V has no wait}}
  machine.set mte2, v, 0
  // expected-error-re @+1 {{deadlock: the wait {{.*}} for flag 1 from MTE2 to V has no set, so it never ends}}
  machine.wait mte2, v, 1
}

// -----

machine.leaf "each waits for the other" {
  // expected-error @+1 {{has a set that itself lies behind a wait, so it never ends}}
  machine.wait mte2, v, 0
  machine.set v, mte2, 0
  machine.wait v, mte2, 0
  machine.set mte2, v, 0
}

// -----

// expected-error @+1 {{'mixed' cannot be checked: it has two cores}}
machine.leaf "mixed" unchecked "it has two cores" {}
