// RUN: ascend-opt %s --split-input-file --verify-diagnostics -p ascir-sink-casts

// Downcast_GatherAlg_MultipleDiscontinuitiesViaMultiInputNode_Optimize
ascir.graph @strided_sum(%data0: f32, %data1: f32) axes [z0 = s0, z1 = 12] {
  %load0 = ascir.load %data0 strides [16 * s0, 16] : [s0, 4]
  %load1 = ascir.load %data1 : [s0, 8]
  // expected-error @+1 {{(add0) cannot broadcast [s0, 8] to [s0, 4]}}
  %add0 = ascir.add %load0, %load1
  %concat0 = ascir.concat %add0 dim 1
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}

// -----

// Downcast_GatherAlg_NoDiscontinuity_Optimize
ascir.graph @dense_sum(%data0: f32, %data1: f32) axes [z0 = s0, z1 = 12] {
  %load0 = ascir.load %data0 : [s0, 4]
  %load1 = ascir.load %data1 : [s0, 8]
  // expected-error @+1 {{(add0) cannot broadcast [s0, 8] to [s0, 4]}}
  %add0 = ascir.add %load0, %load1
  %concat0 = ascir.concat %add0 dim 1
  %cast_out0 = ascir.cast %concat0 to f16
  %store0 = ascir.store %cast_out0
  ascir.output %store0
}

// -----

// expected-error @+1 {{@tiled is scheduled, and ascir-sink-casts takes hint graphs}}
ascir.graph @tiled(%a: f32) axes [z0 = 8, z0T = tile_outer(z0), z0t = tile_inner(z0) size 4] {
  %x = ascir.load %a schedule [z0T | z0t] vector [z0t] : [8]
  %out = ascir.store %x schedule [z0T | z0t] vector [z0t]
  ascir.output %out
}
