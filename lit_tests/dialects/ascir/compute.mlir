// RUN: %roundtrip

// CHECK-LABEL: @elementwise
ascir.graph @elementwise(%a: f16, %b: i32) {
  %x = ascir.load %a : [s0, 8]
  %n = ascir.load %b : [1, 8]
  // CHECK: %axpy = ascir.axpy %x, %x alpha 0.5
  %axpy = ascir.axpy %x, %x alpha 0.5
  // CHECK-NEXT: %leaky = ascir.leaky_relu %x negative_slope 0.01
  %leaky = ascir.leaky_relu %x negative_slope 0.01
  // CHECK-NEXT: %ratio = ascir.true_div %n, %n{{$}}
  %ratio = ascir.true_div %n, %n : f32[1, 8]
  // CHECK-NEXT: %less = ascir.lt %x, %axpy{{$}}
  %less = ascir.lt %x, %axpy to u8
  // CHECK-NEXT: %nan = ascir.isnan %x to bool
  %nan = ascir.isnan %x : bool[s0, 8]
  // CHECK-NEXT: %chosen = ascir.where %less, %n, %n{{$}}
  %chosen = ascir.where %less, %n, %n : i32[s0, 8]
  // CHECK-NEXT: %whole = ascir.floor_to_int %x to i32
  %whole = ascir.floor_to_int %x
  // CHECK-NEXT: %t = ascir.shifted_chebyshev_polynomial_t %ratio n 3
  %t = ascir.shifted_chebyshev_polynomial_t %ratio n 3
  // CHECK-NEXT: %m, %e = ascir.frexp %ratio{{$}}
  %m, %e = ascir.frexp %ratio : [1, 8], i32[1, 8]
  ascir.output
}

// CHECK-LABEL: @shapes
ascir.graph @shapes(%a: f32, %b: i64) {
  %x = ascir.load %a : [s0, 8]
  %i = ascir.load %b : [3, 2]
  // CHECK: %left, %right = ascir.split %x dim 1 gid 4 : [s0, 3], [s0, 5]
  %left, %right = ascir.split %x dim 1 gid 4 : [s0, 3], [s0, 5]
  // CHECK-NEXT: %rows = ascir.gather %x, %i negative_index_support{{$}}
  %rows = ascir.gather %x, %i axis 0 negative_index_support : [3, 2, 8]
  // CHECK-NEXT: %picked = ascir.indirect_load %x, %i axis 1{{$}}
  %picked = ascir.indirect_load %x, %i axis 1 : [3, 2]
  // CHECK-NEXT: %best = ascir.arg_max %x dims [1]{{$}}
  %best = ascir.arg_max %x dims [1] : i64[s0, 1]
  // CHECK-NEXT: %gram = ascir.mat_mul %x, %x transpose_x2 has_relu{{$}}
  %gram = ascir.mat_mul %x, %x has_relu transpose_x2 : [s0, s0]
  %image = ascir.load %a : [s0, 4, 9, 9]
  %filter = ascir.load %a : [6, 2, 3, 3]
  // CHECK: %conv = ascir.conv2d %image, %filter strides [2, 2] groups 2 pad_mode SAME{{$}}
  %conv = ascir.conv2d %image, %filter strides [2, 2] groups 2 pad_mode SAME : [s0, 6, 5, 5]
  // CHECK-NEXT: %size = ascir.index_expr s0 : i32
  %size = ascir.index_expr s0 : i32
  // CHECK-NEXT: %given = ascir.scalar_data %a{{$}}
  %given = ascir.scalar_data %a
  // CHECK-NEXT: %scratch = ascir.workspace label "w0" : f16
  %scratch = ascir.workspace label "w0" : f16
  // CHECK-NEXT: %fused = ascir.vector_func %x, @body : [s0, 8]
  %fused = ascir.vector_func %x, @body : [s0, 8]
  // CHECK-NEXT: %lost = ascir.unsupported error_msg "aten.sort" : f32
  %lost = ascir.unsupported error_msg "aten.sort" : f32
  ascir.output
}

ascir.graph @body(%a: f32) {
  ascir.output %a
}
