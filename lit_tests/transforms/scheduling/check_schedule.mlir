// RUN: ascend-opt %s --split-input-file --verify-diagnostics -p ascir-check-schedule

ascir.graph @hint(%x: f32) axes [z0 = 6, z1 = 10] {
  // expected-error @+1 {{has no vectorised axes; ascir-auto-schedule gives a schedule}}
  %load = ascir.load %x : [6, 10]
  ascir.output
}

// -----

// expected-error @+1 {{has the axis z1T of size 2, but it takes 3 to cover z1}}
ascir.graph @no_tail(%x: f32) axes [z0 = 6, z1 = 10, z1T = tile_outer(z1) size 2, z1t = tile_inner(z1) size 4] {
  %load = ascir.load %x schedule [z0, z1T | z1t] vector [z1t: 1] : [6, 10]
  ascir.output
}

// -----

ascir.graph @forgotten(%x: f32) axes [z0 = 6, z1 = 10] {
  // expected-error @+1 {{neither loops over nor vectorises all of z0}}
  %load = ascir.load %x schedule [z0, z1] vector [z1: 1] : [6, 10]
  ascir.output
}

// -----

ascir.graph @twice(%x: f32) axes [z0 = 6, z1 = 10] {
  // expected-error @+1 {{both loops over z0 and vectorises it}}
  %load = ascir.load %x schedule [z0 | z1] vector [z0: 16, z1: 1] : [6, 10]
  ascir.output
}

// -----

ascir.graph @parent_and_half(%x: f32) axes [z0 = 6, z1 = 10, z1T = tile_outer(z1), z1t = tile_inner(z1) size 4] {
  // expected-error @+1 {{runs through z1 twice, once as part of z1t}}
  %load = ascir.load %x schedule [z0, z1T | z1t] vector [z1t: 1, z1: 1] : [6, 10]
  ascir.output
}

// -----

ascir.graph @longer(%x: f32) axes [z0 = 6, z1 = 10] {
  // expected-error @+1 {{has the extent 7 on z0, of which its loops reach 6}}
  %load = ascir.load %x schedule [z0 | z1] vector [z1: 1] : [7, 10]
  ascir.output
}

// -----

ascir.graph @maybe_longer(%x: f32) axes [z0 = s0, z1 = 10] {
  // expected-error @+1 {{has the extent 7 on z0, of which its loops reach s0}}
  %load = ascir.load %x schedule [z0 | z1] vector [z1: 1] : [7, 10]
  ascir.output
}

// -----

ascir.graph @outer_half(%x: f32) axes [z0 = 6, z1 = 10, z1T = tile_outer(z1), z1t = tile_inner(z1) size 4] {
  // expected-error @+1 {{vectorises z1T, which is or divides the outer half of a split}}
  %load = ascir.load %x schedule [z0, z1t | z1T] vector [z1T: 1] : [6, 10]
  ascir.output
}

// -----

ascir.graph @overlap(%x: f32) axes [z0 = 6, z1 = s0] {
  // expected-error @+1 {{has the layout [z0: 16, z1: 1], in which a tile [6, s0] overlaps itself}}
  %load = ascir.load %x schedule [z0, z1] vector [z0: 16, z1: 1] : [6, s0]
  ascir.output
}

// -----

ascir.graph @no_strides(%x: f32) axes [z0 = 6, z1 = 10] {
  // expected-error @+1 {{has no vectorised strides; ascir-align-strides gives them}}
  %load = ascir.load %x schedule [z0 | z1] vector [z1] : [6, 10]
  ascir.output
}

// -----

ascir.graph @gaps(%x: f32) axes [z0 = 6, z1 = 10, m = merged(z0, z1)] {
  // expected-error @+1 {{vectorises m, along which it has no single stride in memory}}
  %load = ascir.load %x strides [12, 1] schedule [m] vector [m: 1] : [6, 10]
  ascir.output
}

// -----

ascir.graph @blocks_inside(%x: f32) axes [z0 = 6, z1 = 10, z1B = block_outer(z1), z1b = block_inner(z1) size 5] {
  // expected-error @+1 {{has a loop outside that of its blocks}}
  %load = ascir.load %x schedule [z0, z1B | z1b] vector [z1b: 1] : [6, 10]
  ascir.output
}

// -----

ascir.graph @softmax(%x: f32) axes [z0 = 6, z1 = 10, z1T = tile_outer(z1), z1t = tile_inner(z1) size 4] {
  %load = ascir.load %x schedule [z0, z1T | z1t] vector [z1t: 1] : [6, 10]
  // expected-error @+1 {{needs all of z1 at once, but loops over z1T}}
  %softmax = ascir.softmax %load schedule [z0, z1T | z1t] vector [z1t: 1]
  ascir.output
}

// -----

ascir.graph @unaligned(%x: f32) axes [z0 = 6, z1 = 10] {
  %load = ascir.load %x schedule [z0, z1] vector [z0: 10, z1: 1] : [6, 10]
  // expected-error @+1 {{needs the strides [16, 1] on its operand, not [10, 1]}}
  %sum = ascir.sum %load dims [1] schedule [z0, z1] vector [z0: 1, z1: 0]
  ascir.output
}

