// RUN: ascend-opt %s --split-input-file --arch 3510 -p ascir-unify-dtypes | filecheck %s

// 3510 has exp and sqrt in f32 only, and add in bf16 too.
ascir.graph @widened(%a: bf16) {
  %x = ascir.load %a : [8]
  %exp = ascir.exp %x
  %sqrt = ascir.sqrt %exp
  %add = ascir.add %sqrt, %x
  %out = ascir.store %add
  ascir.output %out
}
// CHECK-LABEL: @widened(
// CHECK-NEXT: %x = ascir.load
// CHECK-NEXT: %x_cast_to_f32 = ascir.cast %x to f32
// CHECK-NEXT: %exp = ascir.exp %x_cast_to_f32
// CHECK-NEXT: %sqrt = ascir.sqrt %exp
// CHECK-NEXT: %sqrt_cast_to_bf16 = ascir.cast %sqrt to bf16
// CHECK-NEXT: %add = ascir.add %sqrt_cast_to_bf16, %x

// -----

// Integers wrap between two widened ops. A square would overflow f16, and is left.
ascir.graph @integers(%a: u8) {
  %x = ascir.load %a : [8]
  %mul = ascir.mul %x, %x
  %ne = ascir.ne %mul, %x
  %square = ascir.square %ne
  %out = ascir.store %square
  ascir.output %out
}
// CHECK-LABEL: @integers(
// CHECK-NEXT: %x = ascir.load
// CHECK-NEXT: %x_cast_to_i16 = ascir.cast %x to i16
// CHECK-NEXT: %mul = ascir.mul %x_cast_to_i16, %x_cast_to_i16
// CHECK-NEXT: %mul_cast_to_u8 = ascir.cast %mul to u8
// CHECK-NEXT: %[[WRAPPED:.*]] = ascir.cast %mul_cast_to_u8 to i16
// CHECK-NEXT: %ne = ascir.ne %[[WRAPPED]], %x_cast_to_i16
// CHECK-NEXT: %square = ascir.square %ne

// -----

ascir.graph @casts(%a: i8) {
  %x = ascir.load %a : [8]
  %half = ascir.cast %x to f16
  %full = ascir.cast %half to f32
  %copy = ascir.cast %full to f32
  %again = ascir.cast %x to f32
  %add = ascir.add %copy, %again
  %out = ascir.store %add
  ascir.output %out
}
// CHECK-LABEL: @casts(
// CHECK-NEXT: %x = ascir.load
// CHECK-NEXT: %full = ascir.cast %x to f32
// CHECK-NEXT: %add = ascir.add %full, %full

// -----

// -1 through u8 is 255, and casts that round differently are not shared.
ascir.graph @casts_that_stay(%a: i8, %b: f32) {
  %x = ascir.load %a : [8]
  %unsigned = ascir.cast %x to u8
  %short = ascir.cast %unsigned to i16
  %y = ascir.load %b : [8]
  %down = ascir.cast %y to i16 mode floor
  %up = ascir.cast %y to i16 mode ceil
  %clip = ascir.clip_by_value %short, %down, %up
  %out = ascir.store %clip
  ascir.output %out
}
// CHECK-LABEL: @casts_that_stay(
// CHECK: %short = ascir.cast %unsigned to i16
// CHECK: ascir.clip_by_value %short, %down, %up

// -----

// A product in i8 wraps, but the chip's cast from i16 to i8 would clamp.
ascir.graph @still_wraps(%a: i8) {
  %x = ascir.load %a : [8]
  %mul = ascir.mul %x, %x
  %out = ascir.store %mul
  ascir.output %out
}
// CHECK-LABEL: @still_wraps(
// CHECK: ascir.cast %mul to i8 saturate false
