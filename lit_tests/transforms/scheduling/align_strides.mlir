// RUN: ascend-opt %s -p ascir-align-strides | filecheck %s

ascir.graph @align(%x: f16) axes [z0 = 3, z1 = 5, z2 = s0] {
  // CHECK: %load = {{.*}} vector [z0: 80 * (s0 ceildiv 16), z1: 16 * (s0 ceildiv 16), z2: 1]
  %load = ascir.load %x schedule [z0, z1, z2] vector [z0, z1, z2] : [3, 5, s0]
  // CHECK: %byte = {{.*}} vector [z0: 160 * (s0 ceildiv 32), z1: 32 * (s0 ceildiv 32), z2: 1]
  %byte = ascir.cast %load to i8 schedule [z0, z1, z2] vector [z0, z1, z2]
  // The instruction gives an AR result densely, and a store takes its operand as it lies.
  // CHECK: %ar = {{.*}} vector [z0: 5, z1: 1, z2: 0]
  %ar = ascir.max %load dims [2] schedule [z0, z1, z2] vector [z0, z1, z2]
  // CHECK: %y = {{.*}} vector [z0: 5, z1: 1, z2: 0]
  %y = ascir.store %ar schedule [z0, z1, z2] vector [z0, z1, z2]
  // CHECK: %ra = {{.*}} vector [z0: 0, z1: 16 * (s0 ceildiv 16), z2: 1]
  %ra = ascir.max %load dims [0] schedule [z0, z1, z2] vector [z0, z1, z2]
  // CHECK: %column = {{.*}} vector [z0: 16, z1: 1, z2: 0]
  %column = ascir.abs %ar schedule [z0, z1, z2] vector [z0, z1, z2]
  ascir.output %y
}
