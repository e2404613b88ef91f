builtin.module {
  func.func @TENSOR_default_loop_1_Unroll1_PATH0_hiddenfunc0_5(%a: tensor<13x40xbf16>, %b: tensor<13x40xbf16>, %c: tensor<13x40xbf16>) -> tensor<13x40xbf16> attributes {ascend.outputs = ["out"]} {
    %t20 = tile.view %b : tensor<13x40xbf16>
    %t17 = tile.view %a : tensor<13x40xbf16>
    %0 = tile.view %t20 : tensor<8x40xbf16>
    %1 = tile.cast %0 to f32 vec [8, 40]
    %2 = tile.view %t20 at [8, 0] : tensor<5x40xbf16>
    %3 = tile.cast %2 to f32 vec [8, 40]
    %4 = tile.view %t17 : tensor<8x40xbf16>
    %5 = tile.cast %4 to f32 vec [8, 40]
    %6 = tile.view %t17 at [8, 0] : tensor<5x40xbf16>
    %7 = tile.cast %6 to f32 vec [8, 40]
    %t23 = tile.view %c : tensor<13x40xbf16>
    %8 = tile.add %5, %1 vec [8, 40]
    %9 = tile.add %7, %3 vec [8, 40]
    %10 = tile.view %t23 : tensor<8x40xbf16>
    %11 = tile.cast %10 to f32 vec [8, 40]
    %12 = tile.view %t23 at [8, 0] : tensor<5x40xbf16>
    %13 = tile.cast %12 to f32 vec [8, 40]
    %14 = tile.add %8, %1 vec [8, 40]
    %15 = tile.add %9, %3 vec [8, 40]
    %16 = tile.mul %11, %11 vec [8, 40]
    %17 = tile.mul %13, %13 vec [8, 40]
    %18 = tile.sub %14, %5 vec [8, 40]
    %19 = tile.sub %15, %7 vec [8, 40]
    %20 = tile.adds %16, 1.0 vec [8, 40]
    %21 = tile.adds %17, 1.0 vec [8, 40]
    %22 = tile.mul %18, %11 vec [8, 40]
    %23 = tile.mul %19, %13 vec [8, 40]
    %24 = tile.div %22, %20 vec [8, 40]
    %25 = tile.div %23, %21 vec [8, 40]
    %26 = tile.cast %24 to bf16 vec [8, 40]
    %27 = tile.cast %25 to bf16 vec [8, 40]
    %28 = tile.assemble %26 : tensor<13x40xbf16>
    %t27 = tile.assemble %27 into %28 at [8, 0]
    %29 = tile.cast %20 to bf16 vec [8, 40]
    %30 = tile.cast %21 to bf16 vec [8, 40]
    %31 = tile.cast %16 to bf16 vec [8, 40]
    %32 = tile.cast %17 to bf16 vec [8, 40]
    %33 = tile.cast %22 to bf16 vec [8, 40]
    %34 = tile.cast %23 to bf16 vec [8, 40]
    %35 = tile.cast %18 to bf16 vec [8, 40]
    %36 = tile.cast %19 to bf16 vec [8, 40]
    %37 = tile.cast %14 to bf16 vec [8, 40]
    %38 = tile.cast %15 to bf16 vec [8, 40]
    %39 = tile.cast %8 to bf16 vec [8, 40]
    %40 = tile.cast %9 to bf16 vec [8, 40]
    %t24 = tile.assemble %t27 : tensor<13x40xbf16>
    func.return %t24 : tensor<13x40xbf16>
  }
}

