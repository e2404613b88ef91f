// RUN: ascend-opt %s --split-input-file --arch 3510 -p ascir-unify-concat-inputs | filecheck %s
// RUN: ascend-opt %s --split-input-file -p 'ascir-unify-concat-inputs{concat-alg=gather}' | filecheck %s
// RUN: ascend-opt %s --split-input-file -p ascir-unify-concat-inputs | filecheck %s --check-prefix=TRANSPOSE

// TRANSPOSE-NOT: ub2ub

// Each load is copied, and so is each repeat of a computed value.
// CHECK-LABEL: @mixed(
// CHECK:      %y = ascir.abs %x
// CHECK-NEXT: %x_ub_cpy_input0 = ascir.ub2ub %x
// CHECK-NEXT: %x_ub_cpy_input2 = ascir.ub2ub %x
// CHECK-NEXT: %y_ub_cpy_input3 = ascir.ub2ub %y
// CHECK-NEXT: ascir.concat %x_ub_cpy_input0, %y, %x_ub_cpy_input2, %y_ub_cpy_input3 dim 1
ascir.graph @mixed(%a: f16) {
  %x = ascir.load %a : [s0, 63]
  %y = ascir.abs %x
  %c = ascir.concat %x, %y, %x, %y dim 1
  %out = ascir.store %c
  ascir.output %out
}

// -----

// Symbolic rows may be short, odd and equal.
// CHECK-LABEL: @symbolic(
// CHECK: ascir.concat %y, %z_ub_cpy_input1 dim 1
ascir.graph @symbolic(%a: f16) {
  %x = ascir.load %a : [4, s0]
  %z = ascir.load %a : [4, s1]
  %y = ascir.abs %x
  %c = ascir.concat %y, %z dim 1
  %out = ascir.store %c
  ascir.output %out
}

// -----

// CHECK-LABEL: @left_alone(
// CHECK-NOT: ub2ub
ascir.graph @left_alone(%a: f16) {
  %x = ascir.load %a : [3, 3]
  %y = ascir.abs %x
  %all_loads = ascir.concat %x, %x dim 1
  %first_dimension = ascir.concat %x, %y dim 0
  %four_copies = ascir.concat %x, %x, %x, %y, %y dim 1
  %five = ascir.load %a : [3, 5]
  %unequal = ascir.concat %y, %five dim 1
  %even = ascir.load %a : [3, 4]
  %minus = ascir.neg %even
  %whole_words = ascir.concat %even, %minus dim 1
  %long = ascir.load %a : [3, 65]
  %relu = ascir.relu %long
  %over_128_bytes = ascir.concat %long, %relu dim 1
  %brain = ascir.cast %x to bf16
  %no_such_copy = ascir.concat %brain, %brain dim 1
  %out = ascir.store %no_such_copy
  ascir.output %out
}
