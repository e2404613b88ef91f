"""Both engines on random graphs of both dialects. The tests run a few; for a long sweep:

PYTHONPATH=tests python -m support.engine_agreement 0 20000
"""

import contextlib
import random
import sys
import traceback

from ascend_xdsl.dialects.ascend.locations import OpError
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.transforms.scheduling.auto import auto_schedule
from ascend_xdsl.transforms.scheduling.buffers import reserved_bytes
from support import ascir_schedules
from support.graphs import ENGINES, assert_same_bits, treatment
from support.random_graphs import random_graph


def check(seed):
    """One seed in four gives an `ascir` graph, one a flat `tile` graph, and two one with loops."""
    if seed % 4:
        graph = random_graph("tile", seed, 6, loops=seed % 2)
    else:
        graph = random_graph("ascir", seed)
    return _agree(graph)


def check_scheduled(seed):
    rng = random.Random(seed)
    graph = random_graph("ascir", seed, steps=rng.choice((2, 3, 5)))
    for kernel in ascir_schedules.kernels(graph.module):
        ub_bytes = reserved_bytes(kernel.body.ops) + rng.choice((700, 1500, 4000))
        with contextlib.suppress(OpError):  # Even the smallest tile may need more room.
            auto_schedule(kernel, ub_bytes=ub_bytes, cores=rng.choice((1, 3)))
    return _agree(graph)


def _agree(graph):
    """Also says whether the JIT compiled the graph."""
    options = {"bindings": graph.bindings, "undefined": treatment(graph)}
    if options["undefined"] == "zero":
        assert treatment(graph, "jit") == "zero"
    kernels = [prepare(graph.module, engine=engine, **options) for engine in ENGINES]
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
