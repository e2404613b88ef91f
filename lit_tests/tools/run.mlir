// RUN: ascend-opt %s | ascend-run - --input '[[0.1, 65520], [-0.0, nan]]' | filecheck %s
// RUN: ascend-run %s --input '[[0.1, 65520], [1e-9, 1]]' --trace | filecheck %s --check-prefix TRACE

func.func @narrow(%x: tensor<2x2xf32>) -> tensor<2x2xf16> {
  %y = tile.cast %x to f16
  return %y : tensor<2x2xf16>
}

// CHECK:      y: f16[2, 2]
// CHECK-NEXT:   [0.099975586, inf]
// CHECK-NEXT:   [-0.0, nan]

// TRACE:      value op type min max NaN inf overflow underflow at
// TRACE-NEXT: y tile.cast f16[2, 2] 0 1 0 1 1 1 {{.*}}run.mlir:5:3
