"""Time `ascend-run` and `ascend-compare` on large files, beside a numpy script for the same job.

Each time is that of a whole process, with the files in the page cache.
"""

import compileall
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from ascend_xdsl.formats.tensors import write_tensors

ROWS, COLUMNS = 1 << 14, 1 << 12
TYPE = f"tensor<{ROWS}x{COLUMNS}xf16>"
GRAPH = f"""func.func @scaled(%x: {TYPE}) -> {TYPE} {{
  %e = tile.exp %x
  %y = tile.muls %e, 0.5
  func.return %y : {TYPE}
}}"""
_COMPUTE = "y = np.exp(np.load('x.npy')) * 0.5"
_ALLCLOSE = "np.allclose(np.load('x.npy'), np.load('near.npy'), 1e-3, 1e-3)"
JOBS = {
    "ascend-run graph.mlir --input x.npy --output y.npy": f"{_COMPUTE}; np.save('z.npy', y)",
    "ascend-run graph.mlir --input x.bin --output y.bin": f"{_COMPUTE}; y.tofile('z.bin')",
    "ascend-run graph.mlir --input x.safetensors --output y.safetensors": (
        f"{_COMPUTE}; y.tofile('z.bin')"
    ),
    "ascend-run graph.mlir --input x.npy --expect y.npy": (
        f"{_COMPUTE}; np.array_equal(y, np.load('y.npy'))"
    ),
    "ascend-run graph.mlir --input x.npy --check y.npy --criterion cann": (
        "np.allclose(np.load('y.npy'), np.exp(np.load('x.npy').astype('f8')) * 0.5, 1e-3, 1e-3)"
    ),
    "ascend-compare x.npy x.safetensors": "np.array_equal(np.load('x.npy'), np.load('near.npy'))",
    "ascend-compare x.npy near.npy --criterion cann": _ALLCLOSE,
}


def seconds(command, folder):
    def once():
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def main():
    # An installed package has its bytecode, which a checkout may lack.
    compileall.compile_dir(Path(__file__).parents[1], quiet=1, rx=re.compile(r"/\."))
    x = np.random.default_rng(0).standard_normal((ROWS, COLUMNS), np.float32).astype(np.float16)
    near = (x.view(np.uint16) ^ 1).view(np.float16)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "graph.mlir").write_text(GRAPH)
        files = {"x.npy": x, "x.bin": x, "x.safetensors": x, "near.npy": near}
        write_tensors([(str(folder / file), "x", array) for file, array in files.items()], [])
        print(f"| On files of {x.nbytes >> 20} MiB | Seconds | numpy's / ours |\n|---|---|---|")
        for command, script in JOBS.items():
            program, *arguments = command.split()
            ours = seconds([Path(sys.executable).with_name(program), *arguments], folder)
            theirs = seconds([sys.executable, "-c", f"import numpy as np; {script}"], folder)
            print(f"| `{command}` | {ours:.2f} | {theirs / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
