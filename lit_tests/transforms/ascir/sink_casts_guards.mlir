// RUN: ascend-opt %s --split-input-file -p 'ascir-sink-casts{concat-alg=transpose}' | filecheck %s --check-prefixes=CHECK,TRANSPOSE
// RUN: ascend-opt %s --split-input-file -p 'ascir-sink-casts{concat-alg=gather}' | filecheck %s --check-prefixes=CHECK,GATHER
// RUN: ascend-opt %s --split-input-file -p 'ascir-sink-casts{concat-alg=gather allow-lossy=true}' | filecheck %s --check-prefixes=CHECK,LOSSY

// The guards that upstream's cases do not reach, and the casts that must stay.

// A load that jumps twice, even behind another op, keeps a concat from widening.
ascir.graph @two_discontinuities(%data0: f32, %data1: f32) axes [z0 = 2, z1 = 6, z2 = 4] {
  %load0 = ascir.load %data0 strides [96, 32, 2] : [2, 3, 4]
  %load1 = ascir.load %data1 : [2, 3, 4]
  %abs0 = ascir.abs %load0
  %cast_input0 = ascir.cast %abs0 to f16
  %cast_input1 = ascir.cast %load1 to f16
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 1
  %cast_out0 = ascir.cast %concat0 to f32
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @two_discontinuities(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %abs0 = ascir.abs %load0{{$}}
// CHECK-NEXT: %cast_input0 = ascir.cast %abs0 to f16{{$}}
// CHECK-NEXT: %cast_input1 = ascir.cast %load1 to f16{{$}}
// CHECK-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 1{{$}}
// CHECK-NEXT: %cast_out0 = ascir.cast %concat0 to f32{{$}}

// -----

// One jump does not, and the first dimension is not counted.
ascir.graph @one_discontinuity(%data0: f32, %data1: f32) axes [z0 = 2, z1 = 6, z2 = 4] {
  %load0 = ascir.load %data0 strides [99, 8, 2] : [2, 3, 4]
  %load1 = ascir.load %data1 : [2, 3, 4]
  %abs0 = ascir.abs %load0
  %cast_input0 = ascir.cast %abs0 to f16
  %cast_input1 = ascir.cast %load1 to f16
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 1
  %cast_out0 = ascir.cast %concat0 to f32
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @one_discontinuity(
// LOSSY-NEXT: %load0 = ascir.load
// LOSSY-NEXT: %load1 = ascir.load
// LOSSY-NEXT: %abs0 = ascir.abs %load0{{$}}
// LOSSY-NEXT: %concat0 = ascir.concat %abs0, %load1 dim 1{{$}}
// LOSSY-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// An exact round trip of equal width needs no allow-lossy.
ascir.graph @exact_equal_width(%data0: bool, %data1: bool) axes [z0 = 2, z1 = 6, z2 = 4] {
  %load0 = ascir.load %data0 : [2, 3, 4]
  %load1 = ascir.load %data1 : [2, 3, 4]
  %cast_input0 = ascir.cast %load0 to u8
  %cast_input1 = ascir.cast %load1 to u8
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 1
  %cast_out0 = ascir.cast %concat0 to bool
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @exact_equal_width(
// TRANSPOSE-NEXT: %load0 = ascir.load
// TRANSPOSE-NEXT: %load1 = ascir.load
// TRANSPOSE-NEXT: %cast_input0 = ascir.cast %load0 to u8{{$}}
// TRANSPOSE-NEXT: %cast_input1 = ascir.cast %load1 to u8{{$}}
// TRANSPOSE-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 1{{$}}
// TRANSPOSE-NEXT: %cast_out0 = ascir.cast %concat0 to bool{{$}}
// GATHER-NEXT: %load0 = ascir.load
// GATHER-NEXT: %load1 = ascir.load
// GATHER-NEXT: %concat0 = ascir.concat %load0, %load1 dim 1{{$}}
// GATHER-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// The discontinuity guard holds for it too.
ascir.graph @exact_but_scattered(%data0: bool, %data1: bool) axes [z0 = 2, z1 = 6, z2 = 4] {
  %load0 = ascir.load %data0 : [2, 3, 4]
  %load1 = ascir.load %data1 strides [96, 32, 2] : [2, 3, 4]
  %cast_input0 = ascir.cast %load0 to u8
  %cast_input1 = ascir.cast %load1 to u8
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 1
  %cast_out0 = ascir.cast %concat0 to bool
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @exact_but_scattered(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %cast_input0 = ascir.cast %load0 to u8{{$}}
// CHECK-NEXT: %cast_input1 = ascir.cast %load1 to u8{{$}}
// CHECK-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 1{{$}}
// CHECK-NEXT: %cast_out0 = ascir.cast %concat0 to bool{{$}}

// -----

// Odd rows of equal length, up to 128 bytes, are gathered and need no alignment.
ascir.graph @gathered(%data0: f32, %data1: f32) axes [z0 = s0, z1 = 62] {
  %load0 = ascir.load %data0 : [s0, 31]
  %load1 = ascir.load %data1 : [s0, 31]
  %concat0 = ascir.concat %load0, %load1 dim 1
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @gathered(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %load0_cast_optimization_pass = ascir.cast %load0 to f16{{$}}
// CHECK-NEXT: %load1_cast_optimization_pass = ascir.cast %load1 to f16{{$}}
// CHECK-NEXT: %concat0 = ascir.concat %load0_cast_optimization_pass, %load1_cast_optimization_pass dim 1{{$}}
// CHECK-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// Longer ones are not.
ascir.graph @too_long_to_gather(%data0: f32, %data1: f32) axes [z0 = s0, z1 = 66] {
  %load0 = ascir.load %data0 : [s0, 33]
  %load1 = ascir.load %data1 : [s0, 33]
  %concat0 = ascir.concat %load0, %load1 dim 1
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @too_long_to_gather(
// GATHER-NEXT: %load0 = ascir.load
// GATHER-NEXT: %load1 = ascir.load
// GATHER-NEXT: %concat0 = ascir.concat %load0, %load1 dim 1{{$}}
// GATHER-NEXT: %cast_out0 = ascir.cast %concat0 to f16{{$}}

// -----

// Symbolic rows may be.
ascir.graph @symbolic_columns(%data0: f32, %data1: f32) axes [z0 = s0, z1 = s1 + 3] {
  %load0 = ascir.load %data0 : [s0, s1]
  %load1 = ascir.load %data1 : [s0, 3]
  %concat0 = ascir.concat %load0, %load1 dim 1
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @symbolic_columns(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %load0_cast_optimization_pass = ascir.cast %load0 to f16{{$}}
// CHECK-NEXT: %load1_cast_optimization_pass = ascir.cast %load1 to f16{{$}}
// CHECK-NEXT: %concat0 = ascir.concat %load0_cast_optimization_pass, %load1_cast_optimization_pass dim 1{{$}}
// CHECK-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// Rows that are plainly even risk nothing.
ascir.graph @symbolic_even_columns(%data0: f32, %data1: f32) axes [z0 = s0, z1 = 4 * s1 + 2] {
  %load0 = ascir.load %data0 : [s0, 2 * s1]
  %load1 = ascir.load %data1 : [s0, 2 * s1 + 2]
  %concat0 = ascir.concat %load0, %load1 dim 1
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @symbolic_even_columns(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %load0_cast_optimization_pass = ascir.cast %load0 to f16{{$}}
// CHECK-NEXT: %load1_cast_optimization_pass = ascir.cast %load1 to f16{{$}}
// CHECK-NEXT: %concat0 = ascir.concat %load0_cast_optimization_pass, %load1_cast_optimization_pass dim 1{{$}}
// CHECK-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// Beside a computed operand each load, and each repeat, costs a copy. Three may be made.
ascir.graph @three_copies(%data0: f32) axes [z0 = s0, z1 = 12] {
  %load0 = ascir.load %data0 : [s0, 3]
  %abs0 = ascir.abs %load0
  %concat0 = ascir.concat %abs0, %abs0, %load0, %load0 dim 1
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @three_copies(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %abs0 = ascir.abs %load0{{$}}
// CHECK-NEXT: %abs0_cast_optimization_pass = ascir.cast %abs0 to f16{{$}}
// CHECK-NEXT: %load0_cast_optimization_pass = ascir.cast %load0 to f16{{$}}

// -----

// Four may not.
ascir.graph @four_copies(%data0: f32) axes [z0 = s0, z1 = 15] {
  %load0 = ascir.load %data0 : [s0, 3]
  %abs0 = ascir.abs %load0
  %concat0 = ascir.concat %abs0, %abs0, %abs0, %load0, %load0 dim 1
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @four_copies(
// GATHER-NEXT: %load0 = ascir.load
// GATHER-NEXT: %abs0 = ascir.abs %load0{{$}}
// GATHER-NEXT: %concat0 = ascir.concat %abs0, %abs0, %abs0, %load0, %load0 dim 1{{$}}
// GATHER-NEXT: %cast_out0 = ascir.cast %concat0 to f16{{$}}

// -----

// A reverse cast stays for its other users.
ascir.graph @reverse_with_other_user(%data0: f16) axes [z0 = 8] {
  %load0 = ascir.load %data0 : [4]
  %cast_input0 = ascir.cast %load0 to f32
  %mul0 = ascir.mul %cast_input0, %cast_input0
  %concat0 = ascir.concat %cast_input0, %cast_input0 dim 0
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  %store1 = ascir.store %mul0
  ascir.output %store0, %store1
}
// CHECK-LABEL: @reverse_with_other_user(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %cast_input0 = ascir.cast %load0 to f32{{$}}
// CHECK-NEXT: %mul0 = ascir.mul %cast_input0, %cast_input0{{$}}
// CHECK-NEXT: %concat0 = ascir.concat %load0, %load0 dim 0{{$}}
// CHECK-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// Each result of a split gets a cast of its own shape.
ascir.graph @split_results(%data0: f32) axes [z0 = 8] {
  %load0 = ascir.load %data0 : [8]
  %left, %right = ascir.split %load0 dim 0 : [2], [6]
  %concat0 = ascir.concat %right, %left dim 0
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @split_results(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %left, %right = ascir.split %load0 dim 0 : [2], [6]{{$}}
// CHECK-NEXT: %left_cast_optimization_pass = ascir.cast %right to f16{{$}}
// CHECK-NEXT: %left_cast_optimization_pass1 = ascir.cast %left to f16{{$}}
// CHECK-NEXT: %concat0 = ascir.concat %left_cast_optimization_pass, %left_cast_optimization_pass1 dim 0{{$}}

// -----

// The moved casts round and saturate as the old one did.
ascir.graph @modes(%data0: f32, %data1: f32) axes [z0 = 8] {
  %load0 = ascir.load %data0 : [4]
  %load1 = ascir.load %data1 : [4]
  %concat0 = ascir.concat %load0, %load1 dim 0
  %cast_out0 = ascir.cast %concat0 to f16 mode floor saturate
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @modes(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %load0_cast_optimization_pass = ascir.cast %load0 to f16 mode floor saturate{{$}}
// CHECK-NEXT: %load1_cast_optimization_pass = ascir.cast %load1 to f16 mode floor saturate{{$}}

// -----

// Saturation makes inf 65504, so this way back from f32 is no copy.
ascir.graph @saturating_way_back(%data0: f16) axes [z0 = 4] {
  %load0 = ascir.load %data0 : [4]
  %cast_input0 = ascir.cast %load0 to f32
  %concat0 = ascir.concat %cast_input0 dim 0
  %cast_out0 = ascir.cast %concat0 to f16 saturate
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @saturating_way_back(
// TRANSPOSE-NEXT: %load0 = ascir.load
// TRANSPOSE-NEXT: %cast_input0 = ascir.cast %load0 to f32{{$}}
// TRANSPOSE-NEXT: %cast_input0_cast_optimization_pass = ascir.cast %cast_input0 to f16 saturate{{$}}
// GATHER-NEXT: %load0 = ascir.load
// GATHER-NEXT: %cast_input0 = ascir.cast %load0 to f32{{$}}
// GATHER-NEXT: %cast_input0_cast_optimization_pass = ascir.cast %cast_input0 to f16 saturate{{$}}

// -----

// f32 through bf16 loses values.
ascir.graph @f32_through_bf16(%data0: f32, %data1: f32) axes [z0 = 8] {
  %load0 = ascir.load %data0 : [4]
  %load1 = ascir.load %data1 : [4]
  %cast_input0 = ascir.cast %load0 to bf16
  %cast_input1 = ascir.cast %load1 to bf16
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0
  %cast_out0 = ascir.cast %concat0 to f32
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @f32_through_bf16(
// TRANSPOSE-NEXT: %load0 = ascir.load
// TRANSPOSE-NEXT: %load1 = ascir.load
// TRANSPOSE-NEXT: %cast_input0 = ascir.cast %load0 to bf16{{$}}
// TRANSPOSE-NEXT: %cast_input1 = ascir.cast %load1 to bf16{{$}}
// TRANSPOSE-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0{{$}}
// TRANSPOSE-NEXT: %cast_out0 = ascir.cast %concat0 to f32{{$}}
// GATHER-NEXT: %load0 = ascir.load
// GATHER-NEXT: %load1 = ascir.load
// GATHER-NEXT: %cast_input0 = ascir.cast %load0 to bf16{{$}}
// GATHER-NEXT: %cast_input1 = ascir.cast %load1 to bf16{{$}}
// GATHER-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0{{$}}
// GATHER-NEXT: %cast_out0 = ascir.cast %concat0 to f32{{$}}
// LOSSY-NEXT: %load0 = ascir.load
// LOSSY-NEXT: %load1 = ascir.load
// LOSSY-NEXT: %concat0 = ascir.concat %load0, %load1 dim 0{{$}}
// LOSSY-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// i64 through i32 loses values.
ascir.graph @i64_through_i32(%data0: i64, %data1: i64) axes [z0 = 8] {
  %load0 = ascir.load %data0 : [4]
  %load1 = ascir.load %data1 : [4]
  %cast_input0 = ascir.cast %load0 to i32
  %cast_input1 = ascir.cast %load1 to i32
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0
  %cast_out0 = ascir.cast %concat0 to i64
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @i64_through_i32(
// TRANSPOSE-NEXT: %load0 = ascir.load
// TRANSPOSE-NEXT: %load1 = ascir.load
// TRANSPOSE-NEXT: %cast_input0 = ascir.cast %load0 to i32{{$}}
// TRANSPOSE-NEXT: %cast_input1 = ascir.cast %load1 to i32{{$}}
// TRANSPOSE-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0{{$}}
// TRANSPOSE-NEXT: %cast_out0 = ascir.cast %concat0 to i64{{$}}
// GATHER-NEXT: %load0 = ascir.load
// GATHER-NEXT: %load1 = ascir.load
// GATHER-NEXT: %cast_input0 = ascir.cast %load0 to i32{{$}}
// GATHER-NEXT: %cast_input1 = ascir.cast %load1 to i32{{$}}
// GATHER-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0{{$}}
// GATHER-NEXT: %cast_out0 = ascir.cast %concat0 to i64{{$}}
// LOSSY-NEXT: %load0 = ascir.load
// LOSSY-NEXT: %load1 = ascir.load
// LOSSY-NEXT: %concat0 = ascir.concat %load0, %load1 dim 0{{$}}
// LOSSY-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// f16 through bf16 loses values.
ascir.graph @f16_through_bf16(%data0: f16, %data1: f16) axes [z0 = 8] {
  %load0 = ascir.load %data0 : [4]
  %load1 = ascir.load %data1 : [4]
  %cast_input0 = ascir.cast %load0 to bf16
  %cast_input1 = ascir.cast %load1 to bf16
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @f16_through_bf16(
// TRANSPOSE-NEXT: %load0 = ascir.load
// TRANSPOSE-NEXT: %load1 = ascir.load
// TRANSPOSE-NEXT: %cast_input0 = ascir.cast %load0 to bf16{{$}}
// TRANSPOSE-NEXT: %cast_input1 = ascir.cast %load1 to bf16{{$}}
// TRANSPOSE-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0{{$}}
// TRANSPOSE-NEXT: %cast_out0 = ascir.cast %concat0 to f16{{$}}
// GATHER-NEXT: %load0 = ascir.load
// GATHER-NEXT: %load1 = ascir.load
// GATHER-NEXT: %cast_input0 = ascir.cast %load0 to bf16{{$}}
// GATHER-NEXT: %cast_input1 = ascir.cast %load1 to bf16{{$}}
// GATHER-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0{{$}}
// GATHER-NEXT: %cast_out0 = ascir.cast %concat0 to f16{{$}}
// LOSSY-NEXT: %load0 = ascir.load
// LOSSY-NEXT: %load1 = ascir.load
// LOSSY-NEXT: %concat0 = ascir.concat %load0, %load1 dim 0{{$}}
// LOSSY-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// i32 through f32 loses values.
ascir.graph @i32_through_f32(%data0: i32, %data1: i32) axes [z0 = 8] {
  %load0 = ascir.load %data0 : [4]
  %load1 = ascir.load %data1 : [4]
  %cast_input0 = ascir.cast %load0 to f32
  %cast_input1 = ascir.cast %load1 to f32
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0
  %cast_out0 = ascir.cast %concat0 to i32
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @i32_through_f32(
// TRANSPOSE-NEXT: %load0 = ascir.load
// TRANSPOSE-NEXT: %load1 = ascir.load
// TRANSPOSE-NEXT: %cast_input0 = ascir.cast %load0 to f32{{$}}
// TRANSPOSE-NEXT: %cast_input1 = ascir.cast %load1 to f32{{$}}
// TRANSPOSE-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0{{$}}
// TRANSPOSE-NEXT: %cast_out0 = ascir.cast %concat0 to i32{{$}}
// GATHER-NEXT: %load0 = ascir.load
// GATHER-NEXT: %load1 = ascir.load
// GATHER-NEXT: %cast_input0 = ascir.cast %load0 to f32{{$}}
// GATHER-NEXT: %cast_input1 = ascir.cast %load1 to f32{{$}}
// GATHER-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0{{$}}
// GATHER-NEXT: %cast_out0 = ascir.cast %concat0 to i32{{$}}
// LOSSY-NEXT: %load0 = ascir.load
// LOSSY-NEXT: %load1 = ascir.load
// LOSSY-NEXT: %concat0 = ascir.concat %load0, %load1 dim 0{{$}}
// LOSSY-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// f32 through i32 loses values.
ascir.graph @f32_through_i32(%data0: f32, %data1: f32) axes [z0 = 8] {
  %load0 = ascir.load %data0 : [4]
  %load1 = ascir.load %data1 : [4]
  %cast_input0 = ascir.cast %load0 to i32
  %cast_input1 = ascir.cast %load1 to i32
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0
  %cast_out0 = ascir.cast %concat0 to f32
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @f32_through_i32(
// TRANSPOSE-NEXT: %load0 = ascir.load
// TRANSPOSE-NEXT: %load1 = ascir.load
// TRANSPOSE-NEXT: %cast_input0 = ascir.cast %load0 to i32{{$}}
// TRANSPOSE-NEXT: %cast_input1 = ascir.cast %load1 to i32{{$}}
// TRANSPOSE-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0{{$}}
// TRANSPOSE-NEXT: %cast_out0 = ascir.cast %concat0 to f32{{$}}
// GATHER-NEXT: %load0 = ascir.load
// GATHER-NEXT: %load1 = ascir.load
// GATHER-NEXT: %cast_input0 = ascir.cast %load0 to i32{{$}}
// GATHER-NEXT: %cast_input1 = ascir.cast %load1 to i32{{$}}
// GATHER-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0{{$}}
// GATHER-NEXT: %cast_out0 = ascir.cast %concat0 to f32{{$}}
// LOSSY-NEXT: %load0 = ascir.load
// LOSSY-NEXT: %load1 = ascir.load
// LOSSY-NEXT: %concat0 = ascir.concat %load0, %load1 dim 0{{$}}
// LOSSY-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// f16 through i32 loses its fraction. The concat narrows, and both casts stay.
ascir.graph @f16_through_i32(%data0: f16, %data1: f16) axes [z0 = 8] {
  %load0 = ascir.load %data0 : [4]
  %load1 = ascir.load %data1 : [4]
  %cast_input0 = ascir.cast %load0 to i32
  %cast_input1 = ascir.cast %load1 to i32
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @f16_through_i32(
// TRANSPOSE-NEXT: %load0 = ascir.load
// TRANSPOSE-NEXT: %load1 = ascir.load
// TRANSPOSE-NEXT: %cast_input0 = ascir.cast %load0 to i32{{$}}
// TRANSPOSE-NEXT: %cast_input1 = ascir.cast %load1 to i32{{$}}
// TRANSPOSE-NEXT: %cast_input0_cast_optimization_pass = ascir.cast %cast_input0 to f16{{$}}
// TRANSPOSE-NEXT: %cast_input1_cast_optimization_pass = ascir.cast %cast_input1 to f16{{$}}
// GATHER-NEXT: %load0 = ascir.load
// GATHER-NEXT: %load1 = ascir.load
// GATHER-NEXT: %cast_input0 = ascir.cast %load0 to i32{{$}}
// GATHER-NEXT: %cast_input1 = ascir.cast %load1 to i32{{$}}
// GATHER-NEXT: %cast_input0_cast_optimization_pass = ascir.cast %cast_input0 to f16{{$}}
// GATHER-NEXT: %cast_input1_cast_optimization_pass = ascir.cast %cast_input1 to f16{{$}}
// LOSSY-NEXT: %load0 = ascir.load
// LOSSY-NEXT: %load1 = ascir.load
// LOSSY-NEXT: %concat0 = ascir.concat %load0, %load1 dim 0{{$}}
// LOSSY-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// f32 through i64 loses its fraction. The concat narrows, and both casts stay.
ascir.graph @f32_through_i64(%data0: f32, %data1: f32) axes [z0 = 8] {
  %load0 = ascir.load %data0 : [4]
  %load1 = ascir.load %data1 : [4]
  %cast_input0 = ascir.cast %load0 to i64
  %cast_input1 = ascir.cast %load1 to i64
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0
  %cast_out0 = ascir.cast %concat0 to f32
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @f32_through_i64(
// TRANSPOSE-NEXT: %load0 = ascir.load
// TRANSPOSE-NEXT: %load1 = ascir.load
// TRANSPOSE-NEXT: %cast_input0 = ascir.cast %load0 to i64{{$}}
// TRANSPOSE-NEXT: %cast_input1 = ascir.cast %load1 to i64{{$}}
// TRANSPOSE-NEXT: %cast_input0_cast_optimization_pass = ascir.cast %cast_input0 to f32{{$}}
// TRANSPOSE-NEXT: %cast_input1_cast_optimization_pass = ascir.cast %cast_input1 to f32{{$}}
// GATHER-NEXT: %load0 = ascir.load
// GATHER-NEXT: %load1 = ascir.load
// GATHER-NEXT: %cast_input0 = ascir.cast %load0 to i64{{$}}
// GATHER-NEXT: %cast_input1 = ascir.cast %load1 to i64{{$}}
// GATHER-NEXT: %cast_input0_cast_optimization_pass = ascir.cast %cast_input0 to f32{{$}}
// GATHER-NEXT: %cast_input1_cast_optimization_pass = ascir.cast %cast_input1 to f32{{$}}
// LOSSY-NEXT: %load0 = ascir.load
// LOSSY-NEXT: %load1 = ascir.load
// LOSSY-NEXT: %concat0 = ascir.concat %load0, %load1 dim 0{{$}}
// LOSSY-NEXT: %store0 = ascir.store %concat0{{$}}
