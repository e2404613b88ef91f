// RUN: ascend-opt %s -p cse,dce,canonicalize | filecheck %s

// Equal loads and scalars merge. Zeros of two signs do not, and each store keeps its own buffer.
// CHECK-LABEL: @common
// CHECK-NEXT: %x = ascir.load %a : [4]
// CHECK-NEXT: %nan = ascir.scalar nan : f32
// CHECK-NEXT: %zero = ascir.scalar 0.0 : f32
// CHECK-NEXT: %minus = ascir.scalar -0.0 : f32
// CHECK-NEXT: %p = ascir.add %x, %nan
// CHECK-NEXT: %z = ascir.add %zero, %minus
// CHECK-NEXT: %first = ascir.store %p
// CHECK-NEXT: %second = ascir.store %p
// CHECK-NEXT: %third = ascir.store %z
ascir.graph @common(%a: f32) {
  %x = ascir.load %a : [4]
  %y = ascir.load %a offset 0 : [4]
  %nan = ascir.scalar nan : f32
  %again = ascir.scalar nan : f32
  %zero = ascir.scalar 0.0 : f32
  %minus = ascir.scalar -0.0 : f32
  %p = ascir.add %x, %nan
  %q = ascir.add %y, %again
  %z = ascir.add %zero, %minus
  %first = ascir.store %p
  %second = ascir.store %q
  %third = ascir.store %z
  ascir.output %first, %second, %third
}

// Whatever no output needs goes, stores too. A store that another one continues stays.
// CHECK-LABEL: @dead
// CHECK-NEXT: %x = ascir.load %a : [1, 4]
// CHECK-NEXT: %low = ascir.store %x
// CHECK-NEXT: %both = ascir.store %x into %low offset 4
// CHECK-NEXT: ascir.output %both
ascir.graph @dead(%a: f32) {
  %x = ascir.load %a : [1, 4]
  %b = ascir.broadcast %x : [2, 4]
  %t = ascir.transpose %b perm [1, 0]
  %c = ascir.concat %t, %t dim 0
  %s = ascir.sum %c dims [0]
  %unread = ascir.store %s
  %low = ascir.store %x
  %both = ascir.store %x into %low offset 4
  ascir.output %both
}

// A copy and an exact round trip fold. A round trip that rounds or saturates stays.
// CHECK-LABEL: @casts
// CHECK-NEXT: %x = ascir.load %a : [4]
// CHECK-NEXT: %wide = ascir.cast %x to f32
// CHECK-NEXT: %clamped = ascir.cast %wide to f16 saturate
// CHECK-NEXT: %narrow = ascir.cast %x to bf16
// CHECK-NEXT: %rounded = ascir.cast %narrow to f16
// CHECK-NEXT: ascir.concat %x, %clamped, %rounded dim 0
ascir.graph @casts(%a: f16) {
  %x = ascir.load %a : [4]
  %copy = ascir.cast %x to f16
  %wide = ascir.cast %copy to f32
  %back = ascir.cast %wide to f16
  %clamped = ascir.cast %wide to f16 saturate
  %narrow = ascir.cast %x to bf16
  %rounded = ascir.cast %narrow to f16
  %all = ascir.concat %back, %clamped, %rounded dim 0
  %out = ascir.store %all
  ascir.output %out
}
