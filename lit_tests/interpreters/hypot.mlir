// RUN: ascend-run %s --engine numpy --input '[3, inf, 2e38]' --input '[4, nan, 0]' | filecheck %s
// RUN: ascend-run %s --engine jit --input '[3, inf, 2e38]' --input '[4, nan, 0]' | filecheck %s

func.func @hypot(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
  // CHECK: [5.0, inf, 2e+38]
  %y = tile.hypot %a, %b
  return %y : tensor<3xf32>
}
