// RUN: ascend-check %s --bind gap=4 --bind n=10 | filecheck %s --check-prefix CLEAN
// RUN: not ascend-check %s --bind gap=3 --bind n=10 | filecheck %s --check-prefix RACE
// RUN: not ascend-check %s --bind gap=4 --bind n=13 --json | filecheck %s --check-prefix OUTSIDE
// RUN: ascend-check %s | filecheck %s --check-prefix UNKNOWN
// RUN: not ascend-check %s --bind gap=3 --html %t.html && filecheck %s --check-prefix PAGE < %t.html

// CLEAN:      peak ub 128 bytes of 196608
// CLEAN-NEXT: not needed: 1 of 2 flags and 1 of 1 barriers
// CLEAN-NEXT: clean on architecture 2201: leaves: 1, calls: 2, ops: 2

// Row 3 of 32 bytes belongs to both calls.
// RACE:      race: COPY_OUT on MTE3 {{.*}} writes bytes 96 to 127 of '<out>', and COPY_OUT on MTE3 {{.*}} writes them too
// RACE-NEXT: missing no dependence between the calls, which may run on different cores
// RACE:      faulty on architecture 2201: 1 finding

// With 13 rows, the second call of the second step has one row, the thirteenth.
// OUTSIDE: "kind": "outside"
// OUTSIDE: writes a block [1, 8] at [12, 0], outside '<out>' [12, 8]
// OUTSIDE: "iteration": "i = 1"

// UNKNOWN: note: blocks of '<out>' at offsets that are not known are not compared

// PAGE-NOT: <out>
// PAGE:     &lt;out&gt;
// PAGE:     class="conflict"
// PAGE-NOT: <out>

machine.leaf "fill" {
  %a = machine.tensor ub address 0 valid [p1, 8] : tensor<4x8xf32>
  %rows = machine.tensor gm operand 0 at [p0, 0] valid [p1, 8] : tensor<4x8xf32>
  machine.op "VEC_DUP" -> %a
  machine.barrier v
  machine.set v, mte3, 0
  machine.set v, mte3, 1
  machine.wait v, mte3, 0
  machine.wait v, mte3, 1
  machine.op "COPY_OUT" %a -> %rows
}
machine.root "body" loops [i] begin [0] end [2] step [1] when [1] {
  %out = machine.tensor gm label "<out>" given : tensor<12x8xf32>
  machine.call "fill" -> %out passes [8 * i, min(n - 8 * i, 4)]
  machine.call "fill" -> %out passes [8 * i + gap, min(n - 8 * i - gap, 4)]
}
