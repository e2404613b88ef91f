// RUN: ascend-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{has the offset [1] for a tensor of rank 2}}
  %r = tile.view %x at [1] : tensor<2x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{has the result shape [8] for a tensor of rank 2}}
  %r = tile.copy_in %x : tensor<8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  %s = tile.reshape %x : tensor<32xf32>
  // expected-error @+1 {{cannot transpose a tensor of rank 1}}
  %r = tile.view %s transpose : tensor<32xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot read tensor<4x8xf32> as i4}}
  %r = tile.view_type %x : tensor<4x64xi4>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{unknown memory 'l0'; did you mean}}
  %r = tile.view %x memory l0 : tensor<4x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot turn f32 into f16}}
  %r = tile.assemble %x : tensor<4x8xf16>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{writes into tensor<4x8xf32>, but gives tensor<4x8xf16>}}
  %r = tile.copy_out %x into %x : tensor<4x8xf16>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{needs 'atomic', one of add, max, min}}
  %r = tile.atomic_rmw %x into %x
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot reshape [4, 8] to [33]}}
  %r = tile.reshape %x : tensor<33xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{must give its operands' types}}
  %r = tile.hub %x : tensor<4x8xf16>
  func.return
}
