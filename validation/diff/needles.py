"""Looking for the rare values on which two graphs differ, such as a bound of a comparison.

If each input is filled with one number, every tensor is too, nearly: moves then change nothing. So
one run on vectors tries many thousands of fills. What it finds is only a guess, until a real run
confirms it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import RandomState

from ...dialects.ascend.sizes import Shape, Size
from ...interpreters.numpy_backend import NumpyBackend
from ...numerics import maths
from ...numerics.dtypes import BOOL, I64, DType
from ...numerics.errors import AscendError
from ...numerics.typed_element import Element
from ..values import values_of
from .graphs import Pair, Setting, Side
from .hostile import FAMILIES, FEW_VALUES, ONE_VALUE, hostile_codes
from .rereading import Rereading, mismatch

_FILLS_PER_FAMILY, _PAIRS_PER_TEST, _MOST_TESTS, _MOST_GUESSES = 2048, 32, 16, 12
_COMPARISONS = (maths.less, maths.less_equal, maths.greater, maths.greater_equal, maths.compare)
"""AscIR keeps their results in u8."""
Fills = dict[str, np.ndarray]
"""For each input, a vector of the numbers that fill it."""


@dataclass(frozen=True)
class _Filled:
    shape: Shape
    dtype: DType
    fills: np.ndarray


class _OnFills(Rereading):
    def __init__(self, prefers_last: bool = False) -> None:
        super().__init__()
        self._numpy, self._piece = NumpyBackend({}), -1 if prefers_last else 0
        self.constants_used: dict[int | float, None] = {}
        self.tests: list[np.ndarray] = []
        """The results of the comparisons."""

    def shape(self, x: Any) -> Shape:
        return x.shape

    def dtype(self, x: Any) -> DType:
        return x.dtype

    def copy(self, x: Any, *_: Any) -> Any:
        return x

    detached = _scan = _scatter = copy  # pyright: ignore

    def _insert(self, into: Any, x: Any, *_: Any) -> Any:  # pyright: ignore
        return replace(x, shape=into.shape)

    _write = _insert  # pyright: ignore

    def _element(self, x: Any, position: Shape) -> Size:
        return int(x.fills[0])

    def _constant(self, encoding: np.ndarray, dtype: DType) -> Any:
        fills = encoding.reshape(1).view(dtype.sealed)
        if dtype.kind != "complex":
            self.constants_used[values_of(fills).item()] = None
        return _Filled((), dtype, fills)

    def _zeros(self, shape: Shape, dtype: DType) -> Any:
        return _Filled(shape, dtype, self._numpy.zeros((1,), dtype))

    padding = _zeros

    def earlier_content(self, output: int, shape: Shape, dtype: DType) -> Any:
        return self._zeros(shape, dtype)

    def _iota(self, count: Size) -> Any:
        return self._zeros((count,), I64)

    def _map(self, element: Element, operands: Sequence[Any], shape: Shape) -> Any:
        fills = self._numpy.map(
            element.function, [x.fills for x in operands], element.result, **element.options
        )
        numbers = (x for x in element.options.values() if type(x) in (int, float))
        self.constants_used |= dict.fromkeys(numbers)
        if element.result is BOOL or element.function in _COMPARISONS:
            self.tests.append(values_of(fills) != 0)
        return _Filled(shape, element.result, fills)

    def _reshape(self, x: Any, shape: Shape) -> Any:
        return replace(x, shape=shape)

    _broadcast = _reshape

    def _transpose(self, x: Any, permutation: tuple[int, ...]) -> Any:
        return replace(x, shape=tuple(x.shape[axis] for axis in permutation))

    def _slice(self, x: Any, offsets: Shape, shape: Shape) -> Any:
        return replace(x, shape=shape)

    def _read(self, flat: Any, offset: Size, shape: Shape, strides: Shape) -> Any:
        return replace(flat, shape=shape)

    def _concat(self, pieces: Sequence[Any], axis: int, shape: Shape) -> Any:
        return replace(pieces[self._piece], shape=shape)

    def _gather(self, x: Any, indices: Any, axis: int) -> Any:
        return replace(x, shape=indices.shape)

    def _reduce(self, x: Any, combiner: str, axes: tuple[int, ...], shape: Shape) -> Any:
        if combiner == "sum":
            count = self.constant(math.prod(x.shape[axis] for axis in axes), x.dtype)
            x = self.map(maths.multiply, [x, count], x.dtype)
        return replace(x, shape=shape)

    def _matmul(self, a: Any, b: Any, accumulator: DType, shape: Shape) -> Any:
        factors = [replace(self.cast(each, accumulator), shape=a.shape) for each in (a, b)]
        return self._reduce(self.map(maths.multiply, factors, accumulator), "sum", (-1,), shape)

    def call(self, function: Any, operands: Any, result: Any, /, **options: Any) -> Any:
        return self._zeros(*result)


class Needles:
    def __init__(self, pair: Pair, setting: Setting) -> None:
        self._pair, self._setting = pair, setting
        parameters = pair.before.inputs.items()
        self._dtypes = {name: x.dtype for name, x in parameters if name not in setting.sizing}

    def constants(self) -> list[int | float]:
        """The numbers that the graphs compute with, first those that only one of them has."""
        zeros = {name: np.zeros(1, dtype.sealed) for name, dtype in self._dtypes.items()}
        old, new = backends = _OnFills(), _OnFills()
        for side, b in zip((self._pair.before, self._pair.after), backends, strict=True):
            with suppress(AscendError):
                self._run(side, b, zeros)
        unshared = old.constants_used.keys() ^ new.constants_used.keys()
        return sorted({**old.constants_used, **new.constants_used}, key=lambda x: x not in unshared)

    def guesses(self, rng: RandomState, constants: Sequence[int | float]) -> Iterator[Fills]:
        """Fills, each with one number for each input, on which the graphs may well differ."""
        if not self._dtypes or any(each.kind == "complex" for each in self._dtypes.values()):
            return
        with suppress(AscendError), np.errstate(all="ignore"):
            fills = {name: _candidates(x, rng, constants) for name, x in self._dtypes.items()}
            bounds = self._at_bounds(fills, rng)
            fills = {name: np.concatenate([bounds[name], x]) for name, x in fills.items()}
            found = [self._differing(fills, prefers_last) for prefers_last in (False, True)]
            count = len(next(iter(bounds.values())))
            # A comparison may matter in a way that fills do not show, so its bounds are tried too.
            others = rng.permutation(count)[:_MOST_GUESSES]
            for place in dict.fromkeys(np.concatenate([*found, others]).tolist()):
                yield {name: x[place, ...] for name, x in fills.items()}

    def _run(self, side: Side, b: _OnFills, fills: Fills) -> list[_Filled]:
        setting, arrays = (
            self._setting,
            fills | {n: x.ravel()[:1] for n, x in self._setting.sizing.items()},
        )
        pairs = side.inputs.items()
        inputs = {name: _Filled(setting.shapes[name], x.dtype, arrays[name]) for name, x in pairs}
        return side.evaluate(b, inputs, setting)

    def _differing(self, fills: Fills, prefers_last: bool) -> np.ndarray:
        """The places of some fills that give other outputs. Half have the greatest differences."""
        sides = (self._pair.before, self._pair.after)
        outputs = [self._run(side, _OnFills(prefers_last), fills) for side in sides]
        distance = np.zeros(len(next(iter(fills.values()))))
        for old, new in zip(*outputs, strict=True):
            one, other = np.broadcast_arrays(old.fills, new.fills)
            x, y = values_of(one).astype(float), values_of(other).astype(float)
            apart = np.nan_to_num(np.abs(x - y) / (np.abs(x) + np.abs(y)), nan=0.5)
            distance += np.where(mismatch(one, other), 1 + apart, 0)
        places, half = np.flatnonzero(distance), _MOST_GUESSES // 2
        spread = places[:: max(places.size // half, 1)][:half]
        return np.concatenate([spread, places[np.argsort(-distance[places], kind="stable")[:half]]])

    def _tests(self, fills: Fills) -> list[np.ndarray]:
        count, tests = len(next(iter(fills.values()))), list[np.ndarray]()
        for side in (self._pair.before, self._pair.after):
            self._run(side, b := _OnFills(), fills)
            tests += [np.broadcast_to(each, count) for each in b.tests[:_MOST_TESTS]]
        return tests

    def _at_bounds(self, fills: Fills, rng: RandomState) -> Fills:
        """Neighbouring fills between which a comparison changes its result, found by bisection."""
        chosen = [
            (number, rng.choice(np.flatnonzero(~test)), rng.choice(np.flatnonzero(test)))
            for number, test in enumerate(self._tests(fills))
            if test.any() and not test.all()
            for _ in range(_PAIRS_PER_TEST)
        ]
        if not chosen:
            return {name: x[:0] for name, x in fills.items()}
        numbers, failing, holding = map(np.array, zip(*chosen, strict=True))
        low = {name: _rank(x[failing], self._dtypes[name]) for name, x in fills.items()}
        high = {name: _rank(x[holding], self._dtypes[name]) for name, x in fills.items()}

        def numbered(ranks: Fills) -> Fills:
            return {name: _unrank(x, self._dtypes[name]) for name, x in ranks.items()}

        for name, dtype in self._dtypes.items():
            for step in range(dtype.bits + 1):
                # The first probe moves this input all the way. Later ones halve the distance.
                middle = (low[name] & high[name]) + ((low[name] ^ high[name]) >> 1)
                probe = low | {name: middle if step else high[name]}
                holds = np.array(self._tests(numbered(probe)))[numbers, np.arange(numbers.size)]
                low = {x: np.where(holds, low[x], probe[x]) for x in low}
                high = {x: np.where(holds, probe[x], high[x]) for x in low}
        return numbered({name: np.concatenate([low[name], high[name]]) for name in low})


def _candidates(dtype: DType, rng: RandomState, constants: Sequence[int | float]) -> np.ndarray:
    """Values to try, as many for each dtype. They include all the values of a narrow one."""
    families = [each for each in FAMILIES if each not in (FEW_VALUES, ONE_VALUE)]
    drawn = [hostile_codes(dtype, _FILLS_PER_FAMILY, x, rng, constants) for x in families]
    mixed = rng.permutation(np.concatenate(drawn))
    if 1 < dtype.bits <= 16 and dtype is not BOOL:
        codes = rng.permutation(1 << 16) % (1 << dtype.bits)
        every = codes.astype(f"u{dtype.itemsize}").view(dtype.storage)
    else:
        every = rng.choice(mixed, 1 << 16)
    return np.concatenate([*drawn, mixed, every]).view(dtype.sealed)


def _rank(x: np.ndarray, dtype: DType) -> np.ndarray:
    """Integers that are in the order of the values, with no gaps between them."""
    if not dtype.is_float:
        return values_of(x).astype(np.int64)
    codes, sign = x.view(f"u{dtype.itemsize}").astype(np.uint64), 1 << dtype.bits - 1
    magnitude = (codes & np.uint64(sign - 1)).astype(np.int64)
    return np.where(codes >= sign, ~magnitude, magnitude)


def _unrank(ranks: np.ndarray, dtype: DType) -> np.ndarray:
    if dtype.is_float:
        signed = (~ranks).astype(np.uint64) | np.uint64(1 << dtype.bits - 1)
        ranks = np.where(ranks < 0, signed, ranks.astype(np.uint64))
    return ranks.astype(f"u{dtype.itemsize}").view(dtype.sealed)
