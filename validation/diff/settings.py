"""The sizes at which a graph that stands alone is checked. Its own constants guide the choice."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from xdsl.dialects import arith, tensor
from xdsl.dialects.builtin import IntegerAttr, TensorType
from xdsl.ir import Operation

from ...dialects.ascend.families import CastLike
from ...dialects.ascend.functions import body_of
from ...dialects.ascend.signatures import Signature
from ...dialects.ascend.sizes import Bindings, symbols_in
from ...dialects.ascend.types import dtype_in
from ...dialects.symbols import Symbols
from ...dialects.tile.views import Reading
from ...interpreters.aliasing import is_scalar
from ...interpreters.shape_backend import ShapeBackend, Shaped
from ...numerics.casts.float_formats import FORMATS
from ...numerics.dtypes import DType
from ...numerics.errors import AscendError
from ...numerics.layout import of_shape
from ..runs import Sweep
from ..runs.needs import Need, find_needs
from ..values import nearest
from .graphs import Graph, Pair, Setting

_PRIMES = (13, 7, 5, 3, 11, 2, 17, 19, 23)
_USUAL = ((21, 13, 6), (32, 16, 8), _PRIMES, (1,), (67, 35, 3), (2, 3, 2))
"""The values that the sizes take in turn: odd, aligned, distinct, 1, with a tail, and tiny."""
_SMALL = (3, 2, 5, 7)
"""Those of the other sizes, while one of them goes through its values."""
_ROUND = (0, 1, 2, 3, 4, 8, 16, 32, 64, 128, 256, 1024)
_TABLE_EXTENT, _MOST_DIVIDED = 8, 24
_EVERY_ITERATION, _MOST_ITERATIONS = 64, 1 << 20
LOST_CONSTANTS = (1.5, -2.25)
_LARGEST_SIZE = 1 << 33
_MOST_ELEMENTS = 1 << 22
"""No size is made up that would give an input more elements than this."""

Values = dict[Any, int]
"""By a symbol's name, by a tensor's name and an axis, or by a tensor's name and `None` for its
elements."""


@dataclass(frozen=True)
class Given:
    """What the user has fixed. All else is generated."""

    bindings: Bindings = field(default_factory=dict[str, Any])
    loop: Sweep = field(default_factory=Sweep)
    inputs: Callable[[Graph], dict[int, np.ndarray]] = lambda _: {}
    """By position. An array of rank 0 fills its input."""
    seed: int = 0
    arguments: Callable[[Collection[str], Collection[str]], Bindings] = lambda *_: {}
    """Is told the names of a whole program's tensors, and of those that its sizes look into.
    Gives the latter as `ARG_x`, as far as the user has."""
    effort: float = 1.0
    """The share of the usual work that goes into proofs at more sizes, and into a search."""

    def fixed(self, pair: Pair) -> dict[str, np.ndarray]:
        names = pair.before.input_names
        return {names[n]: x for n, x in self.inputs(pair.before.graph).items()}


class Settings:
    """Iterating gives the plainest settings first. Some may not suit the graph."""

    def __init__(self, pair: Pair, given: Given) -> None:
        self._pair, self._given, self._fixed = pair, given, given.fixed(pair)
        self._graph = graph = pair.before.graph
        self._inputs = pair.before.inputs
        self._symbols = symbols = Symbols.of([*graph.ops, *pair.after.graph.ops])
        bound = {*given.bindings, *given.loop.ranges}
        for side in (pair.before, pair.after):
            # A raised graph takes some sizes from its inputs' shapes.
            bound |= Signature.of(side.graph.function).measured
        iterators = symbols.iterators | symbols.positions & symbols.plain
        self._iterators = sorted(iterators - bound)
        known = {*bound, *self._inputs}
        self._measured = {name: rank for name, rank in symbols.ranks.items() if name not in known}
        self._sizes: list[Any] = sorted(symbols.plain - iterators - bound)
        self._extents = [
            (name, axis)
            for name, each in self._inputs.items()
            if not np.ndim(self._fixed.get(name, 0))
            for axis, extent in enumerate(each.shape or ())
            if extent is None
        ]
        self._extents += [
            (name, axis)
            for name, rank in sorted(self._measured.items())
            for axis in range(rank * (name not in symbols.tables))
        ]
        self._tables = [(name, None) for name in sorted(symbols.tables - bound)]
        self._shown = pair.open_names()

    def __iter__(self) -> Iterator[Setting]:
        with suppress(AscendError):
            first = self._setting(self._usual(0, _USUAL[0]), 0, next(iter(self._given.loop)))
            self._tables += [(name, None) for name in inputs_that_give_sizes(self._pair, first)]
        seen, errors = set[object](), list[AscendError]()
        for number, (values, ramp) in enumerate(self._values()):
            for step in self._given.loop:
                try:
                    settings = list(self._iterations(values, ramp, step, is_usual=number < 2))
                except AscendError as error:
                    errors.append(error)
                    continue
                for each in settings:
                    largest = max(map(math.prod, each.shapes.values()), default=0)
                    if each.key not in seen and (number < len(_USUAL) or largest <= _MOST_ELEMENTS):
                        seen.add(each.key)
                        # The user has asked for every step of a loop that is bound.
                        yield replace(each, is_owed=bool(step) and not number)
        if not seen:
            raise errors[0]

    def _usual(self, number: int, extents: tuple[int, ...]) -> Values:
        """Dynamic extents mostly belong together, so they get one value."""
        values = dict(zip(self._sizes, itertools.cycle(extents), strict=False))
        values |= dict.fromkeys(self._extents, extents[0])
        return values | dict.fromkeys(self._tables, (3, 2, 5, 1, 0, 2)[number])

    def _values(self) -> Iterator[tuple[Values, int]]:
        """Values for the sizes, each with the step by which the elements of a table go down."""
        yield from ((self._usual(n, each), 1) for n, each in enumerate(_USUAL))
        if not (variables := [*self._sizes, *self._tables, *self._extents]):
            return
        small, large = self._usual(1, _SMALL), self._usual(1, _USUAL[4])
        by_axis = {each: _PRIMES[(each[1] + 1) % len(_PRIMES)] for each in self._extents}
        yield small | by_axis, 0
        yield small | dict(zip(variables, itertools.cycle(_PRIMES[::-1]), strict=False)), 1
        groups = [[each] for each in (*self._sizes, *self._tables)] + [self._extents, variables]
        axes = sorted({axis for _, axis in self._extents})
        groups += [[x for x in self._extents if x[1] == axis] for axis in axes]
        for value in self._interesting:
            for group in filter(None, groups):
                if set(group) <= set(self._tables):
                    # Large sizes leave room for a length, and small ones are less often refused.
                    for base, ramp in itertools.product((large, small), (1, 0)):
                        yield base | dict.fromkeys(group, value), ramp
                elif value > 0:
                    yield small | dict.fromkeys(group, value), 1

    @cached_property
    def _interesting(self) -> list[int]:
        """The sizes around each constant, first around those that only one graph has."""
        old, new = (dict.fromkeys(_integers(x)) for x in (self._graph, self._pair.after.graph))
        # A tensor's extent divided by a tile's is the greatest number of steps of a loop.
        pairs = itertools.product(sorted({*old, *new} - {0})[:_MOST_DIVIDED], repeat=2)
        quotients = sorted({a // b for a, b in pairs})
        constants = [*sorted(old.keys() ^ new.keys()), *old, *quotients, *_ROUND]
        near = (x for c in map(abs, constants) for x in (c + 1, c, c - 1, 2 * c + 1))
        return [each for each in dict.fromkeys([*near, -1]) if each <= _LARGEST_SIZE]

    def _setting(self, values: Values, ramp: int, step: Mapping[str, int]) -> Setting:
        bindings: dict[str, Any] = dict.fromkeys(self._iterators, 0)
        bindings |= {name: values[name] for name in self._sizes}
        bindings |= {x: np.resize(LOST_CONSTANTS, n) for x, n in self._symbols.lost.items()}
        for name, rank in self._measured.items():
            if (name, None) in values:
                bindings[name] = _table(values[name, None], ramp, (_TABLE_EXTENT,) * rank)
            else:
                bindings[name] = of_shape([values[name, axis] for axis in range(rank)])
        bindings |= {**self._given.bindings, **step}
        shapes = {name: self._shape(name, values) for name in self._inputs}
        sizing: dict[str, np.ndarray] = {}
        for name in (each for each in self._inputs if (each, None) in values):
            made = nearest(_table(values[name, None], ramp, shapes[name]), self._inputs[name].dtype)
            sizing[name] = np.broadcast_to(self._fixed.get(name, made), shapes[name])
        setting = Setting(bindings, shapes, sizing, shown=self._shown)
        buffers = [x for x, each in self._inputs.items() if each.shape is None and not shapes[x]]
        if not buffers:
            return setting
        needs = needs_of(self._pair, setting)
        return replace(setting, shapes=shapes | {name: needs[name].shape for name in buffers})

    def _shape(self, name: str, values: Values) -> tuple[int, ...]:
        """The shape of an input. A buffer's is empty until the graph's views give its length."""
        if fixed := np.shape(self._fixed.get(name, 0)):
            return fixed
        declared = enumerate(self._inputs[name].shape or ())
        return tuple(values[name, axis] if n is None else n for axis, n in declared)

    def _iterations(
        self, values: Values, ramp: int, step: Mapping[str, int], is_usual: bool
    ) -> Iterator[Setting]:
        """The first, second and last values of each iterator, or at usual sizes nearly all."""
        yield (first := self._setting(values, ramp, step))

        def at(iterators: Mapping[str, int]) -> Setting:
            return replace(first, bindings={**first.bindings, **iterators})

        ranges: dict[str, list[int]] = {}
        for name in self._iterators:
            last = _last_iteration(lambda x, name=name: self._is_useful(at({name: x}), name))
            near = (x for x in self._interesting if 0 <= x <= last) if is_usual else ()
            every = range(min(last, _EVERY_ITERATION if is_usual else 1) + 1)
            ranges[name] = list(dict.fromkeys([last, *every, *near]))
            yield from (at({name: value}) for value in ranges[name])
        if len(ranges) > 1:
            together = itertools.product(*(each[:4] for each in ranges.values()))
            for each in itertools.islice(together, _EVERY_ITERATION if is_usual else 1):
                yield at(dict(zip(ranges, each, strict=True)))

    def _is_useful(self, setting: Setting, iterator: str) -> bool:
        """Whether the graph runs, and reads something through the views that `iterator` moves."""
        b = _Views({**setting.stand_ins(), **setting.bindings}, iterator)
        inputs = [Shaped(setting.shapes[name], each.dtype) for name, each in self._inputs.items()]
        try:
            self._graph.kernel.evaluator(b).run(self._graph.function, inputs)
        except AscendError:
            return False
        return not b.are_empty or not all(b.are_empty)


class _Views(ShapeBackend):
    def __init__(self, bindings: Bindings, iterator: str) -> None:
        super().__init__(bindings)
        self._iterator, self.are_empty = iterator, list[bool]()

    def compute(self, op: Operation, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        results = super().compute(op, operands)
        if isinstance(op, Reading) and self._iterator in symbols_in(op.offsets):
            self.are_empty.append(0 in results[0].shape)
        return results


def needs_of(pair: Pair, setting: Setting) -> dict[str, Need]:
    """What the earlier graph needs of each input."""
    arrays, names = setting.stand_ins(), pair.before.input_names
    found = find_needs(pair.before.graph.kernel, [setting.bindings], [arrays[x] for x in names])
    return dict(zip(names, found.inputs, strict=True))


def inputs_that_give_sizes(pair: Pair, setting: Setting) -> list[str]:
    """The inputs whose elements become sizes by way of ops, and that `setting` leaves open."""
    graph = pair.before.graph
    takes_scalars = any(map(is_scalar, body_of(graph.function).args))
    if not (takes_scalars or any(isinstance(op, tensor.ExtractOp) for op in graph.ops)):
        return []
    try:
        needs = needs_of(pair, setting)
    except AscendError:  # On shapes alone, even a branch that is never taken may fail.
        return []
    return [name for name in needs if needs[name].gives_sizes and name not in setting.sizing]


def _table(first: int, ramp: int, shape: tuple[int, ...]) -> np.ndarray:
    steps = np.arange(math.prod(shape)).reshape(shape) * ramp
    return first - steps % max(first, 1)


def _integers(graph: Graph) -> Iterator[int]:
    """The integers that a size might be compared with, be divided by, or outgrow."""
    yield from graph.kernel.symbols.constants
    for op in graph.ops:
        if isinstance(op, arith.ConstantOp) and isinstance(op.value, IntegerAttr):
            yield op.value.value.data
        for name in ("value", "scalar"):
            if isinstance(number := getattr(op, name, None), int | float) and number % 1 == 0:
                yield int(number)
        if isinstance(op, CastLike):
            yield _last_exact_integer(dtype_in(op.results[0]))
    yield from (n for each in graph.kernel.inputs for n in each.shape or () if n)
    for op in graph.ops:
        types = (each for each in op.result_types if isinstance(each, TensorType))
        yield from (extent for each in types for extent in each.get_shape() if extent > 0)


def _last_exact_integer(dtype: DType) -> int:
    if dtype in FORMATS:
        return 2 << FORMATS[dtype].mantissa_bits
    return dtype.integer_range[1] if dtype.is_integer else 1


def _last_iteration(is_useful: Callable[[int], bool]) -> int:
    """The greatest value of an iterator at which the body still has something to work on."""
    low, high = 0, 1
    while is_useful(high):
        if high >= _MOST_ITERATIONS:
            return _EVERY_ITERATION  # Nothing ends the loop, so any values will do.
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if is_useful(middle) else (low, middle)
    return low
