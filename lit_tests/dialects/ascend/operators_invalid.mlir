// RUN: ascend-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{'ascend.cast' (y) is not possible: the AI CPU has no cast from f32 to e5m2}}
  %y = ascend.cast %x to e5m2 unit aicpu
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{a cast from f32 to f16 has no mode 'hybrid'; choose from none, rint,}}
  %y = ascend.cast %x to f16 mode hybrid
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{the Cast operator has no saturation flag}}
  %y = ascend.cast %x to i8 unit operator saturate
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{gives the shape [2], but its result has [3]}}
  %y = ascend.cast %x : tensor<3xf16>
  return
}

// -----

func.func @f(%x: tensor<2xui8>) {
  // expected-error @+1 {{takes [f16, bf16, f32, i16, i32, i64], not u8}}
  %y = ascend.adds %x, 1
  return
}

// -----

func.func @f(%x: tensor<2xf16>) {
  // expected-error @+1 {{keeps the dtype f16, but its result has f32}}
  %y = ascend.adds %x, 1 to f32
  return
}

// -----

func.func @f(%x: tensor<2xf16>) {
  // expected-error @+1 {{has a tiling without 'cores'}}
  %y = ascend.adds %x, 1 key 3
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @+1 {{has the key 3, but that of f32 is 7}}
  %y = ascend.adds %x, 1 key 3 cores 1 blocks [1, 512, 2] passes [1, 512, 512] tail_passes [1, 512, 2]
  return
}

// -----

func.func @f(%x: tensor<2xf16>) {
  // expected-error @+1 {{has blocks of 3 elements in all, for the shape [2]}}
  %y = ascend.adds %x, 1 key 3 cores 1 blocks [1, 512, 3] passes [1, 512, 512] tail_passes [1, 512, 3]
  return
}

// -----

func.func @f(%x: tensor<2xf16>) {
  // expected-error @+1 {{has 2 blocks for 1 cores}}
  %y = ascend.adds %x, 1 key 3 cores 1 blocks [2, 1, 1] passes [1, 1, 1] tail_passes [1, 1, 1]
  return
}

// -----

func.func @f(%x: tensor<2xf16>) {
  // expected-error @+1 {{has passes [1, 256, 256], but its blocks need [2, 256, 256]}}
  %y = ascend.adds %x, 1 key 3 cores 1 blocks [1, 512, 2] passes [1, 256, 256] tail_passes [1, 256, 2]
  return
}

// -----

func.func @f(%x: tensor<2xf16>) {
  // expected-error @+1 {{has passes [1, 0, 0]; expected [count, size, size of the last]}}
  %y = ascend.adds %x, 1 key 3 cores 1 blocks [1, 512, 2] passes [1, 0, 0] tail_passes [1, 512, 2]
  return
}
