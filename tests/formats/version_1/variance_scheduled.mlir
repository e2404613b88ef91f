builtin.module attributes {ascend.arch = "3510"} {
  ascir.graph @variance(%x: f16) axes [rows = s0, columns = 64, rowsT = tile_outer(rows), rowst = tile_inner(rows) size 320, rowsTB = block_outer(rowsT), rowsTb = block_inner(rowsT) size (s0 ceildiv 320) ceildiv 56] {
    %v = ascir.load %x schedule [rowsTB, rowsTb | rowst, columns] vector [rowst: 64, columns: 1] : [s0, 64]
    %v_cast_to_f32 = ascir.cast %v to f32 schedule [rowsTB, rowsTb | rowst, columns] vector [rowst: 64, columns: 1]
    %square = ascir.mul %v_cast_to_f32, %v_cast_to_f32 schedule [rowsTB, rowsTb | rowst, columns] vector [rowst: 64, columns: 1]
    %mean_square = ascir.mean %square dims [1] schedule [rowsTB, rowsTb | rowst, columns] vector [rowst: 1, columns: 0]
    %mean = ascir.mean %v_cast_to_f32 dims [1] schedule [rowsTB, rowsTb | rowst, columns] vector [rowst: 1, columns: 0]
    %square_mean = ascir.mul %mean, %mean schedule [rowsTB, rowsTb | rowst, columns] vector [rowst: 1, columns: 0]
    %difference = ascir.sub %mean_square, %square_mean schedule [rowsTB, rowsTb | rowst, columns] vector [rowst: 1, columns: 0]
    %difference_cast_to_f16 = ascir.cast %difference to f16 schedule [rowsTB, rowsTb | rowst, columns] vector [rowst: 1, columns: 0]
    %y = ascir.store %difference_cast_to_f16 schedule [rowsTB, rowsTb | rowst, columns] vector [rowst: 1, columns: 0]
    ascir.output %y
  }
}

