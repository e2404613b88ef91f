"""Seeded random `tile` graphs that are well-formed and run, with their inputs."""

import contextlib
import math
import random
from dataclasses import dataclass

import numpy as np
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Block, Region

from ascend_xdsl.dialects.ascend.attributes import set_architecture
from ascend_xdsl.dialects.ascend.sizes import symbol
from ascend_xdsl.dialects.ascend.types import dtype_in, static_shape, tensor_type
from ascend_xdsl.interpreters.evaluator import Evaluator
from ascend_xdsl.interpreters.numpy_backend import NumpyBackend
from ascend_xdsl.numerics.arrays import present
from ascend_xdsl.numerics.dtypes import as_dtype
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.numerics.rounding import encode
from support import random_control
from support.random_tile_ops import DTYPES, MAKERS, OPS

EXTENTS = (1, 1, 2, 3, 5, 8, 9, 16, 17, 33)
SPECIALS = (0.0, -0.0, math.inf, -math.inf, math.nan, 65504.0, 1e-7, 1.0)
ROWS = 3
"""The value of the symbol `n`, which valid extents may hold."""


@dataclass
class RandomGraph:
    module: ModuleOp
    inputs: list
    bindings: dict


def random_graph(seed, size=12, arch=None, loops=False):
    """About `size` ops. Floats that are summed or multiplied up are small whole numbers, so every
    order gives the same bits, and a pass that reassociates can be held to them too.

    With `loops` it also has at least one loop, and perhaps branches and moving offsets."""
    g = _Builder(seed, loops)
    while len(g.block.ops) < size:
        g.grow()
    while loops and not any(isinstance(op, scf.ForOp) for op in g.block.ops):
        g.grow([random_control.loop])
    made = [x for op in g.block.ops for x in op.results if isinstance(x.type, TensorType)]
    outputs = [each for each in made if not each.uses or g.rng.random() < 0.1]
    module = ModuleOp([_function(g.block, outputs)])
    set_architecture(module, arch or g.rng.choice(["2201", "2201", "3510", "3003"]))
    return RandomGraph(module, [present(g.arrays[each]) for each in g.block.args], {"n": ROWS})


def _function(block, outputs):
    block.add_op(func.ReturnOp(*outputs))
    return func.FuncOp("main", (block.arg_types, [each.type for each in outputs]), Region(block))


class _Builder:
    """Runs each op as it is added, and so knows the valid block of every value."""

    def __init__(self, seed, loops):
        self.rng, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.block, self.arrays, self.backend = Block(), {}, NumpyBackend({"n": ROWS})
        self.body, self.pool, self.iterators, self.depth = self.block, [], [], 0
        self.loops = loops

    def grow(self, makers=None):
        moving = [random_control.window, random_control.write] * 4 if self.loops else []
        if self.loops and self.depth < random_control.DEEPEST:
            moving += [random_control.loop, random_control.branch] * 2
        with contextlib.suppress(AscendError):  # Such as a dtype that the op does not take.
            self.rng.choice(makers or MAKERS + moving)(self)

    def add(self, names, *operands, keep=True, **clauses):
        name = self.rng.choice(names.split() if isinstance(names, str) else names)
        self.append(op := OPS[name](*operands, **clauses))
        self.pool += op.results if keep else ()
        return op.results[0]

    def append(self, op):
        """In a loop, `arrays` holds the values of its first step."""
        try:
            op.verify()
            held = (self.arrays[each] for each in op.operands)
            values = tuple(x if isinstance(x, int) else self.backend.copy(x) for x in held)
            results = Evaluator(self.backend).dispatch(op, values)
        except AscendError:
            op.drop_all_references()
            raise
        self.arrays.update(zip(op.results, results, strict=True))
        self.block.add_op(op)
        return op.results[0]

    @contextlib.contextmanager
    def inside(self, block, arguments):
        outer = self.block, list(self.pool), list(self.iterators), self.depth
        self.block, self.depth = block, self.depth + 1
        self.arrays.update(zip(block.args, arguments, strict=True))
        for each in block.args:
            (self.pool if isinstance(each.type, TensorType) else self.iterators).append(each)
        try:
            yield
        finally:
            self.block, self.pool, self.iterators, self.depth = outer

    def append_region_op(self, op, guessed):
        """An outermost loop or branch is run whole, and dropped if one of its steps fails."""
        self.block.add_op(op)
        try:
            results = guessed if self.depth else self._results_of(op)
        except AscendError:
            self.block.erase_op(op)
            raise
        self.arrays.update(zip(op.results, results, strict=True))
        self.pool += [each for each in op.results if isinstance(each.type, TensorType)]
        return op.results

    def _results_of(self, op):
        function = _function(self.body, op.results)
        try:
            return Evaluator(self.backend).call(function, [self.arrays[x] for x in self.body.args])
        finally:
            function.body.detach_block(0).erase_op(self.body.last_op)

    def input(self, shape, dtype, among=None):
        dtype, count = as_dtype(dtype), math.prod(shape)
        if among is not None:
            values = self.numbers.choice(np.array(among), count)
        elif dtype.is_float:
            values = self.numbers.normal(0, 4, count).round(self.rng.choice([0, 9]))
            special = self.numbers.random(count) < self.rng.choice([0, 0.1])
            values = np.where(special, self.numbers.choice(SPECIALS, count), values)
        else:
            least, greatest = dtype.integer_range
            values = self.numbers.integers(max(least, -100), min(greatest, 100) + 1, count)
        argument = self.body.insert_arg(tensor_type(shape, dtype), len(self.body.args))
        with np.errstate(all="ignore"):
            self.arrays[argument] = encode(values, dtype).reshape(shape).view(dtype.sealed)
        return argument

    def shape(self, rank=None):
        rank = rank or self.rng.choice([1, 2, 2, 2, 3, 4])
        return [self.rng.choice(EXTENTS[: 10 if rank < 3 else 10 - rank]) for _ in range(rank)]

    def valid(self, x):
        return [
            self.rng.choice([n, n, symbol("n"), self.rng.randint(1, n)]) for n in static_shape(x)
        ]

    def partly_valid(self, x):
        if self.rng.random() < 0.7:
            return x
        return self.add("view", x, valid=self.valid(x), type=x.type, keep=False)

    def value(self, shape=None, dtype=None, rank=None):
        """A recent value that fits, or a new input."""
        fitting = [
            each
            for each in self.pool[-6:]
            if (shape is None or static_shape(each) == tuple(shape))
            and (dtype is None or dtype_in(each) is as_dtype(dtype))
            and rank in (None, len(static_shape(each)))
            and self.arrays[each].size < 2000
        ]
        if fitting and self.rng.random() < 0.85:
            return self.rng.choice(fitting)
        return self.partly_valid(
            self.input(shape or self.shape(rank), dtype or self.rng.choice(DTYPES))
        )

    def like(self, x):
        return self.value(static_shape(x), dtype_in(x))

    def whole_numbers(self, shape, dtype, among=(1, 2, 3)):
        x = self.partly_valid(self.input(shape, dtype, among))
        return self.add("register_copy", x, keep=False) if self.flip() else x

    def indices(self, shape, limit):
        return self.input(shape, self.rng.choice(["i32", "i64"]), range(max(limit, 1)))

    def axis(self, x):
        return self.rng.randrange(len(static_shape(x)))

    def flip(self):
        return self.rng.random() < 0.5

    def scalar(self, dtype):
        return self.rng.choice([0.1, -2.5, 3, 1e-3] if dtype.is_float else [1, 2, 3])
