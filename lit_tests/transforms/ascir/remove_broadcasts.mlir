// RUN: ascend-opt %s --split-input-file -p ascir-remove-scalar-broadcasts,ascir-rewrite-masked-fill,ascir-fold-broadcasts | filecheck %s

ascir.graph @swapped(%a: f32) {
  %x = ascir.load %a : [4, 8]
  %two = ascir.scalar 2 : f32
  %row = ascir.broadcast %two : [1, 8]
  %all = ascir.broadcast %row : [4, 8]
  %mul = ascir.mul %all, %x
  %sub = ascir.sub %all, %mul
  %out = ascir.store %sub
  ascir.output %out
}
// CHECK-LABEL: @swapped(
// CHECK:      %two = ascir.scalar
// CHECK-NEXT: %mul = ascir.mul %x, %two
// CHECK-NEXT: %sub = ascir.sub %two, %mul

// -----

// `lt` takes a scalar on its right only, and cannot swap. So no user changes.
ascir.graph @one_user_refuses(%a: f32) {
  %x = ascir.load %a : [8]
  %two = ascir.scalar 2 : f32
  %all = ascir.broadcast %two : [8]
  %add = ascir.add %all, %x
  %lt = ascir.lt %all, %add
  %out = ascir.store %lt
  ascir.output %out
}
// CHECK-LABEL: @one_user_refuses(
// CHECK:      %add = ascir.add %all, %x
// CHECK-NEXT: %lt = ascir.lt %all, %add

// -----

ascir.graph @one_element(%a: f32) {
  %x = ascir.load %a : [8]
  %max = ascir.max %x dims [0]
  %all = ascir.broadcast %max : [8]
  %sub = ascir.sub %x, %all
  %out = ascir.store %sub
  ascir.output %out
}
// CHECK-LABEL: @one_element(
// CHECK: %sub = ascir.sub %x, %max

// -----

builtin.module attributes {ascend.arch = "3510"} {
  ascir.graph @one_element_on_3510(%a: f32) {
    %x = ascir.load %a : [8]
    %max = ascir.max %x dims [0]
    %all = ascir.broadcast %max : [8]
    %sub = ascir.sub %x, %all
    %out = ascir.store %sub
    ascir.output %out
  }
}
// CHECK-LABEL: @one_element_on_3510(
// CHECK: %sub = ascir.sub %x, %all

// -----

ascir.graph @masked_fill(%a: f16, %m: u8) {
  %x = ascir.load %a : [8]
  %mask = ascir.load %m : [8]
  %low = ascir.scalar -inf : f16
  %all = ascir.broadcast %low : [8]
  %fill = ascir.masked_fill %x, %mask, %all
  %out = ascir.store %fill
  ascir.output %out
}
// CHECK-LABEL: @masked_fill(
// CHECK: %fill = ascir.select %mask, %low, %x

// -----

ascir.graph @chain(%a: f16) {
  %x = ascir.load %a : [1, 1, 1, 2]
  %first = ascir.broadcast %x : [1, 1, 3, 2]
  %shared = ascir.broadcast %first : [1, 4, 3, 2]
  %last = ascir.broadcast %shared : [5, 4, 3, 2]
  %part = ascir.store %shared
  %whole = ascir.store %last
  ascir.output %part, %whole
}
// CHECK-LABEL: @chain(
// CHECK-NEXT: %x = ascir.load
// CHECK-NEXT: %shared = ascir.broadcast %x : [1, 4, 3, 2]
// CHECK-NEXT: %last = ascir.broadcast %shared : [5, 4, 3, 2]
