"""The fuzzer's graphs, each with sizes and inputs on which it runs.

graph = random_graph("ascir", seed)
outputs = run(graph.module, *graph.inputs, **graph.bindings)
"""

import contextlib
from dataclasses import dataclass
from functools import cache
from random import Random

from numpy.random import RandomState
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp

from ascend_xdsl.dialects.symbols import names_in
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.numerics.arrays import present
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.validation.diff.hostile import NORMAL, hostile_input
from ascend_xdsl.validation.fuzz.choices import Feature
from ascend_xdsl.validation.fuzz.graphs import Generator
from ascend_xdsl.validation.runs.needs import find_needs

_generator = cache(Generator)


@dataclass
class RandomGraph:
    module: ModuleOp
    inputs: list
    bindings: dict


def random_graph(dialect, seed, steps=6, *, loops=False, without=()):
    """A graph of about `steps` ops, with none of the features and families in `without`.

    With `loops` it has at least one. Half of the seeds put infinities and NaN into the inputs.
    """
    generator, rng = _generator(dialect, without=tuple(without)), Random(seed)
    while True:
        module = generator.module(rng, steps, [Feature.CONTROL] if loops else [])
        if not loops or any(isinstance(op, scf.ForOp) for op in module.walk()):
            with contextlib.suppress(AscendError):
                return _with_inputs(module, rng, RandomState(seed))


def _with_inputs(module, rng, numbers):
    sizes = {"i": (0, 1), "n": (1, 3)}
    bindings = {x: rng.choice(sizes.get(x, (1, 2, 3, 5, 8, 19))) for x in names_in(module)}
    kernel = prepare(module, engine="numpy", bindings=bindings, undefined="zero")
    family = rng.choice((NORMAL, "zeros, limits and NaN"))
    inputs = [
        present(hostile_input(need, NORMAL if need.index_limit else family, numbers))
        for need in find_needs(kernel).inputs
    ]
    kernel(*inputs)
    return RandomGraph(module, inputs, bindings)
