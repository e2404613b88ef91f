builtin.module {
  ascir.graph @join(%x: f16, %y: f16) axes [z0 = ks0, z1 = 128] {
    %load_x = ascir.load %x : [ks0, 32] loc("join/load_x"("examples/cast_concat.py":12:0))
    %wide_x = ascir.cast %load_x to f32 loc("join/wide_x"("examples/cast_concat.py":19:0))
    %load_y = ascir.load %y : [ks0, 96] loc("join/load_y"("examples/cast_concat.py":30:0))
    %wide_y = ascir.cast %load_y to f32 loc("join/wide_y"("examples/cast_concat.py":37:0))
    %concat = ascir.concat %wide_x, %wide_y dim 1 loc("join/concat"("examples/cast_concat.py":45:0))
    %narrow = ascir.cast %concat to f16 loc("join/narrow"("examples/cast_concat.py":51:0))
    %joined = ascir.store %narrow loc("join/store"("examples/cast_concat.py":58:0))
    ascir.output %joined loc(unknown)
  } loc("examples/cast_concat.py":4:0)
} loc("examples/cast_concat.py":0:0)

