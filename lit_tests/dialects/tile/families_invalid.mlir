// RUN: ascend-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{names axis 2 of a tensor of rank 2}}
  %r = tile.rowsum_single %x axis 2
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{gives the shape [1, 8], but its result has [4, 1]}}
  %r = tile.rowmaxline %x axis 0 : tensor<4x1xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>, %y: tensor<8xf32>) {
  // expected-error @+1 {{has a second operand [8] for a tensor of rank 2}}
  %r = tile.pairsum %x, %y
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot multiply [4, 8] by [4, 8]}}
  %r = tile.a_mul_b %x, %x
  func.return
}

// -----

func.func @f(%x: tensor<4x4xf32>) {
  // expected-error @+1 {{lacks its accumulator}}
  %r = tile.a_mulacc_b %x, %x
  func.return
}

// -----

func.func @f(%x: tensor<4x4xf32>) {
  // expected-error @+1 {{needs its bias of shape [1, 4], found [4, 4]}}
  %r = tile.a_mul_b %x, %x, %x has_bias
  func.return
}

// -----

func.func @f(%x: tensor<4x4xf32>, %y: tensor<4x4xi8>) {
  // expected-error @+1 {{cannot multiply f32 by i8}}
  %r = tile.a_mul_b %x, %y
  func.return
}

// -----

func.func @f(%x: tensor<4x4xf32>) {
  // expected-error @+1 {{rounds to TF32 by rint or round, not by floor}}
  %r = tile.a_mul_b %x, %x tf32 floor
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{needs integer indices, found f32}}
  %r = tile.gather %x, %x axis 0
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>, %i: tensor<5x2xi32>) {
  // expected-error @+1 {{has indices of shape [5, 2] for a tensor of shape [4, 8]}}
  %r = tile.gather_element %x, %i axis 1
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>, %i: tensor<3xi32>) {
  // expected-error @+1 {{needs updates of shape [3, 8], found [4, 8]}}
  %r = tile.index_put %x, %x, %i
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{has the patterns 1 to 7, not 8}}
  %r = tile.gather_mask %x pattern 8
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot expand [4, 8] to [8, 8]}}
  %r = tile.expand %x : tensor<8x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{has [1, 1] for an order of 2 axes}}
  %r = tile.permute %x perm [1, 1]
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot pad by a negative amount}}
  %r = tile.pad %x, 0 right -1
  func.return
}

// -----

func.func @f(%x: tensor<6xui8>) {
  // expected-error @+1 {{needs a last axis that is a multiple of 4, found 6}}
  %r = tile.unpack %x : tensor<1xf32>
  func.return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs its result type}}
  %r = tile.vec_dup 1.5
  func.return
}

// -----

func.func @f() {
  // expected-error @+1 {{gives f16, bf16 or f32, not i32}}
  %r = tile.uniform key 1 : tensor<4xi32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>, %s: tensor<8xf32>) {
  // expected-error @+1 {{needs a scale and a zero point of shape [4], found [8]}}
  %r = tile.quantize_sym %x, %s
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot keep 9 of 8 elements}}
  %v, %i = tile.topk %x k 9
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf16>) {
  // expected-error @+1 {{works on f32, not on f16}}
  %r = tile.bitsort %x
  func.return
}
