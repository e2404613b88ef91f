// The variance of each row as mean(x^2) - mean(x)^2. In f16 the subtraction cancels badly.
ascir.graph @variance(%x: f16) axes [rows = s0, columns = 64] {
  %v = ascir.load %x : [s0, 64]
  %square = ascir.mul %v, %v
  %mean_square = ascir.mean %square dims [1]
  %mean = ascir.mean %v dims [1]
  %square_mean = ascir.mul %mean, %mean
  %difference = ascir.sub %mean_square, %square_mean
  %y = ascir.store %difference
  ascir.output %y
}
