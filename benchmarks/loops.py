"""Long loops of small ops against `jax.lax.scan`, and compile time against the trip count.

python benchmarks/loops.py
"""

import subprocess
import sys
import time
import timeit
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import jax
import jax.numpy as jnp
import numpy as np

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.transforms.pipelines import apply_pipeline

STEPS = 20_000
TILES = [(1, 4), (1, 16), (1, 64), (4, 8), (8, 40), (3, 100), (16, 128)]
LOOP = """
func.func @loop(%xs: {whole}, %h0: {tile}) -> ({tile}, {whole}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %steps = arith.constant {steps} : index
  %blank = tile.assemble %h0 : {whole}
  %last, %all = scf.for %i = %c0 to %steps step %c1 iter_args(%h = %h0, %ys = %blank)
      -> ({tile}, {whole}) {{
    %x = tile.view %xs at [{rows} * %i, 0] : {tile}
    {body}
    scf.yield %next, {stacked} : {tile}, {whole}
  }}
  return %last, %all : {tile}, {whole}
}}
"""
WRITE = "\n%written = tile.assemble %next into %ys at [{rows} * %i, 0]"
BRANCH = """
    %phase = arith.remui %i, %c3 : index
    %resets = arith.cmpi eq, %phase, %c0 : index
    %next = scf.if %resets -> ({tile}) {{
      %a = tile.maximum %h, %x
      scf.yield %a : {tile}
    }} else {{
      %b = tile.sub %x, %h
      scf.yield %b : {tile}
    }}"""


def running(h, step):
    return jnp.maximum(h * 0.5 + step[1], step[1]), None


def stacking(h, step):
    return (h := h * 0.5 + step[1]), h


def branching(h, step):
    i, x = step
    return (h := jax.lax.cond(i % 3 == 0, lambda: jnp.maximum(h, x), lambda: x - h)), h


BODIES = {
    running: "%a = tile.muls %h, 0.5\n%b = tile.add %a, %x\n%next = tile.maximum %b, %x",
    stacking: "%a = tile.muls %h, 0.5\n%next = tile.add %a, %x" + WRITE,
    branching: BRANCH + WRITE,
}
SCHEDULED = """
ascir.graph @rows(%a: f32) {{
  %x = ascir.load %a : [{rows}, 40]
  %e = ascir.exp %x
  %y = ascir.add %e, %x
  %s = ascir.store %y
  ascir.output %s
}}
"""


def loop_text(step, rows, columns, steps):
    is_stacked = step is not running
    text = LOOP.replace("{body}", BODIES[step])
    if not is_stacked:
        for stacked in (", {whole})", ", %all", ", %ys = %blank", ", {stacked}", ", {whole}\n"):
            text = text.replace(stacked, stacked[-1] if stacked[-1] in ")\n" else "")
    return text.format(
        whole=f"tensor<{steps * rows}x{columns}xf32>",
        tile=f"tensor<{rows}x{columns}xf32>",
        stacked="%written",
        steps=steps,
        rows=rows,
    )


def inputs(rows, columns, steps):
    xs = np.random.default_rng(0).normal(size=(steps * rows, columns)).astype(np.float32)
    return xs, np.ones((rows, columns), np.float32)


def seconds(call):
    call()
    return median(timeit.repeat(call, number=1, repeat=15))


def against_scan():
    print(f"| {STEPS:,} steps of | " + " | ".join(f"{r} x {c}" for r, c in TILES) + " |")
    print("|---" * (len(TILES) + 1) + "|")
    for step in BODIES:
        cells = []
        for rows, columns in TILES:
            xs, h0 = inputs(rows, columns, STEPS)
            ours = partial(prepare(loads(loop_text(step, rows, columns, STEPS))), xs, h0)
            given = jnp.asarray(h0), (jnp.arange(STEPS), jnp.asarray(xs).reshape(STEPS, rows, -1))
            scan = partial(jax.jit(partial(jax.lax.scan, step)), *given)
            for mine, theirs in zip(ours(), scan(), strict=False):
                np.testing.assert_array_equal(mine.ravel(), np.ravel(theirs))
            peer, own = seconds(lambda scan=scan: jax.block_until_ready(scan())), seconds(ours)
            cells.append(f"{peer / own:.1f} ({own / STEPS * 1e9:.0f} ns)")
        print(f"| {step.__name__} | " + " | ".join(cells) + " |", flush=True)


def first_result(folder):
    (graph := folder / "loop.mlir").write_text(loop_text(stacking, 1, 64, STEPS))
    start = time.perf_counter()
    subprocess.run(
        [Path(sys.executable).with_name("ascend-run"), graph], check=True, capture_output=True
    )
    print(f"ascend-run, from its start to the result: {time.perf_counter() - start:.2f} s")


def compile_time(name, module, *arrays):
    kernel = prepare(module, engine="jit")
    first, second = timeit.repeat(lambda: kernel(*arrays), number=1, repeat=2)
    print(f"compiling {name}: {(first - second) * 1e3:.0f} ms")


def compile_times():
    for steps in (20, 20_000, 2_000_000):
        module = loads(loop_text(stacking, 2, 12, steps))
        compile_time(f"{steps:,} steps", module, *inputs(2, 12, steps))
    for tiles in (10, 10, 1000, 100_000):
        module = loads(SCHEDULED.format(rows=4 * tiles - 1))
        apply_pipeline(module, "ascir-tile-split{axis=z0 size=4},ascir-vectorize{axes=z0t,z1}")
        compile_time(f"{tiles:,} tiles", module, np.ones((4 * tiles - 1) * 40, np.float32))


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        first_result(Path(name))
    against_scan()
    compile_times()
