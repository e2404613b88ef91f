// RUN: %roundtrip

// CHECK-LABEL: ascir.graph @memory(%a: f16) axes [z0 = s0, z1 = 2 * s1 + 1] {
// CHECK-NEXT: %dense = ascir.load %a : [s0, 8]
// CHECK-NEXT: %slice = ascir.load %a offset s0 floordiv 2 strides [16, -2] : [s0, 8]
// CHECK-NEXT: %column = ascir.load %a : [8] axes [1]
// CHECK-NEXT: %low = ascir.store %dense strides [16, 1]
// CHECK-NEXT: %both = ascir.store %slice into %low offset 8 strides [16, 1]
// CHECK-NEXT: %rows = ascir.store %column shape [s0, 8]
// CHECK-NEXT: ascir.output %both, %rows
ascir.graph @memory(%a: float16) axes [z0 = s0, z1 = 1 + s1 + s1] {
  %dense = ascir.load %a offset 0 : f16[s0, 8] axes [0, 1]
  %slice = ascir.load %a strides [16, -2] offset s0 floordiv 2 : [s0, 8]
  %column = ascir.load %a : !ascir.tensor<f16[8] axes [1]>
  %low = ascir.store %dense strides [16, 1]
  %both = ascir.store %slice into %low offset 8 strides [16, 1]
  %rows = ascir.store %column shape [s0, 8]
  ascir.output %both, %rows
}

// CHECK-LABEL: ascir.graph @scalars() {
// CHECK-NEXT: ascir.scalar inf : f32
// CHECK-NEXT: ascir.scalar -inf : f16
// CHECK-NEXT: ascir.scalar nan : bf16
// CHECK-NEXT: ascir.scalar -0.0 : f32
// CHECK-NEXT: ascir.scalar 1.0e-45 : f32
// CHECK-NEXT: ascir.scalar 18446744073709551615 : u64
// CHECK-NEXT: ascir.scalar 0.1 : f16[2, 3]
ascir.graph @scalars() {
  %a = ascir.scalar inf : f32
  %b = ascir.scalar -inf : f16
  %c = ascir.scalar nan : bf16
  %d = ascir.scalar -0.0 : f32
  %e = ascir.scalar 1.0e-45 : f32
  %f = ascir.scalar 18446744073709551615 : u64
  %g = ascir.scalar 0.1 : f16[2, 3]
  ascir.output
}

// CHECK-LABEL: ascir.graph @layout(%a: f32) {
// CHECK: %h = ascir.cast %x to f16{{$}}
// CHECK-NEXT: %q = ascir.cast %x to i8 mode floor saturate{{$}}
// CHECK-NEXT: %w = ascir.cast %x to i8 saturate false{{$}}
// CHECK-NEXT: %b = ascir.broadcast %x : [s0, 4]
// CHECK-NEXT: %t = ascir.transpose %b perm [1, 0]{{$}}
// CHECK-NEXT: %c = ascir.concat %b, %x, %b dim 1{{$}}
// CHECK-NEXT: ascir.sum %c dims [1]{{$}}
// CHECK-NEXT: ascir.mean %c dims [0, 1]{{$}}
// CHECK-NEXT: ascir.prod %t dims [0]{{$}}
// CHECK-NEXT: ascir.max %t dims [1]{{$}}
// CHECK-NEXT: ascir.min %t dims []{{$}}
ascir.graph @layout(%a: f32) {
  %x = ascir.load %a : [s0, 1]
  %h = ascir.cast %x to f16
  %q = ascir.cast %x to i8 mode floor saturate
  %w = ascir.cast %x saturate false : i8[s0, 1]
  %b = ascir.broadcast %x : [s0, 4]
  %t = ascir.transpose %b perm [1, 0] : [4, s0] axes [1, 0]
  %c = ascir.concat %b, %x, %b dim 1 : [s0, 9]
  %sum = ascir.sum %c dims [1] : [s0, 1]
  %mean = ascir.mean %c dims [0, 1]
  %prod = ascir.prod %t dims [0]
  %max = ascir.max %t dims [1]
  %min = ascir.min %t dims []
  ascir.output
}

// CHECK-LABEL: ascir.graph @"fused/top"(%in: f16) {
// CHECK-NEXT: %p, %q = ascir.call @memory(%in) : f16, f16
// CHECK-NEXT: ascir.call @scalars(){{$}}
// CHECK-NEXT: ascir.output %q
ascir.graph @"fused/top"(%in: f16) {
  %p, %q = ascir.call @memory(%in) : f16, f16
  ascir.call @scalars()
  ascir.output %q
}
