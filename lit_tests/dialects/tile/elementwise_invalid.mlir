// RUN: ascend-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<4xf16>) {
  // expected-error @+1 {{'tile.bitwiseleftshifts' (r) cannot take f16 operands}}
  %r = tile.bitwiseleftshifts %x, 1
  func.return
}

// -----

func.func @f(%x: tensor<4x12xf32>) {
  // expected-error @+1 {{cannot pack the last axis of [4, 12] in eights}}
  %r = tile.cmp %x, %x, lt packed : tensor<4x1xui8>
  func.return
}

// -----

func.func @f(%x: tensor<4x2xui8>, %y: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot broadcast [4, 16] with [4, 8]}}
  %r = tile.where_ts %x, %y, 0.0 : tensor<4x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>, %y: tensor<4xf32>) {
  // expected-error @+1 {{has slopes [4] for [4, 8]}}
  %r = tile.prelu %x, %y : tensor<4x8xf32>
  func.return
}
