// RUN: ascend-opt %s --split-input-file -p ascir-reduce-params 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix=REPORT < %t

// Upstream's fixtures are for the analysis alone: most both loop over an axis and vectorise it.

// EnrichGraphRegistersSkippedForUnsupportedApi
// REPORT: @skipped: reduce parameters: built nothing; skipped Load, Add, Output
// CHECK-LABEL: @skipped(
// CHECK-NOT: params
ascir.graph @skipped(%x: f16) {
  %load = ascir.load %x : [s0]
  %add = ascir.add %load, %load
  ascir.output
}

// -----

// EnrichReduceParamsForArSingleReduce
// REPORT: @ar: reduce parameters: built Max; skipped Load, Output
// CHECK-LABEL: @ar(
// CHECK: ascir.max %load dims [1] params <AR, merge copy, size s0 of [s0, 1], times s1 of [s1], dims [s0, 16 * (s1 ceildiv 16)], reuse>
ascir.graph @ar(%x: f16) axes [z0 = s0, z1 = s1] {
  %load = ascir.load %x schedule [z0, z1 |] vector [z0: s1, z1: 1] : [s0, s1]
  %max = ascir.max %load dims [1] schedule [z0, z1 |] vector [z0: 1, z1: 0]
  ascir.output
}

// -----

// EnrichReduceParamsForRaSingleReduce
// CHECK-LABEL: @ra(
// CHECK: ascir.max %load dims [0] params <RA, merge copy, size s1 of [1, s1], times s0 of [s0], dims [s0, 16 * (s1 ceildiv 16)], reuse>
ascir.graph @ra(%x: f16) axes [z0 = s0, z1 = s1] {
  %load = ascir.load %x schedule [z0 | z1] vector [z0: s1, z1: 1] : [s0, s1]
  %max = ascir.max %load dims [0] schedule [z0 | z1] vector [z0: 0, z1: 1]
  ascir.output
}

// -----

// EnrichReduceParamsForAllAxisReduce
// CHECK-LABEL: @all_axes(
// CHECK: ascir.max %load dims [0, 1] params <AR, merge copy, size 1 of [1, 1], times s1 of [s1], dims [1, 16 * s0 * (s1 ceildiv 16)], reuse>
ascir.graph @all_axes(%x: f16) axes [z0 = s0, z1 = s1] {
  %load = ascir.load %x schedule [z0, z1 |] vector [z0: s1, z1: 1] : [s0, s1]
  %max = ascir.max %load dims [0, 1] schedule [z0, z1 |] vector [z0: 0, z1: 0]
  ascir.output
}

// -----

// EnrichReduceParamsCountsRecursiveLoopAxis
// CHECK-LABEL: @merged_loop(
// CHECK: ascir.max %load dims [0, 1] params <AR, merge copy, size 1 of [1, 1], times s0 * s1 of [s0 * s1], dims [1, 16 * s0 * (s1 ceildiv 16)], reuse>
ascir.graph @merged_loop(%x: f16) axes [z0 = s0, z1 = s1, z0z1 = merged(z0, z1)] {
  %load = ascir.load %x schedule [z0z1 |] vector [z0: s1, z1: 1] : [s0, s1]
  %max = ascir.max %load dims [0, 1] schedule [z0z1 |] vector [z0: 0, z1: 0]
  ascir.output
}

// -----

// EnrichReduceParamsKeepsSemanticMergeSizeAndTimes
// CHECK-LABEL: @semantic(
// CHECK: ascir.sum %load dims [1] params <AR, merge copy, size s0 of [s0, 1], times s0 * s1 of [s0 * s1], dims [s0, 16 * ((s0 * s1) ceildiv 16)], reuse>
ascir.graph @semantic(%x: f16) axes [z0 = s0, z1 = s0 * s1] {
  %load = ascir.load %x schedule [z0, z1 |] vector [z0: s0 * s1, z1: 1] : [s0, s0 * s1]
  %sum = ascir.sum %load dims [1] schedule [z0, z1 |] vector [z0: 1, z1: 0]
  ascir.output
}

// -----

