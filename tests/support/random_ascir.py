"""Seeded random `ascir` graphs that are well-formed and run, with inputs for them.

graph = random_graph(seed)
outputs = run(graph.module, *graph.inputs, **graph.bindings)
"""

import random
from dataclasses import dataclass

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block

from ascend_xdsl.dialects import verify
from ascend_xdsl.dialects.ascend.attributes import set_architecture
from ascend_xdsl.dialects.ascend.sizes import product
from ascend_xdsl.dialects.ascend.types import dtype_in
from ascend_xdsl.dialects.ascir.graph import CallOp, GraphOp, OutputOp
from ascend_xdsl.dialects.ascir.types import tensor
from ascend_xdsl.numerics.architectures import as_architecture
from ascend_xdsl.numerics.rounding import encode
from support.ascir_builder import Builder, World
from support.ascir_moves import MOVES

FEATURES = (*MOVES, "fused", "symbols", "loose")
"""`loose` allows what the IR takes but no frontend writes: dtypes that the chip lacks, operands
that are broadcast or permuted implicitly, negative strides and extents beyond their axes."""

_EDGES = (0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 1e-8, 1e-40, 2049.0, 65504.0, 7e4, 3e38, 2.0**24 + 2)
_SPECIALS = (*_EDGES, np.inf, -np.inf, np.nan)


@dataclass
class RandomGraph:
    module: ModuleOp
    inputs: list
    bindings: dict


def random_graph(seed, *, arch=None, steps=6, without=(), edge_values=None):
    """A graph of up to `steps` random moves, which use none of the `FEATURES` in `without`.

    Unless they are given, the seed also picks the architecture, and whether the inputs hold
    infinities, NaN and extremes.
    """
    assert set(without) <= set(FEATURES)
    rng = random.Random(seed)
    features = {each for each in FEATURES if each not in without}
    # Most graphs lack most features, so that rules that want a plain graph are reached too.
    features -= {each for each in FEATURES if each != "elementwise" and rng.random() < 0.45}
    world = World(rng, as_architecture(arch or rng.choice(("2201", "3510"))), features)
    is_fused = "fused" in features and rng.random() < 0.5
    needs = _fused_graph(world, steps) if is_fused else _plain_graph(world, steps)
    module = ModuleOp(world.graphs)
    set_architecture(module, world.arch)
    verify(module)
    wild = rng.random() < 0.5 if edge_values is None else edge_values
    generator = np.random.RandomState(seed)
    inputs = [random_values(generator, *need, wild=wild) for need in needs]
    return RandomGraph(module, inputs, world.bindings)


def random_values(generator, dtype, length, limit=None, *, wild=True):
    """Values of `dtype`: below `limit` if there is one, and with edge cases if they are `wild`."""
    if limit is not None:
        values = generator.randint(0, limit, length)
    elif dtype.is_float:
        values = generator.standard_normal(length) * generator.choice((1.0, 1.0, 30.0))
        if wild:
            odd = generator.choice(_SPECIALS, length) * generator.choice((1, -1), length)
            values = np.where(generator.rand(length) < 0.25, odd, values)
    else:
        least, greatest = dtype.integer_range
        values = generator.randint(max(least, -4), min(greatest, 4) + 1, length)
        if wild:
            anything = generator.randint(-(2**63), 2**63 - 1, length, np.int64)
            odd = anything >> generator.randint(0, 64, length)
            values = np.where(generator.rand(length) < 0.4, odd, values)
    with np.errstate(all="ignore"):
        return encode(values, dtype).view(dtype.numpy)


def _grow(builder, steps):
    world = builder.world
    moves = [move for name, move in MOVES.items() if name in world.features]
    for _ in range(world.rng.randint(1, steps)):
        world.rng.choices(moves, [move.weight for move in moves])[0](builder)
    return builder.finish()


def _plain_graph(world, steps):
    builder = Builder(world, "main", world.shape())
    builder.keep(builder.load(builder.whole(world.dtype())))
    _grow(builder, steps)
    return list(builder.needs.values())


def _fused_graph(world, steps):
    """A few subgraphs, each of which may read what the earlier ones stored."""
    rng, block, needs, stored = world.rng, Block(), [], []
    for index in range(rng.randint(2, 4)):
        sources = rng.sample(stored, min(len(stored), rng.choice((1, 1, 1, 2, 0))))
        shape = _reread(world, sources[0][1].shape) if sources else world.shape()
        builder = Builder(world, f"part{index}", shape, stores_whole=True)
        given = {}
        for buffer, view in sources:
            if world.evaluate(product(view.shape)) >= world.evaluate(product(shape)):
                value = builder.dense_load(tensor(view.dtype, shape))
                given[value.owner.buffer] = buffer
                builder.keep(value)
        if not given:
            builder.keep(builder.load(builder.whole(world.dtype())))
        graph = _grow(builder, max(steps // 2, 1))
        for argument, need in builder.needs.items():
            if argument not in given:
                given[argument] = block.insert_arg(argument.type, len(block.args))
                needs.append(need)
        outputs = graph.body.block.last_op.operands
        arguments = [given[each] for each in graph.body.block.args]
        call = CallOp(graph.sym_name.data, arguments, [each.type for each in outputs])
        block.add_op(call)
        for result, output in zip(call.results, outputs, strict=True):
            assert dtype_in(result) is dtype_in(output)
            stored += [(result, builder.filled[output])] if output in builder.filled else []
    results = [result for call in block.ops for result in call.results]
    block.add_op(OutputOp(*(y for y in results if not y.first_use or rng.random() < 0.15)))
    world.graphs.append(GraphOp("main", block))
    return needs


def _reread(world, shape):
    """A shape in which a later subgraph reads a buffer that was stored in `shape`."""
    rng, count = world.rng, product(shape)
    options = [shape, shape, (count,), shape[::-1], (*shape, 1), (product(shape[:-1]), *shape[-1:])]
    if isinstance(count, int):
        options += [(n, count // n) for n in (2, 3) if count % n == 0]
    return rng.choice(options)
