// REQUIRES: mlir-opt, mlir-runner
// RUN: ascend-opt %S/../../interpreters/loop.mlir -p ascend-lower-to-linalg | sed '1d; /^}/d' > %t
// RUN: cat %t %s | %mlir-opt --one-shot-bufferize=bufferize-function-boundaries \
// RUN:   --convert-linalg-to-loops --expand-strided-metadata --lower-affine --convert-scf-to-cf \
// RUN:   --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | %mlir-runner --entry-point-result=void %mlir-libs | filecheck %s

// CHECK:      [-5.75, -6.5]]
// CHECK:      [-5.75, -6.5],
// CHECK-NEXT: [2.5, 3],
// CHECK-NEXT: [-2.5, -3],
// CHECK-NEXT: [1, 2]]
func.func @main() {
  %x = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0], [7.0, 8.0]]> : tensor<4x2xf32>
  %last, %all = call @recurrence(%x) : (tensor<4x2xf32>) -> (tensor<1x2xf32>, tensor<4x2xf32>)
  %0 = tensor.cast %last : tensor<1x2xf32> to tensor<*xf32>
  %1 = tensor.cast %all : tensor<4x2xf32> to tensor<*xf32>
  call @printMemrefF32(%0) : (tensor<*xf32>) -> ()
  call @printMemrefF32(%1) : (tensor<*xf32>) -> ()
  return
}

func.func private @printMemrefF32(tensor<*xf32> {bufferization.access = "read"})
