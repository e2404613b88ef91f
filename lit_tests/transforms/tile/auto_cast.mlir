// RUN: ascend-opt %s --split-input-file -p tile-auto-cast,tile-check-dtypes | filecheck %s
// RUN: ascend-opt %s --split-input-file -p tile-check-dtypes --verify-diagnostics | filecheck %s --check-prefix BEFORE

// The cases of PyPTO's AutoCastTest. The ill-formed ones are refused in auto_cast_invalid.mlir.

// AddBF16, and PostCheckNormal: the check fails before the pass.
func.func @f(%t1: tensor<16x16xf32>, %t2: tensor<16x16xbf16>) -> tensor<16x16xbf16> {
  // expected-error @+1 {{'tile.add' (t3) reads and writes bf16, which it lacks on architecture 2201}}
  %t3 = tile.add %t1, %t2 to bf16
  func.return %t3 : tensor<16x16xbf16>
}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: %t2_f32 = tile.cast %t2 to f32
// CHECK-NEXT: %t3_f32 = tile.add %t1, %t2_f32
// CHECK-NEXT: %t3 = tile.cast %t3_f32 to bf16
// CHECK-NEXT: func.return

// -----

// AddCascadeBF16: the second add reads the unrounded sum, and the dead cast stays.
func.func @f(%t1: tensor<16x16xf32>, %t2: tensor<16x16xbf16>) -> tensor<16x16xbf16> {
  // expected-error @+1 {{'tile.add' (t3) reads and writes bf16}}
  %t3 = tile.add %t1, %t2 to bf16
  // expected-error @+1 {{'tile.add' (t4) reads and writes bf16}}
  %t4 = tile.add %t3, %t3
  func.return %t4 : tensor<16x16xbf16>
}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: %t2_f32 = tile.cast %t2 to f32
// CHECK-NEXT: %t3_f32 = tile.add %t1, %t2_f32
// CHECK-NEXT: %t3 = tile.cast %t3_f32 to bf16
// CHECK-NEXT: %t4_f32 = tile.add %t3_f32, %t3_f32
// CHECK-NEXT: %t4 = tile.cast %t4_f32 to bf16
// CHECK-NEXT: func.return

// -----

// Int32ToFP16Cast, and Int32Fp16WithInvalidShape with one shape for both tensors.
module attributes {ascend.arch = "3510"} {
  func.func @f(%t1: tensor<16x16xi32>) -> tensor<16x16xf16> {
    %t2 = tile.cast %t1 to f16
    func.return %t2 : tensor<16x16xf16>
  }
}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: %t1_f32 = tile.cast %t1 to f32
// CHECK-NEXT: %t2 = tile.cast %t1_f32 to f16
// CHECK-NEXT: func.return
// BEFORE: func.func @f

// -----

// PreCheckNormal, and InvalidOutputNum and CastInvalidInputNum with one operand and one result.
func.func @f(%t1: tensor<16x16xi32>) -> tensor<16x16xf16> {
  %t2 = tile.cast %t1 to f16
  func.return %t2 : tensor<16x16xf16>
}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: %t2 = tile.cast %t1 to f16
// CHECK-NEXT: func.return
// BEFORE: func.func @f

// -----

// InsertFP16Cast
module attributes {ascend.arch = "2201"} {
  func.func @f(%t1: tensor<16x16xf16>, %t2: tensor<16x16xf32>) -> tensor<16x16xf16> {
    // expected-error @+1 {{'tile.mod' (t3) reads and writes f16, which it lacks on architecture 2201}}
    %t3 = tile.mod %t1, %t2
    func.return %t3 : tensor<16x16xf16>
  }
}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: %t1_f32 = tile.cast %t1 to f32
// CHECK-NEXT: %t3_f32 = tile.mod %t1_f32, %t2
// CHECK-NEXT: %t3 = tile.cast %t3_f32 to f16
// CHECK-NEXT: func.return

// -----

// InsertFP16Cast on 3510, which has the instruction.
module attributes {ascend.arch = "3510"} {
  func.func @f(%t1: tensor<16x16xf16>, %t2: tensor<16x16xf32>) -> tensor<16x16xf16> {
    %t3 = tile.mod %t1, %t2
    func.return %t3 : tensor<16x16xf16>
  }
}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: %t3 = tile.mod %t1, %t2
// CHECK-NEXT: func.return
// BEFORE: func.func @f

// -----

