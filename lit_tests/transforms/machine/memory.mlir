// RUN: ascend-opt %s -p ascend-check --arch 3510 --split-input-file --verify-diagnostics

machine.leaf "a live buffer is given away" {
  %a = machine.tensor ub address 0 : tensor<64xf32>
  %b = machine.tensor ub address 128 : tensor<64xf32>
  %c = machine.tensor ub address 1024 : tensor<64xf32>
  machine.op "VEC_DUP" -> %a
  machine.op "VEC_DUP" -> %b
  // expected-error @+1 {{writes bytes 128 to 255 of UB, which hold %a until EXP on V}}
  machine.op "EXP" %a -> %c
}

// -----

machine.leaf "in place, and then shifted" {
  %a = machine.tensor ub address 0 : tensor<64xf32>
  %b = machine.tensor ub address 0 : tensor<64xf32>
  %c = machine.tensor ub address 32 : tensor<64xf32>
  machine.op "VEC_DUP" -> %a
  machine.op "EXP" %a -> %b
  // expected-error @+1 {{has the operands %b and %c, which share bytes 32 to 255 of UB}}
  machine.op "EXP" %b -> %c
}

// -----

machine.leaf "half is never written" {
  %top = machine.tensor ub address 0 : tensor<2x8xf32>
  %whole = machine.tensor ub address 0 : tensor<4x8xf32>
  %b = machine.tensor ub address 512 : tensor<4x8xf32>
  machine.op "VEC_DUP" -> %top
  machine.alias "ASSEMBLE" %top -> %whole
  // expected-error @+1 {{reads bytes 64 to 127 of UB as %whole, which nothing writes}}
  machine.op "EXP" %whole -> %b
}

// -----

machine.leaf "past the end" {
  %a = machine.tensor ub address 253920 : tensor<16xf32>
  // expected-error @+1 {{in bytes 253920 to 253983 of UB, which has 253952 on architecture 3510}}
  machine.op "VEC_DUP" -> %a
}

// -----

// The lower half of the slot starts 2 * 8 elements in, which is 64 bytes and not 16.
machine.leaf "reload" {
  %a = machine.tensor ub address 0 : tensor<4x8xf32>
  %slot = machine.tensor stack address 0 : tensor<4x8xf32>
  %half = machine.tensor stack address 16 : tensor<2x8xf32>
  %b = machine.tensor ub address 512 : tensor<2x8xf32>
  machine.op "VEC_DUP" -> %a
  machine.barrier all
  machine.op "COPY_OUT" %a -> %slot
  machine.barrier all
  machine.alias "VIEW" %slot -> %half at [2, 0]
  // expected-error-re @+1 {{reloads elements at byte 16 of the stack, but COPY_OUT on MTE3 {{.*}} has put them at byte 64}}
  machine.op "COPY_IN" %half -> %b
}

// -----

// The view has stayed in buffer 1, whose bytes are still there when it is first read.
machine.leaf "a view that a spill has left behind" {
  %a = machine.tensor ub buffer 1 address 0 : tensor<8xf32>
  %reloaded = machine.tensor ub buffer 2 address 64 : tensor<8xf32>
  %view = machine.tensor ub buffer 1 address 0 : tensor<8xf32>
  %other = machine.tensor ub buffer 3 address 0 : tensor<8xf32>
  %b = machine.tensor ub buffer 4 address 128 : tensor<8xf32>
  machine.op "VEC_DUP" -> %a
  machine.op "VEC_DUP" -> %reloaded
  machine.alias "VIEW" %reloaded -> %view
  machine.op "EXP" %view -> %b
  machine.op "VEC_DUP" -> %other
  // expected-error @+1 {{which hold %view until ABS}}
  machine.op "ABS" %view -> %b
}
