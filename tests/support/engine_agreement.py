"""Both engines on random graphs of both dialects. The tests run a few; for a long sweep:

PYTHONPATH=tests python -m support.engine_agreement 0 20000
"""

import sys
import traceback

from ascend_xdsl.interpreters import prepare
from support import random_ascir, random_tile
from support.graphs import ENGINES, assert_same_bits


def check(seed):
    graph = random_tile.random_graph(seed, 6) if seed % 2 else random_ascir.random_graph(seed)
    numpy, jit = (
        prepare(graph.module, engine=engine, bindings=graph.bindings)(*graph.inputs)
        for engine in ENGINES
    )
    assert [each.shape for each in jit] == [each.shape for each in numpy]
    assert_same_bits(jit, numpy)


def main(first, end):
    failures = 0
    for seed in range(first, end):
        try:
            check(seed)
        except Exception:
            failures += 1
            print(f"seed {seed}: {traceback.format_exc(limit=-2)}", flush=True)
    print(f"{end - first} graphs, {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
