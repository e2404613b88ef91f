builtin.module {
  func.func @variance(%x: tensor<?xf16>, %s0: index) -> tensor<?x1xf16> attributes {ascend.outputs = ["y"], ascend.sizes = ["s0"]} {
    %c64 = arith.constant 64 : index
    %0 = arith.muli %c64, %s0 : index
    %1 = tensor.extract_slice %x[0] [%0] [1] : tensor<?xf16> to tensor<?xf16>
    %v = tensor.expand_shape %1 [[0 : i64, 1 : i64]] output_shape [%s0, 64] : tensor<?xf16> into tensor<?x64xf16>
    %2 = tensor.empty(%s0) : tensor<?x64xf16>
    %square = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v, %v : tensor<?x64xf16>, tensor<?x64xf16>) outs(%2 : tensor<?x64xf16>) {
    ^bb0(%3: f16, %4: f16, %5: f16):
      %6 = arith.extf %3 : f16 to f32
      %7 = arith.extf %4 : f16 to f32
      %8 = arith.mulf %6, %7 : f32
      %9 = arith.truncf %8 : f32 to f16
      linalg.yield %9 : f16
    } -> tensor<?x64xf16>
    %10 = tensor.empty(%s0) : tensor<?x64xf32>
    %11 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%square : tensor<?x64xf16>) outs(%10 : tensor<?x64xf32>) {
    ^bb0(%12: f16, %13: f32):
      %14 = arith.extf %12 : f16 to f32
      linalg.yield %14 : f32
    } -> tensor<?x64xf32>
    %15 = func.call @ordered_sum_f32_dims_1(%11) : (tensor<?x64xf32>) -> tensor<?x1xf32>
    %16 = arith.constant 1.000000e+00 : f32
    %17 = arith.constant 64 : i64
    %18 = tensor.empty() : tensor<f32>
    %19 = linalg.generic {indexing_maps = [affine_map<() -> ()>], iterator_types = []} outs(%18 : tensor<f32>) {
    ^bb0(%20: f32):
      %21 = arith.sitofp %17 : i64 to f32
      linalg.yield %21 : f32
    } -> tensor<f32>
    %22 = tensor.empty() : tensor<f32>
    %23 = linalg.generic {indexing_maps = [affine_map<() -> ()>, affine_map<() -> ()>], iterator_types = []} ins(%19 : tensor<f32>) outs(%22 : tensor<f32>) {
    ^bb0(%24: f32, %25: f32):
      %26 = arith.divf %16, %24 : f32
      linalg.yield %26 : f32
    } -> tensor<f32>
    %27 = tensor.empty(%s0) : tensor<?x1xf16>
    %mean_square = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> ()>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%15, %23 : tensor<?x1xf32>, tensor<f32>) outs(%27 : tensor<?x1xf16>) {
    ^bb0(%28: f32, %29: f32, %30: f16):
      %31 = arith.mulf %28, %29 : f32
      %32 = arith.truncf %31 : f32 to f16
      linalg.yield %32 : f16
    } -> tensor<?x1xf16>
    %33 = tensor.empty(%s0) : tensor<?x64xf32>
    %34 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%v : tensor<?x64xf16>) outs(%33 : tensor<?x64xf32>) {
    ^bb0(%35: f16, %36: f32):
      %37 = arith.extf %35 : f16 to f32
      linalg.yield %37 : f32
    } -> tensor<?x64xf32>
    %38 = func.call @ordered_sum_f32_dims_1(%34) : (tensor<?x64xf32>) -> tensor<?x1xf32>
    %39 = arith.constant 1.000000e+00 : f32
    %40 = arith.constant 64 : i64
    %41 = tensor.empty() : tensor<f32>
    %42 = linalg.generic {indexing_maps = [affine_map<() -> ()>], iterator_types = []} outs(%41 : tensor<f32>) {
    ^bb0(%43: f32):
      %44 = arith.sitofp %40 : i64 to f32
      linalg.yield %44 : f32
    } -> tensor<f32>
    %45 = tensor.empty() : tensor<f32>
    %46 = linalg.generic {indexing_maps = [affine_map<() -> ()>, affine_map<() -> ()>], iterator_types = []} ins(%42 : tensor<f32>) outs(%45 : tensor<f32>) {
    ^bb0(%47: f32, %48: f32):
      %49 = arith.divf %39, %47 : f32
      linalg.yield %49 : f32
    } -> tensor<f32>
    %50 = tensor.empty(%s0) : tensor<?x1xf16>
    %mean = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> ()>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%38, %46 : tensor<?x1xf32>, tensor<f32>) outs(%50 : tensor<?x1xf16>) {
    ^bb0(%51: f32, %52: f32, %53: f16):
      %54 = arith.mulf %51, %52 : f32
      %55 = arith.truncf %54 : f32 to f16
      linalg.yield %55 : f16
    } -> tensor<?x1xf16>
    %56 = tensor.empty(%s0) : tensor<?x1xf16>
    %square_mean = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%mean, %mean : tensor<?x1xf16>, tensor<?x1xf16>) outs(%56 : tensor<?x1xf16>) {
    ^bb0(%57: f16, %58: f16, %59: f16):
      %60 = arith.extf %57 : f16 to f32
      %61 = arith.extf %58 : f16 to f32
      %62 = arith.mulf %60, %61 : f32
      %63 = arith.truncf %62 : f32 to f16
      linalg.yield %63 : f16
    } -> tensor<?x1xf16>
    %64 = tensor.empty(%s0) : tensor<?x1xf16>
    %difference = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%mean_square, %square_mean : tensor<?x1xf16>, tensor<?x1xf16>) outs(%64 : tensor<?x1xf16>) {
    ^bb0(%65: f16, %66: f16, %67: f16):
      %68 = arith.extf %65 : f16 to f32
      %69 = arith.extf %66 : f16 to f32
      %70 = arith.subf %68, %69 : f32
      %71 = arith.truncf %70 : f32 to f16
      linalg.yield %71 : f16
    } -> tensor<?x1xf16>
    func.return %difference : tensor<?x1xf16>
  }
  func.func private @ordered_sum_f32_dims_1(%0: tensor<?x64xf32>) -> tensor<?x1xf32> {
    %1 = arith.constant 0 : index
    %2 = tensor.dim %0, %1 : tensor<?x64xf32>
    %3 = arith.constant 64 : index
    %4 = arith.constant -0.000000e+00 : f32
    %5 = arith.constant -0.000000e+00 : f64
    %6 = tensor.empty(%2) : tensor<?x1xf32>
    %7 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} outs(%6 : tensor<?x1xf32>) {
    ^bb0(%8: f32):
      %9 = linalg.index 0 : index
      %10 = arith.constant 0 : index
      %11 = arith.constant 2048 : index
      %12 = scf.for %13 = %10 to %3 step %11 iter_args(%14 = %5) -> (f64) {
        %15 = arith.constant 2048 : index
        %16 = arith.addi %13, %15 : index
        %17 = arith.minui %16, %3 : index
        %18 = arith.constant 2 : index
        %19 = arith.addi %13, %18 : index
        %20 = arith.constant 1 : index
        %21 = scf.for %22 = %13 to %19 step %20 iter_args(%23 = %4) -> (f32) {
          %24 = arith.constant 4 : index
          %25 = arith.addi %22, %24 : index
          %26 = arith.constant 2 : index
          %27 = scf.for %28 = %22 to %25 step %26 iter_args(%29 = %4) -> (f32) {
            %30 = arith.constant 8 : index
            %31 = arith.addi %28, %30 : index
            %32 = arith.constant 4 : index
            %33 = scf.for %34 = %28 to %31 step %32 iter_args(%35 = %4) -> (f32) {
              %36 = arith.constant 16 : index
              %37 = arith.addi %34, %36 : index
              %38 = arith.constant 8 : index
              %39 = scf.for %40 = %34 to %37 step %38 iter_args(%41 = %4) -> (f32) {
                %42 = arith.constant 16 : index
                %43 = scf.for %44 = %40 to %17 step %42 iter_args(%45 = %4) -> (f32) {
                  %46 = tensor.extract %0[%9, %44] : tensor<?x64xf32>
                  %47 = arith.addf %45, %46 : f32
                  scf.yield %47 : f32
                }
                %48 = arith.addf %41, %43 : f32
                scf.yield %48 : f32
              }
              %49 = arith.addf %35, %39 : f32
              scf.yield %49 : f32
            }
            %50 = arith.addf %29, %33 : f32
            scf.yield %50 : f32
          }
          %51 = arith.addf %23, %27 : f32
          scf.yield %51 : f32
        }
        %52 = arith.extf %21 : f32 to f64
        %53 = arith.addf %14, %52 : f64
        scf.yield %53 : f64
      }
      %54 = arith.truncf %12 : f64 to f32
      linalg.yield %54 : f32
    } -> tensor<?x1xf32>
    func.return %7 : tensor<?x1xf32>
  }
}

