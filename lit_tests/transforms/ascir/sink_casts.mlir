// RUN: ascend-opt %s --split-input-file -p 'ascir-sink-casts{concat-alg=transpose}' | filecheck %s --check-prefixes=CHECK,TRANSPOSE
// RUN: ascend-opt %s --split-input-file -p 'ascir-sink-casts{concat-alg=gather}' | filecheck %s --check-prefixes=CHECK,GATHER
// RUN: ascend-opt %s --split-input-file -p 'ascir-sink-casts{concat-alg=gather allow-lossy=true}' | filecheck %s --check-prefixes=CHECK,LOSSY

// The cases of autofuse's TestCastOptimizationPass.

// NoConcatInGraph_NoChange
ascir.graph @no_concat(%data0: f32) axes [z0 = 128] {
  %load0 = ascir.load %data0 : [128]
  %abs0 = ascir.abs %load0
  %store0 = ascir.store %abs0
  ascir.output %store0
}
// CHECK-LABEL: @no_concat(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %abs0 = ascir.abs %load0{{$}}
// CHECK-NEXT: %store0 = ascir.store %abs0{{$}}

// -----

// ConcatWithoutCastOutput_NoOptimize
ascir.graph @no_cast(%data0: f32, %data1: f32) axes [z0 = 128] {
  %load0 = ascir.load %data0 : [128]
  %load1 = ascir.load %data1 : [128]
  %concat0 = ascir.concat %load0, %load1 dim 0
  %store0 = ascir.store %concat0
  ascir.output %store0
}
// CHECK-LABEL: @no_cast(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %concat0 = ascir.concat %load0, %load1 dim 0{{$}}
// CHECK-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// ConcatWithMultipleOutputs_NoOptimize
ascir.graph @two_users(%data0: f32) axes [z0 = 128] {
  %load0 = ascir.load %data0 : [128]
  %concat0 = ascir.concat %load0 dim 0
  %cast0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast0
  %abs0 = ascir.abs %concat0
  %store1 = ascir.store %abs0
  ascir.output %store0, %store1
}
// CHECK-LABEL: @two_users(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %concat0 = ascir.concat %load0 dim 0{{$}}
// CHECK-NEXT: %cast0 = ascir.cast %concat0 to f16{{$}}
// CHECK-NEXT: %store0 = ascir.store %cast0{{$}}
// CHECK-NEXT: %abs0 = ascir.abs %concat0{{$}}

// -----

// ConcatWithNonCastOutput_NoOptimize
ascir.graph @other_user(%data0: f32) axes [z0 = 128] {
  %load0 = ascir.load %data0 : [128]
  %concat0 = ascir.concat %load0 dim 0
  %abs0 = ascir.abs %concat0
  %store0 = ascir.store %abs0
  ascir.output %store0
}
// CHECK-LABEL: @other_user(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %concat0 = ascir.concat %load0 dim 0{{$}}
// CHECK-NEXT: %abs0 = ascir.abs %concat0{{$}}
// CHECK-NEXT: %store0 = ascir.store %abs0{{$}}

// -----