// -----

ascir.graph @alternating(%x: f32) axes [z0 = 6, z1 = 10, z2 = 8] {
  %load = ascir.load %x schedule [z0, z1, z2] vector [z0: 80, z1: 8, z2: 1] : [6, 10, 8]
  // expected-error @+1 {{has a tile in which kept and reduced axes alternate}}
  %sum = ascir.sum %load dims [1] schedule [z0, z1, z2] vector [z0: 8, z1: 0, z2: 1]
  ascir.output
}

// -----

ascir.graph @steps_outside(%x: f32) axes [z0 = 6, z1 = 10, z1T = tile_outer(z1), z1t = tile_inner(z1) size 4] {
  %load = ascir.load %x schedule [z1T, z0 | z1t] vector [z1t: 1] : [6, 10]
  // expected-error @+1 {{reduces along z1T, but merges only the steps of its loop axis}}
  %sum = ascir.sum %load dims [1] schedule [z1T, z0 | z1t] vector [z1t: 0]
  ascir.output
}

// -----

ascir.graph @across_cores(%x: f32) axes [z0 = 6, z1 = 10, z1B = block_outer(z1), z1b = block_inner(z1) size 5] {
  %load = ascir.load %x schedule [z1B | z0, z1b] vector [z0: 8, z1b: 1] : [6, 10]
  // expected-error @+1 {{reduces along z1B, whose steps run on different cores}}
  %sum = ascir.sum %load dims [1] schedule [z1B | z0, z1b] vector [z0: 1, z1b: 0]
  ascir.output
}

// -----

ascir.graph @partial(%x: f32) axes [z0 = 6, z1 = 10, z1T = tile_outer(z1), z1t = tile_inner(z1) size 4] {
  %load = ascir.load %x schedule [z0, z1T | z1t] vector [z1t: 1] : [6, 10]
  %sum = ascir.sum %load dims [1] schedule [z0, z1T | z1t] vector [z1t: 0]
  // expected-error @+1 {{takes sum inside the loop over z1T, before it is complete}}
  %sub = ascir.sub %load, %sum schedule [z0, z1T | z1t] vector [z1t: 1]
  ascir.output
}

// -----

ascir.graph @stale(%x: f32) axes [z0 = 6, z1 = 10, z1T = tile_outer(z1), z1t = tile_inner(z1) size 4] {
  %load = ascir.load %x schedule [z0, z1T | z1t] vector [z1t: 1] : [6, 10]
  // expected-error @+1 {{takes load, but only its last tile outlives the loop over z1T}}
  %abs = ascir.abs %load schedule [z0 | z1] vector [z1: 1]
  ascir.output
}

// -----

ascir.graph @wrong_params(%x: f32) axes [z0 = 6, z1 = 10, z1T = tile_outer(z1), z1t = tile_inner(z1) size 4] {
  %load = ascir.load %x schedule [z0, z1T | z1t] vector [z1t: 1] : [6, 10]
  // expected-error-re @+1 {{has the parameters <AR, merge none, {{.*}}>, but its schedule gives <AR, merge copy, size 1 of [1], times 3 of [3], dims [1, 8], reuse>}}
  %sum = ascir.sum %load dims [1] params <AR, merge none, size 1 of [1], times 1 of [1]> schedule [z0, z1T | z1t] vector [z1t: 0]
  ascir.output
}

// -----

// expected-error @+1 {{@many_blocks has 49 blocks on z0B, for 48 cores}}
ascir.graph @many_blocks(%x: f32) axes [z0 = 49, z0B = block_outer(z0), z0b = block_inner(z0) size 1] {
  %load = ascir.load %x schedule [z0B | z0b] vector [z0b: 0] : [49]
  ascir.output
}

// -----

// expected-error @+1 {{@large needs 200000 bytes of buffer, but there are 196608}}
ascir.graph @large(%x: f32) axes [z0 = 25000] {
  %load = ascir.load %x schedule [z0] vector [z0: 1] : [25000]
  ascir.output
}

// -----

// Step 1 of %first would write over what step 0 of %second has put at the offset 1.
ascir.graph @overlapping_stores(%x: f32) axes [z0 = 2, z0T = tile_outer(z0), z0t = tile_inner(z0) size 1] {
  %load = ascir.load %x schedule [z0T | z0t] vector [z0t: 1] : [2]
  %first = ascir.store %load schedule [z0T | z0t] vector [z0t: 1]
  // expected-error @+1 {{reaches elements that first writes in other steps of the loop over z0T}}
  %second = ascir.store %load into %first offset 1 schedule [z0T | z0t] vector [z0t: 1]
  ascir.output %second
}

// -----

// These two take turns, and share no address.
ascir.graph @interleaved_stores(%x: f32) axes [z0 = 2, z0T = tile_outer(z0), z0t = tile_inner(z0) size 1] {
  %load = ascir.load %x schedule [z0T | z0t] vector [z0t: 1] : [2]
  %even = ascir.store %load strides [2] schedule [z0T | z0t] vector [z0t: 1]
  %odd = ascir.store %load into %even offset 1 strides [2] schedule [z0T | z0t] vector [z0t: 1]
  ascir.output %odd
}