// A lite chip keeps its f16, and the check agrees.
module attributes {ascend.arch = "3113"} {
  func.func @f(%t1: tensor<16x16xf16>, %t2: tensor<16x16xf32>) -> tensor<16x16xf16> {
    %t3 = tile.mod %t1, %t2
    func.return %t3 : tensor<16x16xf16>
  }
}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: %t3 = tile.mod %t1, %t2
// CHECK-NEXT: func.return
// BEFORE: func.func @f

// -----

// BF16UnsupportedInput
func.func @f(%t1: tensor<16x16xbf16>, %t2: tensor<16x16xf32>) -> tensor<16x16xf32> {
  // expected-error @+1 {{'tile.mul' (t3) reads bf16,}}
  %t3 = tile.mul %t1, %t2 to f32
  func.return %t3 : tensor<16x16xf32>
}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: %t1_f32 = tile.cast %t1 to f32
// CHECK-NEXT: %t3 = tile.mul %t1_f32, %t2
// CHECK-NEXT: func.return

// -----

// BF16UnsupportedOutput, with the second operand that it lacks.
func.func @f(%t1: tensor<16x16xf32>) -> tensor<16x16xbf16> {
  // expected-error @+1 {{'tile.mul' (t2) writes bf16,}}
  %t2 = tile.mul %t1, %t1 to bf16
  func.return %t2 : tensor<16x16xbf16>
}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: %t2_f32 = tile.mul %t1, %t1
// CHECK-NEXT: %t2 = tile.cast %t2_f32 to bf16
// CHECK-NEXT: func.return

// -----

// MixedCastWithInvalidConnection, with an add that has two operands and a result.
func.func @f(%t1: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %t2 = tile.view %t1 : tensor<16x16xf32>
  %t3 = tile.add %t2, %t2
  func.return %t3 : tensor<16x16xf32>
}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: %t2 = tile.view %t1
// CHECK-NEXT: %t3 = tile.add %t2, %t2
// CHECK-NEXT: func.return
// BEFORE: func.func @f

// -----

// UnsupportedBF16WithAbnormalTensor
func.func @f(%t1: tensor<16x16xbf16>, %t2: tensor<16x16xbf16>) -> tensor<16x16xbf16> {
  // expected-error @+1 {{'tile.mul' (t3) reads and writes bf16}}
  %t3 = tile.mul %t1, %t2
  func.return %t3 : tensor<16x16xbf16>
}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: %t1_f32 = tile.cast %t1 to f32
// CHECK-NEXT: %t2_f32 = tile.cast %t2 to f32
// CHECK-NEXT: %t3_f32 = tile.mul %t1_f32, %t2_f32
// CHECK-NEXT: %t3 = tile.cast %t3_f32 to bf16
// CHECK-NEXT: func.return

// -----

// RedundantCastWithLoopChain: the casts that the user wrote stay.
func.func @f(%t1: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %t2 = tile.cast %t1 to bf16
  %t3 = tile.cast %t2 to f32
  func.return %t3 : tensor<16x16xf32>
}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: %t2 = tile.cast %t1 to bf16
// CHECK-NEXT: %t3 = tile.cast %t2 to f32
// CHECK-NEXT: func.return
// BEFORE: func.func @f

// -----

// UnsupportedFP16Input, with a result of its own.
func.func @f(%t1: tensor<16x16xf16>, %t2: tensor<16x16xf32>) -> tensor<16x16xf32> {
  // expected-error @+1 {{'tile.mod' (t3) reads f16,}}
  %t3 = tile.mod %t1, %t2 to f32
  func.return %t3 : tensor<16x16xf32>
}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: %t1_f32 = tile.cast %t1 to f32
// CHECK-NEXT: %t3 = tile.mod %t1_f32, %t2
// CHECK-NEXT: func.return

// -----

// UnsupportedFP16Output, with the second operand that it lacks.
func.func @f(%t1: tensor<16x16xf32>) -> tensor<16x16xf16> {
  // expected-error @+1 {{'tile.mod' (t2) writes f16,}}
  %t2 = tile.mod %t1, %t1 to f16
  func.return %t2 : tensor<16x16xf16>
}
// CHECK-LABEL: func.func @f
// CHECK-NEXT: %t2_f32 = tile.mod %t1, %t1
// CHECK-NEXT: %t2 = tile.cast %t2_f32 to f16
// CHECK-NEXT: func.return