// Downcast_PullUpCastBeforeInputs
ascir.graph @pull_up(%data0: f32, %data1: f32) axes [z0 = 128, z1 = 64] {
  %load0 = ascir.load %data0 : [128, 64]
  %load1 = ascir.load %data1 : [128, 64]
  %concat0 = ascir.concat %load0, %load1 dim 0
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @pull_up(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %load0_cast_optimization_pass = ascir.cast %load0 to f16{{$}}
// CHECK-NEXT: %load1_cast_optimization_pass = ascir.cast %load1 to f16{{$}}
// CHECK-NEXT: %concat0 = ascir.concat %load0_cast_optimization_pass, %load1_cast_optimization_pass dim 0{{$}}
// CHECK-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// Downcast_ReverseInputCastRemoved
ascir.graph @one_reverse(%data0: f16, %data1: f32) axes [z0 = 128, z1 = 64] {
  %load0 = ascir.load %data0 : [128, 64]
  %load1 = ascir.load %data1 : [128, 64]
  %cast_input0 = ascir.cast %load0 to f32
  %concat0 = ascir.concat %cast_input0, %load1 dim 0
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @one_reverse(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %load1_cast_optimization_pass = ascir.cast %load1 to f16{{$}}
// CHECK-NEXT: %concat0 = ascir.concat %load0, %load1_cast_optimization_pass dim 0{{$}}
// CHECK-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// Downcast_AllReverseInputCastsEliminated
ascir.graph @all_reverse(%data0: f16, %data1: f16) axes [z0 = 128, z1 = 64] {
  %load0 = ascir.load %data0 : [128, 64]
  %load1 = ascir.load %data1 : [128, 64]
  %cast_input0 = ascir.cast %load0 to f32
  %cast_input1 = ascir.cast %load1 to f32
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @all_reverse(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %concat0 = ascir.concat %load0, %load1 dim 0{{$}}
// CHECK-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// Upcast_NoReverseInputCast_NotOptimized
ascir.graph @widens(%data0: f16, %data1: f16) axes [z0 = 128] {
  %load0 = ascir.load %data0 : [128]
  %load1 = ascir.load %data1 : [128]
  %concat0 = ascir.concat %load0, %load1 dim 0
  %cast_out0 = ascir.cast %concat0 to f32
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @widens(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %concat0 = ascir.concat %load0, %load1 dim 0{{$}}
// CHECK-NEXT: %cast_out0 = ascir.cast %concat0 to f32{{$}}

// -----

// Upcast_TransposeAlg_NoOptimize
ascir.graph @widens_back_transpose(%data0: f32, %data1: f32) axes [z0 = 128, z1 = 64] {
  %load0 = ascir.load %data0 : [128, 64]
  %load1 = ascir.load %data1 : [128, 64]
  %cast_input0 = ascir.cast %load0 to f16
  %cast_input1 = ascir.cast %load1 to f16
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0
  %cast_out0 = ascir.cast %concat0 to f32
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @widens_back_transpose(
// TRANSPOSE-NEXT: %load0 = ascir.load
// TRANSPOSE-NEXT: %load1 = ascir.load
// TRANSPOSE-NEXT: %cast_input0 = ascir.cast %load0 to f16{{$}}
// TRANSPOSE-NEXT: %cast_input1 = ascir.cast %load1 to f16{{$}}
// TRANSPOSE-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0{{$}}
// TRANSPOSE-NEXT: %cast_out0 = ascir.cast %concat0 to f32{{$}}

// -----

// Upcast_GatherAlg_AllReverseCastsEliminated
// Upstream's result drops the rounding to f16, so it needs allow-lossy.
ascir.graph @widens_back_gather(%data0: f32, %data1: f32) axes [z0 = 128, z1 = 64] {
  %load0 = ascir.load %data0 : [128, 64]
  %load1 = ascir.load %data1 : [128, 64]
  %cast_input0 = ascir.cast %load0 to f16
  %cast_input1 = ascir.cast %load1 to f16
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0
  %cast_out0 = ascir.cast %concat0 to f32
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @widens_back_gather(
// GATHER-NEXT: %load0 = ascir.load
// GATHER-NEXT: %load1 = ascir.load
// GATHER-NEXT: %cast_input0 = ascir.cast %load0 to f16{{$}}
// GATHER-NEXT: %cast_input1 = ascir.cast %load1 to f16{{$}}
// GATHER-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 0{{$}}
// GATHER-NEXT: %cast_out0 = ascir.cast %concat0 to f32{{$}}
// LOSSY-NEXT: %load0 = ascir.load
// LOSSY-NEXT: %load1 = ascir.load
// LOSSY-NEXT: %concat0 = ascir.concat %load0, %load1 dim 0{{$}}
// LOSSY-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// MixedReverseAndNonReverseInputCast
ascir.graph @mixed(%data0: f16, %data1: f16, %data2: f32) axes [z0 = 128, z1 = 64] {
  %load0 = ascir.load %data0 : [128, 64]
  %load1 = ascir.load %data1 : [128, 64]
  %load2 = ascir.load %data2 : [128, 64]
  %cast_input0 = ascir.cast %load0 to f32
  %cast_input1 = ascir.cast %load1 to f32
  %concat0 = ascir.concat %cast_input0, %cast_input1, %load2 dim 0
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @mixed(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %load2 = ascir.load
// CHECK-NEXT: %load2_cast_optimization_pass = ascir.cast %load2 to f16{{$}}
// CHECK-NEXT: %concat0 = ascir.concat %load0, %load1, %load2_cast_optimization_pass dim 0{{$}}
// CHECK-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// Downcast_TransposeAlg_IgnoreAlignment_Optimize
ascir.graph @odd_columns_transpose(%data0: f32, %data1: f32) axes [z0 = s0, z1 = 8] {
  %load0 = ascir.load %data0 : [s0, 3]
  %load1 = ascir.load %data1 : [s0, 5]
  %concat0 = ascir.concat %load0, %load1 dim 1
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @odd_columns_transpose(
// TRANSPOSE-NEXT: %load0 = ascir.load
// TRANSPOSE-NEXT: %load1 = ascir.load
// TRANSPOSE-NEXT: %load0_cast_optimization_pass = ascir.cast %load0 to f16{{$}}
// TRANSPOSE-NEXT: %load1_cast_optimization_pass = ascir.cast %load1 to f16{{$}}
// TRANSPOSE-NEXT: %concat0 = ascir.concat %load0_cast_optimization_pass, %load1_cast_optimization_pass dim 1{{$}}
// TRANSPOSE-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// Downcast_GatherAlg_AlignmentDegradation_NoOptimize
ascir.graph @odd_columns_gather(%data0: f32, %data1: f32) axes [z0 = s0, z1 = 8] {
  %load0 = ascir.load %data0 : [s0, 3]
  %load1 = ascir.load %data1 : [s0, 5]
  %concat0 = ascir.concat %load0, %load1 dim 1
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @odd_columns_gather(
// GATHER-NEXT: %load0 = ascir.load
// GATHER-NEXT: %load1 = ascir.load
// GATHER-NEXT: %concat0 = ascir.concat %load0, %load1 dim 1{{$}}
// GATHER-NEXT: %cast_out0 = ascir.cast %concat0 to f16{{$}}
// LOSSY-NEXT: %load0 = ascir.load
// LOSSY-NEXT: %load1 = ascir.load
// LOSSY-NEXT: %concat0 = ascir.concat %load0, %load1 dim 1{{$}}
// LOSSY-NEXT: %cast_out0 = ascir.cast %concat0 to f16{{$}}

// -----

// Downcast_GatherAlg_NoAlignmentDegradation_Optimize
ascir.graph @even_columns(%data0: f32, %data1: f32) axes [z0 = s0, z1 = 12] {
  %load0 = ascir.load %data0 : [s0, 4]
  %load1 = ascir.load %data1 : [s0, 8]
  %concat0 = ascir.concat %load0, %load1 dim 1
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @even_columns(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %load0_cast_optimization_pass = ascir.cast %load0 to f16{{$}}
// CHECK-NEXT: %load1_cast_optimization_pass = ascir.cast %load1 to f16{{$}}
// CHECK-NEXT: %concat0 = ascir.concat %load0_cast_optimization_pass, %load1_cast_optimization_pass dim 1{{$}}
// CHECK-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// Downcast_SharedNonCastInput_OnlyOneCastInserted
ascir.graph @shared_operand(%data0: f32) axes [z0 = 128, z1 = 64] {
  %load0 = ascir.load %data0 : [128, 64]
  %relu0 = ascir.relu %load0
  %concat0 = ascir.concat %relu0, %relu0 dim 0
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @shared_operand(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %relu0 = ascir.relu %load0{{$}}
// CHECK-NEXT: %relu0_cast_optimization_pass = ascir.cast %relu0 to f16{{$}}
// CHECK-NEXT: %concat0 = ascir.concat %relu0_cast_optimization_pass, %relu0_cast_optimization_pass dim 0{{$}}
// CHECK-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// Downcast_GatherAlg_MultipleDiscontinuitiesViaMultiInputNode_Optimize
// With 4 columns in both loads; as upstream has it, it is in sink_casts_invalid.mlir.
ascir.graph @strided_sum(%data0: f32, %data1: f32) axes [z0 = s0, z1 = 12] {
  %load0 = ascir.load %data0 strides [16 * s0, 16] : [s0, 4]
  %load1 = ascir.load %data1 : [s0, 4]
  %add0 = ascir.add %load0, %load1
  %concat0 = ascir.concat %add0 dim 1
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @strided_sum(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %add0 = ascir.add %load0, %load1{{$}}
// CHECK-NEXT: %add0_cast_optimization_pass = ascir.cast %add0 to f16{{$}}
// CHECK-NEXT: %concat0 = ascir.concat %add0_cast_optimization_pass dim 1{{$}}
// CHECK-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// Downcast_GatherAlg_NoDiscontinuity_Optimize
// With 4 columns in both loads; as upstream has it, it is in sink_casts_invalid.mlir.
ascir.graph @dense_sum(%data0: f32, %data1: f32) axes [z0 = s0, z1 = 12] {
  %load0 = ascir.load %data0 : [s0, 4]
  %load1 = ascir.load %data1 : [s0, 4]
  %add0 = ascir.add %load0, %load1
  %concat0 = ascir.concat %add0 dim 1
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @dense_sum(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %add0 = ascir.add %load0, %load1{{$}}
// CHECK-NEXT: %add0_cast_optimization_pass = ascir.cast %add0 to f16{{$}}
// CHECK-NEXT: %concat0 = ascir.concat %add0_cast_optimization_pass dim 1{{$}}
// CHECK-NEXT: %store0 = ascir.store %concat0{{$}}

// -----

// Upcast_GatherAlg_MultipleDiscontinuitiesViaMultiInputNode_NoOptimize
// Despite its name it narrows, and it is the alignment that keeps the casts.
ascir.graph @strided_odd_columns(%data0: f16, %data1: f16) axes [z0 = s0, z1 = 8] {
  %load0 = ascir.load %data0 strides [12 * s0, 12] : [s0, 3]
  %load1 = ascir.load %data1 : [s0, 5]
  %cast_input0 = ascir.cast %load0 to f32
  %cast_input1 = ascir.cast %load1 to f32
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 1
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @strided_odd_columns(
// GATHER-NEXT: %load0 = ascir.load
// GATHER-NEXT: %load1 = ascir.load
// GATHER-NEXT: %cast_input0 = ascir.cast %load0 to f32{{$}}
// GATHER-NEXT: %cast_input1 = ascir.cast %load1 to f32{{$}}
// GATHER-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 1{{$}}
// GATHER-NEXT: %cast_out0 = ascir.cast %concat0 to f16{{$}}
// LOSSY-NEXT: %load0 = ascir.load
// LOSSY-NEXT: %load1 = ascir.load
// LOSSY-NEXT: %cast_input0 = ascir.cast %load0 to f32{{$}}
// LOSSY-NEXT: %cast_input1 = ascir.cast %load1 to f32{{$}}
// LOSSY-NEXT: %concat0 = ascir.concat %cast_input0, %cast_input1 dim 1{{$}}
// LOSSY-NEXT: %cast_out0 = ascir.cast %concat0 to f16{{$}}

// -----

// Upcast_GatherAlg_NoDiscontinuity_AllReverseCastsEliminated
ascir.graph @dense_even_columns(%data0: f16, %data1: f16) axes [z0 = s0, z1 = 12] {
  %load0 = ascir.load %data0 : [s0, 4]
  %load1 = ascir.load %data1 : [s0, 8]
  %cast_input0 = ascir.cast %load0 to f32
  %cast_input1 = ascir.cast %load1 to f32
  %concat0 = ascir.concat %cast_input0, %cast_input1 dim 1
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}
// CHECK-LABEL: @dense_even_columns(
// CHECK-NEXT: %load0 = ascir.load
// CHECK-NEXT: %load1 = ascir.load
// CHECK-NEXT: %concat0 = ascir.concat %load0, %load1 dim 1{{$}}
// CHECK-NEXT: %store0 = ascir.store %concat0{{$}}
