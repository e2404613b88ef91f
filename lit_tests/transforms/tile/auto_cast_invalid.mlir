// RUN: ascend-opt %s --split-input-file -p tile-auto-cast --verify-diagnostics

// The cases of PyPTO's AutoCastTest whose graphs are ill-formed.

// InvalidOutputNum
func.func @f(%t1: tensor<16x16xi32>) {
  // expected-error @+1 {{'tile.cast' (t2) expected 1 result}}
  %t2, %t3 = "tile.cast"(%t1) : (tensor<16x16xi32>) -> (tensor<16x16xf16>, tensor<16x16xf16>)
  func.return
}

// -----

// BF16UnsupportedOutput
func.func @f(%t1: tensor<16x16xf32>) {
  // expected-error @+1 {{'tile.mul' (t2) expects 2 operands, found 1}}
  %t2 = "tile.mul"(%t1) : (tensor<16x16xf32>) -> (tensor<16x16xbf16>)
  func.return
}

// -----

// CastInvalidInputNum
func.func @f(%t1: tensor<16x16xi32>, %t2: tensor<16x16xi32>) {
  // expected-error @+1 {{'tile.cast' (t3) expects 1 operand, found 2}}
  %t3 = "tile.cast"(%t1, %t2) : (tensor<16x16xi32>, tensor<16x16xi32>) -> (tensor<16x16xf16>)
  func.return
}

// -----

// MixedCastWithInvalidConnection
func.func @f(%t1: tensor<16x16xf32>) {
  %t2 = tile.view %t1 : tensor<16x16xf32>
  // expected-error @+1 {{'tile.add' expects 2 operands, found 1}}
  "tile.add"(%t2) : (tensor<16x16xf32>) -> ()
  func.return
}

// -----

// Int32Fp16WithInvalidShape
func.func @f(%t1: tensor<16x16xi32>) {
  // expected-error @+1 {{'tile.cast' (t2) gives the shape [16, 16], but its result has [32, 32]}}
  %t2 = tile.cast %t1 : tensor<32x32xf16>
  func.return
}

// -----

// UnsupportedFP16Input
func.func @f(%t1: tensor<16x16xf16>) {
  // expected-error @+1 {{unknown value '%t2'}}
  %t2 = tile.mod %t1, %t2 : tensor<16x16xf32>
  func.return
}

// -----

// UnsupportedFP16Output
func.func @f(%t1: tensor<16x16xf32>) {
  // expected-error @+1 {{'tile.mod' (t2) expects 2 operands, found 1}}
  %t2 = "tile.mod"(%t1) : (tensor<16x16xf32>) -> (tensor<16x16xf16>)
  func.return
}