// EnrichReduceParamsUsesFullAxisForMultiReduceCheck
// CHECK-LABEL: @kept_axis_leads(
// CHECK: ascir.max %load dims [1] params <AR, merge none, size s0 of [1], times 1 of [1], dims [1, 16 * (s1 ceildiv 16)], reuse>
ascir.graph @kept_axis_leads(%x: f16) axes [z0 = s0, z1 = s1, z0z1 = merged(z0, z1)] {
  %load = ascir.load %x schedule [z0z1 |] vector [z1: 1] : [s0, s1]
  %max = ascir.max %load dims [1] schedule [z0z1 |] vector [z1: 0]
  ascir.output
}

// -----

// EnrichReduceParamsKeepsBlockOuterLoopAxis
// CHECK-LABEL: @block_outer(
// CHECK: ascir.max %load dims [1] params <AR, merge none, size s0 of [z0b_size, 1], times 1 of [1], dims [z0b_size, 16 * (s1 ceildiv 16)], reuse>
ascir.graph @block_outer(%x: f16) axes [z0 = s0, z1 = s1, z0B = block_outer(z0), z0b = block_inner(z0) size z0b_size] {
  %load = ascir.load %x schedule [z0B | z0b, z1] vector [z0b: s1, z1: 1] : [s0, s1]
  %max = ascir.max %load dims [1] schedule [z0B | z0b, z1] vector [z0b: 1, z1: 0]
  ascir.output
}

// -----

// EnrichReduceParamsFillsReuseSourceFromNode
// CHECK-LABEL: @sole_user(
// CHECK: ascir.max %load dims [1] params <{{.*}}, reuse>
ascir.graph @sole_user(%x: f16) axes [z0 = s0, z1 = s1] {
  %load = ascir.load %x schedule [z0, z1 |] vector [z0: s1, z1: 1] : [s0, s1]
  %max = ascir.max %load dims [1] schedule [z0, z1 |] vector [z0: 1, z1: 0]
  ascir.output
}

// -----

// EnrichReduceParamsForDirectV35ReduceApis. With three users, none may overwrite the source.
// REPORT: @kinds: reduce parameters: built Sum, Mean, Prod; skipped Load, Output
// CHECK-LABEL: @kinds(
// CHECK: ascir.sum %load dims [1] params <AR, merge copy, size s0 of [s0, 1], times s1 of [s1], dims [s0, 16 * (s1 ceildiv 16)]>
// CHECK: ascir.mean %load dims [1] params <AR, merge copy, size s0 of [s0, 1], times s1 of [s1], dims [s0, 16 * (s1 ceildiv 16)]>
// CHECK: ascir.prod %load dims [1] params <AR, merge copy, size s0 of [s0, 1], times s1 of [s1], dims [s0, 16 * (s1 ceildiv 16)]>
ascir.graph @kinds(%x: f16) axes [z0 = s0, z1 = s1] {
  %load = ascir.load %x schedule [z0, z1 |] vector [z0: s1, z1: 1] : [s0, s1]
  %sum = ascir.sum %load dims [1] schedule [z0, z1 |] vector [z0: 1, z1: 0]
  %mean = ascir.mean %load dims [1] schedule [z0, z1 |] vector [z0: 1, z1: 0]
  %prod = ascir.prod %load dims [1] schedule [z0, z1 |] vector [z0: 1, z1: 0]
  ascir.output
}

// -----

// BuildReduceSpecificParamsBuildsArSingleReduce
// CHECK-LABEL: @three_axes(
// CHECK: params <AR, merge none, size 6 of [2, 3, 1], times 1 of [1], dims [6, 16]>
ascir.graph @three_axes(%x: f16) axes [z0 = 2, z1 = 3, z2 = 4] {
  %load = ascir.load %x schedule [z0 | z1, z2] vector [z0: 12, z1: 4, z2: 1] : [2, 3, 4]
  %max = ascir.max %load dims [2] schedule [z0 | z1, z2] vector [z0: 3, z1: 1, z2: 0]
  %store = ascir.store %load
  ascir.output %store
}

// -----

