// RUN: ascend-opt %s --split-input-file --verify-diagnostics

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  // expected-error @+1 {{'ascir.load' (y) has strides [1] for the shape [2, 4]}}
  %y = ascir.load %a strides [1] : [2, 4]
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  // expected-error @+1 {{'ascir.load' (y) needs one dtype throughout, found [f32, f16]}}
  %y = ascir.load %a : f16[4]
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  // expected-error @+1 {{'ascir.load' needs its result type, after a ':'}}
  %y = ascir.load %a
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  // expected-error @+1 {{the shape [-4] has a negative extent}}
  %y = ascir.load %a : [-4]
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  // expected-error @+1 {{the shape [2, 4] needs 2 different axes, found [1, 1]}}
  %y = ascir.load %a : [2, 4] axes [1, 1]
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  // expected-error @+1 {{'ascir.load' (y) lies on axes [2], but the graph has 2}}
  %y = ascir.load %a : [4] axes [2]
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  // expected-error @+1 {{unknown keyword 'ofset'; did you mean 'offset'?}}
  %y = ascir.load %a ofset 1 : [4]
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  // expected-error @+1 {{'ascir.store' cannot take an operand of type !ascir.buffer<f32>}}
  %y = ascir.store %a
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  %x = ascir.load %a : [2, 4]
  // expected-error @+1 {{'ascir.store' (y) needs one dtype throughout, found [f32, f16, f32]}}
  %y = ascir.store %x into %h
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  %x = ascir.load %a : [2, 4]
  // expected-error @+1 {{'ascir.store' (y) cannot broadcast [2, 4] to [2, 5]}}
  %y = ascir.store %x shape [2, 5]
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  // expected-error @+1 {{expected a number}}
  %y = ascir.scalar one : f32
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  %x = ascir.load %a : [2, 4]
  // expected-error @+1 {{a cast from f32 to i8 has no mode 'odd'}}
  %y = ascir.cast %x to i8 mode odd
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  %x = ascir.load %a : [2, 4]
  // expected-error @+1 {{unknown dtype 'f61'}}
  %y = ascir.cast %x to f61
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  %x = ascir.load %a : [2, 4]
  // expected-error @+1 {{'ascir.broadcast' (y) cannot broadcast [2, 4] to [4, 4]}}
  %y = ascir.broadcast %x : [4, 4]
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  %x = ascir.load %a : [2, 4]
  // expected-error @+1 {{[0, 0] does not permute 2 dimensions}}
  %y = ascir.transpose %x perm [0, 0]
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  %x = ascir.load %a : [2, 4]
  // expected-error @+1 {{gives f32[4, 2] axes [1, 0], but its result is f32[4, 2]}}
  %y = ascir.transpose %x perm [1, 0] : [4, 2]
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  %x = ascir.load %a : [2, 4]
  // expected-error @+1 {{'ascir.concat' needs 'dim'}}
  %y = ascir.concat %x, %x
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  %x = ascir.load %a : [2, 4]
  // expected-error @+1 {{'ascir.concat' (y) gives [2, 8], but its result is [2, 9]}}
  %y = ascir.concat %x, %x dim 1 : [2, 9]
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  %x = ascir.load %a : [2, 4]
  %z = ascir.load %a : [3, 4]
  // expected-error @+1 {{cannot join [2, 4] and [3, 4] along dimension 1}}
  %y = ascir.concat %x, %z dim 1
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  %x = ascir.load %a : [2, 4]
  // expected-error @+1 {{names dimensions [2] of a tensor of rank 2}}
  %y = ascir.sum %x dims [2]
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  %x = ascir.load %a : [2, 4]
  // expected-error @+1 {{gives f32[2, 1], but its result is f32[2]}}
  %y = ascir.max %x dims [1] : [2]
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  // expected-error @+1 {{calls @missing, which is not a graph of this module}}
  %y = ascir.call @missing(%a) : f32
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %h: f16) axes [z0 = 2, z1 = 4] {
  // expected-error @+1 {{does not match @g, which maps [f32, f16] to []}}
  ascir.call @g(%h, %a)
  ascir.output
}

// -----

ascir.graph @g(%a: f32) {
  // expected-error @+1 {{is not a terminator}}
  %x = ascir.load %a : [4]
}

// -----

ascir.graph @unreduced(%a: f32) {
  %x = ascir.load %a : [s0]
  // expected-error @+1 {{gives f32[1], but its result is f32[s0]}}
  %sum = ascir.sum %x dims [0] : [s0]
  ascir.output
}

// -----

ascir.graph @overreduced(%a: f32) {
  %x = ascir.load %a : [s0, 4]
  // expected-error @+1 {{gives f32[s0, 1], but its result is f32[1, 1]}}
  %sum = ascir.sum %x dims [1] : [1, 1]
  ascir.output
}
