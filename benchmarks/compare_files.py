"""Time `compare` on files in the page cache, beside reading them and beside `np.allclose`."""

import tempfile
import time
from pathlib import Path

import numpy as np

from ascend_xdsl.formats.tensors import open_tensor
from ascend_xdsl.validation.compare import compare

SIZE = 1 << 25


def seconds(job):
    def once():
        start = time.process_time()
        job()
        return time.process_time() - start

    return min(once() for _ in range(3))


def report(label, actual, golden, folder):
    files = [(folder / "actual.bin", actual.dtype), (folder / "golden.bin", golden.dtype)]
    actual.tofile(files[0][0])
    golden.tofile(files[1][0])
    ours = seconds(lambda: compare(*(open_tensor(*file) for file in files), "cann"))
    reading = seconds(lambda: [np.fromfile(*file) for file in files])
    allclose = seconds(lambda: np.allclose(*(np.fromfile(*file) for file in files)))
    print(f"{label:<24}{ours:8.3f}{ours / reading:12.2f}{ours / allclose:14.2f}")


def main():
    golden = np.random.default_rng(0).standard_normal(SIZE, np.float32)
    half = golden.astype(np.float16)
    tail = half.copy()
    tail[-8:] = 0
    print(f"{'':<24}{'seconds':>8}{'/ reading':>12}{'/ allclose':>14}")
    with tempfile.TemporaryDirectory() as folder:
        report("f32, identical", golden, golden, Path(folder))
        report("f16, a wrong tail", tail, half, Path(folder))
        report("f16 against f32", half, golden, Path(folder))


if __name__ == "__main__":
    main()
