// RUN: ascend-opt %s -t ascir-script -o %t.py
// RUN: filecheck %s < %t.py
// RUN: ascend-opt %t.py | filecheck %s --check-prefix=BACK

ascir.graph @row_sums(%a: f32) axes [z0 = s0 ceildiv 2, z1 = 8] {
  %x = ascir.load %a offset 1 strides [16, 2] : [s0 ceildiv 2, 8]
  %sum = ascir.sum %x dims [1]
  %out = ascir.store %sum
  ascir.output %out
}

// CHECK: row_sums = ascir.HintGraph('row_sums')
// CHECK-NEXT: s0 = row_sums.create_size('s0')
// CHECK-NEXT: z0 = row_sums.create_axis('z0', (-(-s0 // 2)))
// CHECK: x = ascir.ops.Load('x', row_sums)
// CHECK-NEXT: x.attr.sched.axis = [z0, z1]
// CHECK-NEXT: x.attr.ir_attr.offset = 1
// CHECK-NEXT: x.x = a.y
// CHECK: x.y.strides = [16, 2]
// CHECK: sum.y.strides = [1, 0]
// CHECK: out.x = out_store.y
// CHECK: fuser.schedule(row_sums)

// BACK: ascir.graph @row_sums(%a: f32) axes [z0 = s0 ceildiv 2, z1 = 8] {
// BACK-NEXT: %x = ascir.load %a offset 1 strides [16, 2] : [s0 ceildiv 2, 8]
// BACK-NEXT: %sum = ascir.sum %x dims [1]
// BACK-NEXT: %out = ascir.store %sum
