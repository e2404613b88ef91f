// RUN: ascend-opt %s --split-input-file -p ascir-improve-precision | filecheck %s --check-prefixes=CHECK,SAFE
// RUN: ascend-opt %s --split-input-file -p 'ascir-improve-precision{allow-lossy=true}' | filecheck %s --check-prefixes=CHECK,LOSSY

// A constant keeps the value that it had in f16.
ascir.graph @chain(%a: f16) {
  %x = ascir.load %a : [4, 8]
  %tenth = ascir.scalar 0.1 : f16
  %scaled = ascir.mul %x, %tenth
  %sum = ascir.sum %scaled dims [1]
  %out = ascir.store %sum
  ascir.output %out
}
// CHECK-LABEL: @chain(
// CHECK-NEXT: %x = ascir.load
// CHECK-NEXT: %x_cast_to_f32 = ascir.cast %x to f32
// SAFE-NEXT:  %tenth = ascir.scalar 0.0999755859375 : f32
// LOSSY-NEXT: %tenth = ascir.scalar 0.1 : f32
// CHECK-NEXT: %scaled = ascir.mul %x_cast_to_f32, %tenth
// CHECK-NEXT: %sum = ascir.sum %scaled dims [1]
// CHECK-NEXT: %sum_cast_to_f16 = ascir.cast %sum to f16
// CHECK-NEXT: %out = ascir.store %sum_cast_to_f16

// -----

// A rounding that the graph asks for stays.
ascir.graph @deliberate(%a: f32) {
  %x = ascir.load %a : [8]
  %half = ascir.cast %x to bf16
  %exp = ascir.exp %half
  %full = ascir.cast %exp to f32
  %out = ascir.store %full
  ascir.output %out
}
// CHECK-LABEL: @deliberate(
// CHECK-NEXT: %x = ascir.load
// SAFE-NEXT:  %half = ascir.cast %x to bf16
// SAFE-NEXT:  %half_cast_to_f32 = ascir.cast %half to f32
// SAFE-NEXT:  %exp = ascir.exp %half_cast_to_f32
// LOSSY-NEXT: %exp = ascir.exp %x
// CHECK-NEXT: %out = ascir.store %exp

// -----

// 2201 has no cast from f32 to i8, so that goes through f16. From bf16 it rounds to i32, and from
// f32 it would truncate, so the mode is written out.
ascir.graph @to_integers(%a: f16, %b: bf16) {
  %x = ascir.load %a : [8]
  %neg = ascir.neg %x
  %byte = ascir.cast %neg to i8
  %y = ascir.load %b : [8]
  %abs = ascir.abs %y
  %word = ascir.cast %abs to i32
  %bytes = ascir.store %byte
  %words = ascir.store %word
  ascir.output %bytes, %words
}
// CHECK-LABEL: @to_integers(
// CHECK:      %neg_cast_to_f16 = ascir.cast %neg to f16
// CHECK-NEXT: %byte = ascir.cast %neg_cast_to_f16 to i8
// CHECK:      %abs = ascir.abs %y_cast_to_f32
// CHECK-NEXT: %word = ascir.cast %abs to i32 mode rint

// -----

ascir.graph @only_moves(%a: f16) {
  %x = ascir.load %a : [1, 8]
  %rows = ascir.broadcast %x : [4, 8]
  %out = ascir.store %rows
  ascir.output %out
}
// CHECK-LABEL: @only_moves(
// CHECK-NOT: ascir.cast

// -----

ascir.graph @has_concat(%a: f16) {
  %x = ascir.load %a : [8]
  %exp = ascir.exp %x
  %both = ascir.concat %x, %exp dim 0
  %out = ascir.store %both
  ascir.output %out
}
// CHECK-LABEL: @has_concat(
// CHECK-NOT: ascir.cast
