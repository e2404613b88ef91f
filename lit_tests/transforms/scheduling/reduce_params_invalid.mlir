// RUN: ascend-opt %s --split-input-file --verify-diagnostics -p ascir-reduce-params

// ValidateReduceNodeParamsRejectsMismatchedSemanticExpr
ascir.graph @size(%x: f16) {
  %load = ascir.load %x : [8, 2]
  // expected-error @+1 {{has the merge size 8, which is not the product of [4]}}
  %max = ascir.max %load dims [1] params <AR, merge copy, size 8 of [4], times 2 of [2]>
  ascir.output
}

// -----

ascir.graph @times(%x: f16) {
  %load = ascir.load %x : [8, s0]
  // expected-error @+1 {{has the merge times s0 + 1, which is not the product of [s0]}}
  %max = ascir.max %load dims [1] params <AR, merge copy, size 8 of [8], times s0 + 1 of [s0]>
  ascir.output
}

// -----

// EnrichReduceParamsRejectsMissingVectorizedStrides
ascir.graph @no_strides(%x: f16) axes [z0 = s0, z1 = s1] {
  %load = ascir.load %x schedule [z0, z1 |] vector [z0, z1] : [s0, s1]
  // expected-error @+1 {{(max) has no vectorised strides on its operand}}
  %max = ascir.max %load dims [1] schedule [z0, z1 |] vector [z0, z1]
  ascir.output
}

// -----

ascir.graph @hint(%x: f16) {
  %load = ascir.load %x : [s0, s1]
  // expected-error @+1 {{(max) has no vectorised axes on its operand; schedule it first}}
  %max = ascir.max %load dims [1]
  ascir.output
}

// -----

ascir.graph @foreign_axis(%x: f16) axes [z0 = s0, z1 = s1] {
  %load = ascir.load %x schedule [z0 | z1] vector [z1: 1] : [s0]
  // expected-error @+1 {{vectorises z1, which is not among the axes of its tensor}}
  %max = ascir.max %load dims [0] schedule [z0 | z1] vector [z1: 0]
  ascir.output
}

// -----

ascir.graph @foreign_loop(%x: f16) axes [z0 = s0, z1 = s1] {
  %load = ascir.load %x schedule [z0] vector [z0: 1] : [s0]
  // expected-error @+1 {{has the loop axis z1, which is not in its schedule}}
  %max = ascir.max %load dims [0] schedule [z0] at z1 vector [z0: 0]
  ascir.output
}

// -----

// BuildReduceSpecificParamsRejectsInvalidInput. The IR has no dtype of width 0.
// expected-error @+1 {{unknown dtype 'undefined'}}
ascir.graph @no_width(%x: undefined) {
  ascir.output
}
