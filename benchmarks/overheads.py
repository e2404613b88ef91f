"""Fixed costs: a warm call, peak memory, and the start of the command lines against `xdsl-opt`.

python benchmarks/overheads.py
"""

import resource
import subprocess
import sys
import time
import timeit
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import adds, cast, prepare

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
SOFTMAX = """
ascir.graph @softmax(%a: f16) {
  %h = ascir.load %a : [n, m]
  %x = ascir.cast %h to f32
  %most = ascir.max %x dims [1]
  %shifted = ascir.sub %x, %most
  %e = ascir.exp %shifted
  %total = ascir.sum %e dims [1]
  %y = ascir.div %e, %total
  %r = ascir.cast %y to f16
  %s = ascir.store %r
  ascir.output %s
}
"""
STOCK = """
func.func @f(%x: f32) -> f32 {
  %y = arith.addf %x, %x : f32
  return %y : f32
}
"""
TILE = """
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tile.add %x, %x
  return %y : tensor<4xf32>
}
"""


def warm_calls():
    """Whole calls, the kernel included, so each bounds the overhead from above."""
    half, single = np.ones(4096, np.float16), np.ones(4096, np.float32)
    kernel = prepare(loads(SOFTMAX), engine="jit", bindings={"n": 4, "m": 1024})
    calls = {
        "softmax": partial(kernel, half),
        "softmax, out=": partial(kernel, half, out=kernel(half)),
        "cast": partial(cast, single, "bf16", engine="jit"),
        "adds": partial(adds, half, 1.5, engine="jit"),
    }
    for name, call in calls.items():
        call()
        seconds = median(timeit.repeat(call, number=1000, repeat=9)) / 1000
        print(f"warm {name} on 4,096 elements: {seconds * 1e6:.1f} us")


def peak_memory():
    kernel = prepare(loads(SOFTMAX), engine="jit")
    kernel(np.ones(1 << 18, np.float16), bindings={"n": 64, "m": 4096})
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    x = np.ones(1 << 24, np.float16)
    (y,) = kernel(x, bindings={"n": 4096, "m": 4096})
    grown = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    print(f"peak memory of softmax at 2^24: {grown / (x.nbytes + y.nbytes):.2f}x input and output")


def start_up(folder):
    for name, text in (("stock", STOCK), ("ascir", SOFTMAX), ("tile", TILE)):
        (folder / f"{name}.mlir").write_text(text)
    dump = EXAMPLES / "bf16_chain" / "before_autocast.json"
    commands = [
        ["xdsl-opt", folder / "stock.mlir"],
        ["ascend-opt", folder / "ascir.mlir"],
        ["ascend-opt", folder / "tile.mlir"],
        ["ascend-run", dump],
    ]
    times = [[] for _ in commands]
    for _ in range(15):
        for (tool, file), samples in zip(commands, times, strict=True):
            start = time.perf_counter()
            subprocess.run(
                [Path(sys.executable).with_name(tool), file], check=True, capture_output=True
            )
            samples.append(time.perf_counter() - start)
    for (tool, file), samples in zip(commands, times, strict=True):
        seconds = median(samples)
        print(f"{tool} {file.name}: {seconds * 1e3:.0f} ms, {seconds / median(times[0]):.2f}x")


if __name__ == "__main__":
    peak_memory()
    warm_calls()
    with TemporaryDirectory() as name:
        start_up(Path(name))
