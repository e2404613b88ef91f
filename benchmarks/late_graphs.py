"""The time of the final graphs that pypto makes of a kernel, over that of its first graphs.

pip install ".[pypto]" && python benchmarks/late_graphs.py
"""

import os
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pypto
import torch

from ascend_xdsl.formats import load
from ascend_xdsl.interpreters import prepare

sys.path.insert(0, str(Path(__file__).resolve().with_name("peers")))
from worker import median_time

F16, F32, ROWS, WIDTH = pypto.DT_FP16, pypto.DT_FP32, 256, 1024
BATCH, SQUARE = [ROWS, WIDTH], [WIDTH, WIDTH]
dumped = pypto.frontend.jit(
    runtime_options={"run_mode": pypto.RunMode.SIM}, debug_options={"compile_debug_mode": 1}
)


@dumped
def softmax(x: pypto.Tensor(BATCH, F16), out: pypto.Tensor(BATCH, F16)):
    pypto.set_vec_tile_shapes(16, 256)
    wide = pypto.cast(x, F32)
    weights = pypto.exp(wide - pypto.amax(wide, -1, True))
    out[:] = pypto.cast(weights / pypto.sum(weights, -1, True), F16)


@dumped
def rmsnorm(x: pypto.Tensor(BATCH, F16), out: pypto.Tensor(BATCH, F16)):
    pypto.set_vec_tile_shapes(8, 1024)
    wide = pypto.cast(x, F32)
    mean = pypto.sum(wide * wide, -1, True) * (1 / WIDTH)
    out[:] = pypto.cast(wide / pypto.sqrt(mean + 1e-6), F16)


@dumped
def swiglu(x: pypto.Tensor(BATCH, F16), y: pypto.Tensor(BATCH, F16), out: pypto.Tensor(BATCH, F16)):
    pypto.set_vec_tile_shapes(32, 256)
    gate = pypto.cast(x, F32)
    out[:] = pypto.cast(gate / (pypto.exp(gate * -1.0) + 1.0) * pypto.cast(y, F32), F16)


@dumped
def mlp(
    x: pypto.Tensor(BATCH, F16),
    up: pypto.Tensor(SQUARE, F16),
    down: pypto.Tensor(SQUARE, F16),
    out: pypto.Tensor(BATCH, F16),
):
    pypto.set_vec_tile_shapes(64, 128)
    pypto.set_cube_tile_shapes([128, 128], [128, 128], [128, 128])
    hidden = pypto.cast(pypto.relu(pypto.matmul(x, up, F32)), F16)
    out[:] = pypto.matmul(hidden, down, F16)


KERNELS = {softmax: [ROWS], rmsnorm: [ROWS], swiglu: [ROWS, ROWS], mlp: [ROWS, WIDTH, WIDTH]}
"""The rows of each input."""


def measure(module, arrays):
    kernel = prepare(module, engine="jit")
    results = [kernel(*arrays)[0] for _ in range(3)]  # The third call compiles in full.
    return median_time(lambda: kernel(*arrays)), results[0].astype(np.float32)


def main():
    lines = ["| Kernel | Final ops | First graph, µs | Final / first |", "|---|---|---|---|"]
    for kernel, heights in KERNELS.items():
        tensors = [(torch.randn(height, WIDTH) / 4).half() for height in (*heights, ROWS)]
        kernel._run_with_cpu = lambda *tensors: None  # That is pypto's slow cost model.
        with TemporaryDirectory() as folder, chdir(folder):
            os.environ["TILE_FWK_OUTPUT_DIR"] = folder
            kernel(*tensors)
            (program,) = Path(folder).rglob("program.json")
            first, final = load(program.parent, stage="input"), load(program.parent)
        arrays = [tensor.numpy() for tensor in tensors[:-1]]
        (early, expected), (late, found) = measure(first, arrays), measure(final, arrays)
        np.testing.assert_allclose(found, expected, atol=0.01 * np.abs(expected).max())
        figures = f"{len(list(final.walk()))} | {early * 1e6:.0f} | {late / early:.1f}"
        lines.append(f"| {kernel.__name__} | {figures} |")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
