// RUN: ascend-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{unknown axis 'row'; did you mean 'rows'?}}
ascir.graph @parent(%x: f16) axes [rows = 4, m = merged(row)] {
  ascir.output
}

// -----

// expected-error @+1 {{the axis 'z0T' needs a size, or a sized inner half}}
ascir.graph @unsized(%x: f16) axes [z0 = 4, z0T = tile_outer(z0), z0t = tile_inner(z0)] {
  ascir.output
}

// -----

// expected-error @+1 {{has two axes named 'z0'}}
ascir.graph @namesakes(%x: f16) axes [z0 = 4, z0 = 2] {
  %load = ascir.load %x schedule [z0] : [4]
  ascir.output
}

// -----

ascir.graph @unknown(%x: f16) axes [rows = 4] {
  // expected-error @+1 {{is scheduled on an unknown axis 'row'; did you mean 'rows'?}}
  %load = ascir.load %x schedule [rows] vector [row: 1] : [4]
  ascir.output
}

// -----

ascir.graph @twice(%x: f16) axes [z0 = 4] {
  // expected-error @+1 {{names an axis twice in [z0, z0]}}
  %load = ascir.load %x schedule [z0, z0] : [4]
  ascir.output
}

// -----

ascir.graph @layouts(%x: f16) axes [z0 = 4] {
  // expected-error @+1 {{has 2 vector layouts for 1 result(s)}}
  %load = ascir.load %x schedule [z0] vector [z0], [z0] : [4]
  ascir.output
}

// -----

ascir.graph @strides(%x: f16) axes [z0 = 4, z1 = 2] {
  // expected-error @+1 {{give a stride for every vectorised axis, or for none}}
  %load = ascir.load %x schedule [z0, z1] vector [z0: 16, z1] : [4, 2]
  ascir.output
}
