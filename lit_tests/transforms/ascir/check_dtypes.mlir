// RUN: not ascend-opt %s -p ascir-check-dtypes 2>&1 | filecheck %s
// RUN: ascend-opt %s --arch 3510 -p ascir-check-dtypes | filecheck %s --check-prefix=NEWER

// NEWER: ascir.graph @needs_3510
ascir.graph @needs_3510(%a: bf16, %b: f32) {
  %x = ascir.load %a : [4]
  %y = ascir.load %b : [4]
  // CHECK: :[[# @LINE + 1]]:{{.*}} (sum) cannot take bf16 on 2201, only {{.*}}f32
  %sum = ascir.add %x, %x
  %copy = ascir.cast %y to f32
  // CHECK-NEXT: :[[# @LINE + 1]]:{{.*}} (byte) cannot give i8 from f32 on 2201, only {{.*}}f16
  %byte = ascir.cast %y to i8
  // CHECK-NEXT: :[[# @LINE + 1]]:{{.*}} (sin) does not exist on 2201
  %sin = ascir.sin %y
  // CHECK-NOT: error
  %exp = ascir.exp %y
  ascir.output
}
