"builtin.module"() ({
  "ascir.graph"() <{sym_name = "variance", axes = #ascir.axes<[rows = s0, columns = 64]>}> ({
  ^bb0(%x: !ascir.buffer<f16>):
    %v = "ascir.load"(%x) : (!ascir.buffer<f16>) -> !ascir.tensor<f16[s0, 64]>
    %square = "ascir.mul"(%v, %v) : (!ascir.tensor<f16[s0, 64]>, !ascir.tensor<f16[s0, 64]>) -> !ascir.tensor<f16[s0, 64]>
    %mean_square = "ascir.mean"(%square) <{dims = array<i64: 1>}> : (!ascir.tensor<f16[s0, 64]>) -> !ascir.tensor<f16[s0, 1]>
    %mean = "ascir.mean"(%v) <{dims = array<i64: 1>}> : (!ascir.tensor<f16[s0, 64]>) -> !ascir.tensor<f16[s0, 1]>
    %square_mean = "ascir.mul"(%mean, %mean) : (!ascir.tensor<f16[s0, 1]>, !ascir.tensor<f16[s0, 1]>) -> !ascir.tensor<f16[s0, 1]>
    %difference = "ascir.sub"(%mean_square, %square_mean) : (!ascir.tensor<f16[s0, 1]>, !ascir.tensor<f16[s0, 1]>) -> !ascir.tensor<f16[s0, 1]>
    %y = "ascir.store"(%difference) : (!ascir.tensor<f16[s0, 1]>) -> !ascir.buffer<f16>
    "ascir.output"(%y) : (!ascir.buffer<f16>) -> ()
  }) : () -> ()
}) : () -> ()

