"""What our plug-in costs `xdsl-opt`, and `ascend-opt` beside it, in instructions under valgrind."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ARITH = "func.func @f(%a: f32) -> f32 {\n %b = arith.addf %a, %a : f32\n return %b : f32\n}"
TILE = "func.func @f(%a: tensor<4xf32>) {\n %b = tile.add %a, %a\n return\n}"
ASCIR = (Path(__file__).parents[1] / "examples/variance.mlir").read_text()

STOCK = "from xdsl.tools.xdsl_opt import main; main()"
WITHOUT_US = f"""
import importlib.metadata as metadata
found = metadata.entry_points
metadata.entry_points = lambda **key: [e for e in found(**key) if e.name != "ascend_xdsl"]
{STOCK}"""
OURS = "from ascend_xdsl.tools.opt import main; main()"


def instructions(program, text, folder):
    environment = {**os.environ, "PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
    counter = [
        "valgrind",
        "--tool=cachegrind",
        "--cache-sim=no",
        f"--cachegrind-out-file={folder}/out",
    ]
    for prefix in ([], counter):  # The first run writes the bytecode, as installing does.
        command = [*prefix, sys.executable, "-c", program]
        done = subprocess.run(
            command, input=text, env=environment, capture_output=True, text=True, check=True
        )
    return int(re.search(r"I\s+refs:\s+([\d,]+)", done.stderr)[1].replace(",", ""))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        base = instructions(WITHOUT_US, ARITH, folder)
        print(f"xdsl-opt without our plug-in, arith: {base / 1e6:.0f} M instructions")
        for label, program, text in [
            ("xdsl-opt with it, arith", STOCK, ARITH),
            ("ascend-opt, arith", OURS, ARITH),
            ("ascend-opt, ascir", OURS, ASCIR),
            ("ascend-opt, tile", OURS, TILE),
        ]:
            print(f"{label}: {instructions(program, text, folder) / base:.2f}x")
