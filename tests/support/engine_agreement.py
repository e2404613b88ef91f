"""Both engines on random graphs of both dialects. The tests run a few; for a long sweep:

PYTHONPATH=tests python -m support.engine_agreement 0 20000
"""

import sys
import traceback

from ascend_xdsl.interpreters import prepare
from support import random_ascir, random_tile
from support.graphs import ENGINES, assert_same_bits


def check(seed):
    """One seed in four gives an `ascir` graph, one a flat `tile` graph, and two one with loops."""
    if seed % 4:
        graph = random_tile.random_graph(seed, 6, loops=seed % 2)
    else:
        graph = random_ascir.random_graph(seed)
    kernels = [prepare(graph.module, engine=x, bindings=graph.bindings) for x in ENGINES]
    numpy, jit = (kernel(*graph.inputs) for kernel in kernels)
    assert [each.shape for each in jit] == [each.shape for each in numpy]
    assert_same_bits(jit, numpy)
    return kernels[1].engine == "jit"


def main(first, end):
    failures, handed_back = 0, []
    for seed in range(first, end):
        try:
            handed_back += [] if check(seed) else [seed]
        except Exception:
            failures += 1
            print(f"seed {seed}: {traceback.format_exc(limit=-2)}", flush=True)
    print(f"{end - first} graphs, {failures} failed. The JIT left to numpy: {handed_back}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
