// RUN: ascend-opt %s --split-input-file -p ascir-substitute-pow | filecheck %s --check-prefixes=CHECK,SAFE
// RUN: ascend-opt %s --split-input-file -p 'ascir-substitute-pow{allow-lossy=true}' | filecheck %s --check-prefixes=CHECK,LOSSY

ascir.graph @zero(%a: f32) {
  %x = ascir.load %a : [64]
  %n = ascir.scalar 0 : f32
  %p = ascir.pow %x, %n
  %out = ascir.store %p
  ascir.output %out
}
// CHECK-LABEL: @zero(
// CHECK-NEXT: %p_scalar = ascir.scalar 1 : f32
// CHECK-NEXT: %p_broadcast = ascir.broadcast %p_scalar : [64]
// CHECK-NEXT: %out = ascir.store %p_broadcast

// -----

// In f16 this exponent is 1.
ascir.graph @one(%a: f16) {
  %x = ascir.load %a : [64]
  %n = ascir.scalar 1.0001 : f16
  %p = ascir.pow %x, %n
  %out = ascir.store %p
  ascir.output %out
}
// CHECK-LABEL: @one(
// CHECK-NEXT: %x = ascir.load
// CHECK-NEXT: %out = ascir.store %x

// -----

ascir.graph @square(%a: f32) {
  %x = ascir.load %a : [64]
  %n = ascir.scalar 2 : f32
  %all = ascir.broadcast %n : [64]
  %p = ascir.pow %x, %all
  %out = ascir.store %p
  ascir.output %out
}
// CHECK-LABEL: @square(
// CHECK-NEXT: %x = ascir.load
// CHECK-NEXT: %p_mul = ascir.mul %x, %x
// CHECK-NEXT: %out = ascir.store %p_mul

// -----

ascir.graph @inverse(%a: f32) {
  %x = ascir.load %a : [64]
  %n = ascir.scalar -1 : f32
  %p = ascir.pow %x, %n
  %out = ascir.store %p
  ascir.output %out
}
// CHECK-LABEL: @inverse(
// CHECK-NEXT: %x = ascir.load
// CHECK-NEXT: %p_scalar = ascir.scalar 1
// CHECK-NEXT: %p_broadcast = ascir.broadcast %p_scalar : [64]
// CHECK-NEXT: %p_div = ascir.div %p_broadcast, %x

// -----

builtin.module attributes {ascend.arch = "3510"} {
  ascir.graph @inverse_in_bf16(%a: bf16) {
    %x = ascir.load %a : [64]
    %n = ascir.scalar -1 : bf16
    %p = ascir.pow %x, %n
    %out = ascir.store %p
    ascir.output %out
  }
}
// CHECK-LABEL: @inverse_in_bf16(
// CHECK: %p_true_div = ascir.true_div %p_broadcast, %x

// -----

ascir.graph @integer_cube(%a: i32) {
  %x = ascir.load %a : [64]
  %n = ascir.scalar 3 : i32
  %p = ascir.pow %x, %n
  %out = ascir.store %p
  ascir.output %out
}
// CHECK-LABEL: @integer_cube(
// CHECK-NEXT: %x = ascir.load
// CHECK-NEXT: %p_mul = ascir.mul %x, %x
// CHECK-NEXT: %p_mul1 = ascir.mul %p_mul, %x

// -----

ascir.graph @integer_inverse(%a: i32) {
  %x = ascir.load %a : [64]
  %n = ascir.scalar -1 : i32
  %p = ascir.pow %x, %n
  %out = ascir.store %p
  ascir.output %out
}
// CHECK-LABEL: @integer_inverse(
// CHECK-NEXT: %x = ascir.load
// CHECK-NEXT: %n = ascir.scalar
// CHECK-NEXT: %p = ascir.pow

// -----

ascir.graph @fourth(%a: f32) {
  %x = ascir.load %a : [64]
  %n = ascir.scalar 4 : f32
  %p = ascir.pow %x, %n
  %out = ascir.store %p
  ascir.output %out
}
// CHECK-LABEL: @fourth(
// SAFE: ascir.pow
// LOSSY-NEXT: %x = ascir.load
// LOSSY-NEXT: %p_mul = ascir.mul %x, %x
// LOSSY-NEXT: %p_mul1 = ascir.mul %p_mul, %p_mul

// -----

ascir.graph @root(%a: f32) {
  %x = ascir.load %a : [64]
  %n = ascir.scalar 0.5 : f32
  %p = ascir.pow %x, %n
  %out = ascir.store %p
  ascir.output %out
}
// CHECK-LABEL: @root(
// SAFE: ascir.pow
// LOSSY-NEXT: %x = ascir.load
// LOSSY-NEXT: %p_sqrt = ascir.sqrt %x

// -----

ascir.graph @inverse_root(%a: f32) {
  %x = ascir.load %a : [64]
  %n = ascir.scalar -0.5 : f32
  %p = ascir.pow %x, %n
  %out = ascir.store %p
  ascir.output %out
}
// CHECK-LABEL: @inverse_root(
// SAFE: ascir.pow
// LOSSY-NEXT: %x = ascir.load
// LOSSY: %p_sqrt = ascir.sqrt %x
// LOSSY-NEXT: %p_div = ascir.div %p_broadcast, %p_sqrt

// -----

ascir.graph @inverse_square(%a: f16) {
  %x = ascir.load %a : [64]
  %n = ascir.scalar -2 : f16
  %p = ascir.pow %x, %n
  %out = ascir.store %p
  ascir.output %out
}
// CHECK-LABEL: @inverse_square(
// SAFE: ascir.pow
// LOSSY-NEXT: %x = ascir.load
// LOSSY: %p_mul = ascir.mul %x, %x
// LOSSY-NEXT: %p_div = ascir.div %p_broadcast, %p_mul

// -----

// In f64 the power is the C library's, which need not give the bits of a product.
ascir.graph @double(%a: f64) {
  %x = ascir.load %a : [64]
  %n = ascir.scalar 2 : f64
  %p = ascir.pow %x, %n
  %out = ascir.store %p
  ascir.output %out
}
// CHECK-LABEL: @double(
// SAFE:  ascir.pow %x, %n
// LOSSY: ascir.mul %x, %x
