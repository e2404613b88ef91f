// RUN: ascend-opt %s --split-input-file -p ascir-merge-subgraphs,ascir-sink-casts | filecheck %s

// As Inductor writes it: the graphs before and after the concat each have one flat axis.
ascir.graph @before(%a: f32) axes [p = 4 * s0] {
  %x = ascir.load %a : [4 * s0]
  %abs = ascir.abs %x
  %s = ascir.store %abs
  ascir.output %s
}
ascir.graph @join(%a: f32, %b: f32) axes [z0 = s0, z1 = 12] {
  %left = ascir.load %a : [s0, 4]
  %right = ascir.load %b : [s0, 8]
  %both = ascir.concat %left, %right dim 1
  %s = ascir.store %both
  ascir.output %s
}
ascir.graph @after(%a: f32) axes [q = 12 * s0] {
  %y = ascir.load %a : [12 * s0]
  %half = ascir.cast %y to f16
  %s = ascir.store %half
  ascir.output %s
}
ascir.graph @cat(%a: f32, %b: f32) {
  %first = ascir.call @before(%a) : f32
  %second = ascir.call @join(%first, %b) : f32
  %out = ascir.call @after(%second) : f16
  ascir.output %out
}
// CHECK:      builtin.module
// CHECK-NEXT: ascir.graph @cat(%a: f32, %b: f32) axes [z0 = s0, z1 = 12] {
// CHECK-NEXT: %x = ascir.load %a : [s0, 4]
// CHECK-NEXT: %abs = ascir.abs %x
// CHECK-NEXT: %right = ascir.load %b : [s0, 8]
// CHECK-NEXT: %[[LEFT:.*]] = ascir.cast %abs to f16
// CHECK-NEXT: %[[RIGHT:.*]] = ascir.cast %right to f16
// CHECK-NEXT: %both = ascir.concat %[[LEFT]], %[[RIGHT]] dim 1
// CHECK-NEXT: %out = ascir.store %both

// -----

// The second call merges with the first, whose result is also an output. The third reads
// transposed, and stays apart.
ascir.graph @negate(%a: f32) axes [z0 = 3, z1 = 4] {
  %x = ascir.load %a : [3, 4]
  %neg = ascir.neg %x
  %s = ascir.store %neg
  ascir.output %s
}
ascir.graph @turn(%a: f32) axes [z0 = 4, z1 = 3] {
  %x = ascir.load %a strides [1, 4] : [4, 3]
  %s = ascir.store %x
  ascir.output %s
}
ascir.graph @partly(%a: f32) {
  %once = ascir.call @negate(%a) : f32
  %twice = ascir.call @negate(%once) : f32
  %turned = ascir.call @turn(%twice) : f32
  ascir.output %once, %turned
}
// CHECK-LABEL: ascir.graph @negate(
// CHECK-NEXT: ascir.load
// CHECK-NEXT: %neg = ascir.neg
// CHECK-NEXT: %once = ascir.store %neg
// CHECK-NEXT: ascir.neg %neg
// CHECK-LABEL: ascir.graph @partly(
// CHECK-NEXT: %once, %twice = ascir.call @negate(%a) : f32, f32
// CHECK-NEXT: %turned = ascir.call @turn(%twice) : f32

// -----

// The flat producer moves onto the consumer's axes.
ascir.graph @roots(%a: f32) axes [p = 3] {
  %x = ascir.load %a : [3]
  %root = ascir.sqrt %x
  %s = ascir.store %root
  ascir.output %s
}
ascir.graph @spread(%a: f32) axes [z0 = 3, z1 = 4] {
  %column = ascir.load %a : [3, 1]
  %all = ascir.broadcast %column : [3, 4]
  %s = ascir.store %all
  ascir.output %s
}
ascir.graph @rows(%a: f32) {
  %column = ascir.call @roots(%a) : f32
  %out = ascir.call @spread(%column) : f32
  ascir.output %out
}
// CHECK-LABEL: ascir.graph @rows(%a: f32) axes [z0 = 3, z1 = 4]
// CHECK-NEXT: %x = ascir.load %a : [3, 1]
// CHECK-NEXT: %root = ascir.sqrt %x
// CHECK-NEXT: %all = ascir.broadcast %root : [3, 4]

// -----

// The load walks the addresses of the last store, but two stores fill the buffer.
ascir.graph @two_stores(%a: f32) {
  %x = ascir.load %a : [4]
  %tail = ascir.store %x offset 4
  %both = ascir.store %x into %tail
  ascir.output %both
}
ascir.graph @head(%a: f32) {
  %x = ascir.load %a : [4]
  %s = ascir.store %x
  ascir.output %s
}
ascir.graph @chained(%a: f32) {
  %both = ascir.call @two_stores(%a) : f32
  %out = ascir.call @head(%both) : f32
  ascir.output %out
}
// CHECK-LABEL: ascir.graph @chained(
// CHECK-NEXT: ascir.call @two_stores
// CHECK-NEXT: ascir.call @head
