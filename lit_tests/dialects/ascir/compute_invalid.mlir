// RUN: ascend-opt %s --split-input-file --verify-diagnostics

ascir.graph @g(%a: f32) {
  %x = ascir.load %a : [4]
  // expected-error @+1 {{'ascir.bitwise_and' (r) cannot take f32 operands}}
  %r = ascir.bitwise_and %x, %x
  ascir.output
}

// -----

ascir.graph @g(%a: bool) {
  %x = ascir.load %a : [4]
  // expected-error @+1 {{'ascir.neg' (r) cannot take bool operands}}
  %r = ascir.neg %x
  ascir.output
}

// -----

ascir.graph @g(%a: i32) {
  %x = ascir.load %a : [4]
  // expected-error @+1 {{gives f32, but its result is i32}}
  %r = ascir.true_div %x, %x to i32
  ascir.output
}

// -----

ascir.graph @g(%a: f32) {
  %x = ascir.load %a : [4]
  // expected-error @+1 {{gives u8 or bool, but its result is f32}}
  %r = ascir.gt %x, %x to f32
  ascir.output
}

// -----

ascir.graph @g(%a: u8, %b: f32, %c: f16) {
  %x = ascir.load %a : [4]
  %y = ascir.load %b : [4]
  %z = ascir.load %c : [4]
  // expected-error @+1 {{needs one dtype throughout, found [f32, f16, f32]}}
  %r = ascir.where %x, %y, %z
  ascir.output
}

// -----

ascir.graph @g(%a: f32) {
  %x = ascir.load %a : [4]
  // expected-error @+1 {{needs 'alpha'}}
  %r = ascir.axpy %x, %x
  ascir.output
}

// -----

ascir.graph @g(%a: f32) {
  %x = ascir.load %a : [4]
  // expected-error @+1 {{needs an integer degree, found f32}}
  %r = ascir.legendre_polynomial_p %x, %x
  ascir.output
}

// -----

ascir.graph @g(%a: i16) {
  %x = ascir.load %a : [4]
  // expected-error @+1 {{takes a float to an integer, not i16 to i32}}
  %r = ascir.round_to_int %x
  ascir.output
}

// -----

ascir.graph @g(%a: f32) {
  %x = ascir.load %a : [4, 8]
  // expected-error @+1 {{has results that add up to [4, 9], from [4, 8]}}
  %p, %q = ascir.split %x dim 1 : [4, 4], [4, 5]
  ascir.output
}

// -----

ascir.graph @g(%a: f32) {
  %x = ascir.load %a : [4, 8]
  // expected-error @+1 {{needs integer indices, found f32}}
  %r = ascir.gather %x, %x
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %b: i32) {
  %x = ascir.load %a : [4, 8]
  %y = ascir.load %b : [3]
  // expected-error @+1 {{names axis 2 of a tensor of rank 2}}
  %r = ascir.gather %x, %y axis 2 : [4, 3]
  ascir.output
}

// -----

ascir.graph @g(%a: f32, %b: i32) {
  %x = ascir.load %a : [4, 8]
  %y = ascir.load %b : [5, 2]
  // expected-error @+1 {{has indices of shape [5, 2] for [4, 8]}}
  %r = ascir.indirect_load %x, %y axis 1 : [5, 2]
  ascir.output
}

// -----

ascir.graph @g(%a: f32) {
  %x = ascir.load %a : [4, 8]
  // expected-error @+1 {{gives i64[4, 1], but its result is f32[4, 1]}}
  %r = ascir.arg_max %x dims [1] to f32
  ascir.output
}

// -----

ascir.graph @g(%a: f16) {
  %x = ascir.load %a : [4, 8]
  // expected-error @+1 {{cannot multiply [4, 8] by [4, 8]}}
  %r = ascir.mat_mul %x, %x : [4, 8]
  ascir.output
}

// -----

ascir.graph @g(%a: f16, %b: f16) {
  %x = ascir.load %a : [4, 4]
  %y = ascir.load %b : [3]
  // expected-error @+1 {{cannot add a bias [3] to [4, 4]}}
  %r = ascir.mat_mul_bias %x, %x, %y
  ascir.output
}

// -----

ascir.graph @g(%a: f16, %b: f16) {
  %x = ascir.load %a : [1, 4, 5, 5]
  %y = ascir.load %b : [2, 3, 3, 3]
  // expected-error @+1 {{cannot convolve [1, 4, 5, 5] with [2, 3, 3, 3] as NCHW with groups 1}}
  %r = ascir.conv2d %x, %y : [1, 2, 3, 3]
  ascir.output
}

// -----

ascir.graph @g(%a: f16) {
  %x = ascir.load %a : [1, 1, 5, 5]
  // expected-error @+1 {{has a filter that spans 9, over only 5}}
  %r = ascir.conv2d %x, %x dilations [2, 1] : [1, 1, 1, 1]
  ascir.output
}

// -----

ascir.graph @g(%a: f16) {
  %x = ascir.load %a : [1, 1, 5, 5]
  // expected-error @+1 {{needs positive strides for the height and the width alone, found [0, 1]}}
  %r = ascir.conv2d %x, %x strides [0, 1] : [1, 1, 1, 1]
  ascir.output
}

// -----

ascir.graph @g(%a: f16) {
  %x = ascir.load %a : [4]
  // expected-error @+1 {{calls @absent, which is not a graph of this module}}
  %r = ascir.vector_func %x, @absent : [4]
  ascir.output
}