// BuildReduceSpecificParamsBuildsCopyMode. Upstream's test dictates RA; these strides mean AR.
// CHECK-LABEL: @copy_mode(
// CHECK: params <AR, merge copy, size 8 of [8, 1], times r_axis_size of [r_axis_size], dims [8, 16], reuse>
ascir.graph @copy_mode(%x: f32) axes [z0 = 8, z1 = 16 * r_axis_size, z1T = tile_outer(z1) size r_axis_size, z1t = tile_inner(z1) size 16] {
  %load = ascir.load %x schedule [z1T | z0, z1t] vector [z0: 16, z1t: 1] : [8, 16 * r_axis_size]
  %min = ascir.min %load dims [1] schedule [z1T | z0, z1t] vector [z0: 1, z1t: 0]
  ascir.output
}

// -----

// BuildReduceSpecificParamsKeepsValidWhenOutputStrideRankDiffers
// CHECK-LABEL: @ranks_differ(
// CHECK: params <AR, merge none, size 1 of [1], times 1 of [1], reuse>
ascir.graph @ranks_differ(%x: f16) axes [z0 = 2, z1 = 3] {
  %load = ascir.load %x schedule [z0, z1] vector [z0: 3, z1: 1] : [2, 3]
  %max = ascir.max %load dims [1] schedule [z0, z1] vector [z1: 0]
  ascir.output
}

// -----

// The fixture of test_codegen_reduce_api_call.cpp: no axis of the tensor is behind the loop axis.
// CHECK-LABEL: @alias(
// CHECK: params <RA, merge copy, size s0 of [s0], times s0 of [s0], dims [1, 8 * (s0 ceildiv 8)], reuse>
ascir.graph @alias(%x: f32) axes [z0 = s0, alias = s0, loop = merged(alias)] {
  %load = ascir.load %x schedule [loop |] vector [z0: 1] : [s0]
  %min = ascir.min %load dims [] schedule [loop |] vector [z0: 1]
  ascir.output
}

// -----

// A vector function counts as built, with nothing in its record.
// REPORT: @caller: reduce parameters: built VectorFunc; skipped Load, Output
// CHECK-LABEL: @caller(
// CHECK-NOT: params
ascir.graph @caller(%x: f32) {
  %load = ascir.load %x : [4]
  %call = ascir.vector_func %load, @body : [4]
  ascir.output
}
ascir.graph @body(%x: f32) {
  ascir.output %x
}

// -----

// Two axes on one side make one dimension of the instruction, padding included.
// CHECK-LABEL: @two_axes(
// CHECK: params <AR, merge none, size 2 of [2, 1, 1], times 1 of [1], dims [2, 24]>
// CHECK: params <RA, merge none, size 15 of [1, 3, 5], times 1 of [1], dims [2, 24]>
ascir.graph @two_axes(%x: f32) axes [z0 = 2, z1 = 3, z2 = 5] {
  %load = ascir.load %x schedule [z0, z1, z2] vector [z0: 24, z1: 8, z2: 1] : [2, 3, 5]
  %ar = ascir.sum %load dims [1, 2] schedule [z0, z1, z2] vector [z0: 1, z1: 0, z2: 0]
  %ra = ascir.sum %load dims [0] schedule [z0, z1, z2] vector [z0: 0, z1: 8, z2: 1]
  ascir.output
}

// -----

// With constant sizes, a kept axis that is not vectorised: upstream fails on 4 against 1.
// CHECK-LABEL: @static_rows(
// CHECK: ascir.max %load dims [1] params <AR, merge none, size 1 of [1], times 1 of [1], dims [1, 32], reuse>
ascir.graph @static_rows(%x: f16) axes [z0 = 4, z1 = 20] {
  %load = ascir.load %x schedule [z0 | z1] vector [z1: 1] : [4, 20]
  %max = ascir.max %load dims [1] schedule [z0 | z1] vector [z1: 0]
  ascir.output
}

// -----

// A last axis of extent 1 does not make the pattern AR.
// CHECK-LABEL: @trailing_one(
// CHECK: ascir.max %load dims [0] params <RA, merge none, size 5 of [1, 5, 1], times 1 of [1], dims [3, 16], reuse>
ascir.graph @trailing_one(%x: f16) axes [z0 = 3, z1 = 5, z2 = 1] {
  %load = ascir.load %x schedule [z0, z1, z2] vector [z0: 16, z1: 1, z2: 0] : [3, 5, 1]
  %max = ascir.max %load dims [0] schedule [z0, z1, z2] vector [z0: 0, z1: 1, z2: 0]
  ascir.output
}
