"""How the time to read, clean up and run a PyPTO dump grows with its op count.

The graph is a tiled `y = x + x`: a view of a view, an add and an assemble for each row of 1,024.
Growth is the time per op over that at 1,000 ops: 1 is linear.

python benchmarks/dump_scaling.py [OPS]
"""

import sys
import time
from pathlib import Path

import numpy as np

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.transforms.pipelines import apply_pipeline

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.pypto import Graph, view

WIDTH = 1024
PASSES = ("merge-views", "duplicate-views", "remove-redundant-ops", "eliminate-common-ops")


def dump(rows):
    g = Graph()
    x, y = g.input("x", [rows, WIDTH]), g.output("y", [rows, WIDTH])
    whole = g.tensor([rows, WIDTH])
    for row in range(rows):
        outer = g.op("VIEW", [x], g.tensor([1, WIDTH]), view([row, 0]))
        tile = g.op("VIEW", [outer], g.tensor([1, WIDTH]), view([0, 0]))
        g.op("ASSEMBLE", [g.op("ADD", [tile, tile], g.tensor([1, WIDTH]))], whole, view([row, 0]))
    g.op("ASSEMBLE", [whole], y, view([0, 0]))
    return g.text()


def seconds(ops):
    times = {}

    def timed(name, step, *arguments):
        start = time.process_time()
        result = step(*arguments)
        times[name] = time.process_time() - start
        return result

    module = timed("read", loads, dump(ops // 4), "json")
    x = np.ones((ops // 4, WIDTH), np.float32)
    for engine in ("numpy", "jit"):
        (y,) = timed(f"first run, {engine}", prepare(module, engine=engine), x)
        assert (y == 2).all()
    for name in PASSES:
        timed(f"tile-{name}", apply_pipeline, module.clone(), f"tile-{name}")
    return times


if __name__ == "__main__":
    most = int(sys.argv[1]) if sys.argv[1:] else 10_000
    seconds(100)
    small, large = seconds(1_000), seconds(most)
    print(f"{'CPU seconds':28}{'1,000 ops':>11}{f'{most:,} ops':>13}{'growth':>8}")
    for name, time_small in small.items():
        growth = (large[name] / most) / (time_small / 1_000)
        print(f"{name:28}{time_small:11.3f}{large[name]:13.3f}{growth:8.2f}")
