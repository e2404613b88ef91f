// RUN: ascend-opt %s -t dot | filecheck %s
// RUN: xdsl-opt %s -t ascend-dot | filecheck %s

ascir.graph @round_trip(%a: bf16) axes [z0 = s0] {
  %x = ascir.load %a strides [2] : [s0]
  %wide = ascir.cast %x to f32
  %narrow = ascir.cast %wide to bf16 mode floor
  %y = ascir.store %narrow
  ascir.output %y
}

// Values of one dtype share a colour, and only the cast that can lose something has a border.
// CHECK:      label="ascir.graph @round_trip";
// CHECK-NEXT: n1 [label="a\nbf16", fillcolor="#fdd0a2", shape=ellipse];
// CHECK-NEXT: n2 [label="x = ascir.load\nstrides [2]\nbf16[s0]", fillcolor="#fdd0a2"];
// CHECK-NEXT: n3 [label="wide = ascir.cast\nbf16 → f32\nf32[s0]", fillcolor="#b9dcf7", shape=hexagon, style=filled, margin=0];
// CHECK-NEXT: n4 [label="narrow = ascir.cast\nf32 → bf16, floor\nbf16[s0]", fillcolor="#fdd0a2", shape=hexagon, {{.*}} penwidth=2];
// CHECK:      n1 -> n2;
// CHECK-NEXT: n2 -> n3;
