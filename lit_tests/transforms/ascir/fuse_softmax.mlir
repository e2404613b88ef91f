// RUN: ascend-opt %s --split-input-file --arch 3510 -p ascir-fuse-softmax | filecheck %s

ascir.graph @rows(%a: f16) {
  %x = ascir.load %a : [8, 8]
  %max = ascir.max %x dims [1]
  %maxes = ascir.broadcast %max : [8, 8]
  %sub = ascir.sub %x, %maxes
  %exp = ascir.exp %sub
  %sum = ascir.sum %exp dims [1]
  %sums = ascir.broadcast %sum : [8, 8]
  %div = ascir.true_div %exp, %sums
  %out = ascir.store %div
  ascir.output %out
}
// CHECK-LABEL: @rows(
// CHECK-NEXT: %x = ascir.load
// CHECK-NEXT: %div_softmax = ascir.softmax %x
// CHECK-NEXT: %out = ascir.store %div_softmax

// -----

// Softmax works along the last dimension, and this does not.
ascir.graph @columns(%a: f32) {
  %x = ascir.load %a : [8, 8]
  %max = ascir.max %x dims [0]
  %maxes = ascir.broadcast %max : [8, 8]
  %sub = ascir.sub %x, %maxes
  %exp = ascir.exp %sub
  %sum = ascir.sum %exp dims [0]
  %sums = ascir.broadcast %sum : [8, 8]
  %div = ascir.true_div %exp, %sums
  %out = ascir.store %div
  ascir.output %out
}
// CHECK-LABEL: @columns(
// CHECK-NOT: ascir.softmax

// -----

ascir.graph @sum_is_kept(%a: f32) {
  %x = ascir.load %a : [8, 8]
  %max = ascir.max %x dims [1]
  %maxes = ascir.broadcast %max : [8, 8]
  %sub = ascir.sub %x, %maxes
  %exp = ascir.exp %sub
  %sum = ascir.sum %exp dims [1]
  %sums = ascir.broadcast %sum : [8, 8]
  %div = ascir.true_div %exp, %sums
  %out = ascir.store %div
  %totals = ascir.store %sum
  ascir.output %out, %totals
}
// CHECK-LABEL: @sum_is_kept(
// CHECK-NOT: ascir.softmax

// -----

ascir.graph @plain_div(%a: f32) {
  %x = ascir.load %a : [8, 8]
  %max = ascir.max %x dims [1]
  %maxes = ascir.broadcast %max : [8, 8]
  %sub = ascir.sub %x, %maxes
  %exp = ascir.exp %sub
  %sum = ascir.sum %exp dims [1]
  %sums = ascir.broadcast %sum : [8, 8]
  %div = ascir.div %exp, %sums
  %out = ascir.store %div
  ascir.output %out
}
// CHECK-LABEL: @plain_div(
// CHECK-NOT: ascir.softmax
