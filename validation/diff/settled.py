"""A run on numbers that also finds the elements which a step is free to change.

Those are *open*: they depend on undefined data or, where sums may be reordered, on a sum whose
order matters for these very numbers. A difference in any other element is the step's fault, and no
tolerance is needed.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...dialects.ascend.families import Elementwise
from ...dialects.ascend.sizes import Shape
from ...dialects.ascend.types import dtype_in
from ...interpreters.backend import Backend, Tensor
from ...interpreters.definedness import MeetsUndefined, Partial, Tracking, value_of
from ...interpreters.holes import Holes
from ...numerics import maths
from ...numerics.casts.convert import convert
from ...numerics.casts.float_formats import FORMATS, FloatFormat
from ...numerics.dtypes import DType
from ...numerics.typed_element import Element
from ..values import nearest, values_of
from .fingerprints.backend import Fingerprints
from .fingerprints.words import HASH, KIND, UNDEFINED
from .rereading import Plain, Rereading

# An element's shadow is one of these marks, or 0.
_WHOLE_SUM = 1
"""A sum of small, positive, round numbers. It stays exact in any order as more such terms join."""
_LONE_SUM, _LONE_PRODUCT = 2, 3
"""No order changes it as it stands, but one might if it were part of a longer sum or product."""
OPEN = 4

_COMBINERS: dict[Any, str] = {maths.add: "sum", maths.subtract: "sum", maths.multiply: "prod"}
Fold = Callable[[np.ufunc, np.ndarray], np.ndarray]
"""Combines, for each element of a result, one figure about each of its terms."""


class Summing(Backend):
    """Goes before a backend, and shows `summed` each result whose terms have an order."""

    def summed(self, result: Any, combiner: str, operands: Sequence[Any], fold: Fold | None) -> Any:
        """`fold` is `None` for a matrix product. Several operands are stacked on a first axis."""
        raise NotImplementedError

    def _shown(self, result: Any, combiner: str | None, operands: Any, fold: Fold | None) -> Any:
        has_order = combiner in ("sum", "prod") and self.dtype(result).is_float
        return self.summed(result, combiner or "", operands, fold) if has_order else result

    def _map(self, element: Element, operands: Sequence[Any], shape: Shape) -> Any:
        result = super()._map(element, operands, shape)  # pyright: ignore[reportAbstractUsage]
        combiner = _COMBINERS.get(element.function)
        return self._shown(result, combiner, operands, lambda how, x: how.reduce(x, 0))

    def _reduce(self, x: Any, combiner: str, axes: tuple[int, ...], shape: Shape) -> Any:
        result = super()._reduce(x, combiner, axes, shape)
        return self._shown(result, combiner, [x], lambda how, y: how.reduce(y, axes, keepdims=True))

    def _scan(self, x: Any, combiner: str, axis: int) -> Any:
        result = super()._scan(x, combiner, axis)
        return self._shown(result, combiner, [x], lambda how, y: how.accumulate(y, axis))

    def _matmul(self, a: Any, b: Any, accumulator: DType, shape: Shape) -> Any:
        return self._shown(super()._matmul(a, b, accumulator, shape), "sum", [a, b], None)


class _Logging(Summing):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.sums: list[Any] = []

    def summed(self, result: Any, combiner: str, operands: Sequence[Any], fold: Fold | None) -> Any:
        self.sums.append(self.copy(result))
        return result


class SumsAsTerms(_Logging, Fingerprints):
    """Keeps the fingerprints of each sum."""


class SumsAsNumbers(_Logging, Plain):
    """Keeps the values of each sum."""


class LaterSums:
    """What the later graph got for each set of terms, in whatever order it took them."""

    def __init__(self, terms: SumsAsTerms, numbers: SumsAsNumbers) -> None:
        hashes = np.concatenate([[HASH], *(np.ravel(x.words & HASH) for x in terms.sums)])
        values = np.concatenate([[0.0], *(np.ravel(_numbers(x)) for x in numbers.sums)])
        self._hashes, first, groups = np.unique(hashes, return_index=True, return_inverse=True)
        self._values, self._is_agreed = values[first], np.ones(first.size, bool)
        self._is_agreed[groups[self._values[groups].view(np.uint64) != values.view(np.uint64)]] = (
            False
        )

    def look_up(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these sums it has, with one value, and those values."""
        places = np.searchsorted(self._hashes, words & HASH)
        is_found = (self._hashes[places] == words & HASH) & (words & KIND != UNDEFINED)
        return is_found & self._is_agreed[places], self._values[places]


class Reordering(NamedTuple):
    chains: bool
    """Whether elementwise sums and products may be reordered too."""
    own_sums: Iterator[Any] | None = None
    """The fingerprints of this graph's sums, in the order of running."""
    later_sums: LaterSums | None = None


class Settled(Summing, Tracking, Plain):
    """Its outputs are `Partial` where they may have open elements."""

    def __init__(self, reordering: Reordering | None = None) -> None:
        Plain.__init__(self)
        self._reordering = reordering

    def undefined(self, shape: Shape, dtype: DType) -> Tensor:
        return Rereading.undefined(self, shape, dtype)

    def padding(self, shape: Shape, dtype: DType) -> Tensor:
        return Partial(self.zeros(shape, dtype), np.full(shape, OPEN, np.uint8))  # pyright: ignore

    def output(self, x: Tensor, position: int) -> Tensor:
        return x

    def open_places(self, x: Tensor) -> np.ndarray:
        return self.shadow(x) == OPEN

    def require_defined(self, shadow: np.ndarray, what: str) -> None:
        if (shadow == OPEN).any():
            raise MeetsUndefined

    def _used(self, x: Tensor) -> Tensor:
        """Any other op ends a sum or a product."""
        if not isinstance(x, Partial) or isinstance(x.undefined, Holes):
            return x
        is_open = x.undefined == OPEN
        return Partial(x.value, is_open * np.uint8(OPEN)) if is_open.any() else x.value

    def _map(self, element: Element, operands: Sequence[Any], shape: Shape) -> Any:
        if element.function in (convert, maths.negative) and isinstance(operands[0], Partial):
            value = super()._map(element, [operands[0].value], shape)
            return Partial(value, self.copy(self.shadow(operands[0])))
        return super()._map(element, operands, shape)

    def _scatter(self, x: Any, indices: Any, updates: Any, axis: int, combiner: str | None) -> Any:
        result = super()._scatter(x, indices, updates, axis, combiner)
        if not (combiner and self._reordering and self.dtype(x).is_float):
            return result
        ones, blank = np.ones(self.shape(indices), np.int64), np.zeros(self.shape(x), np.int64)  # pyright: ignore
        hits = Plain().scatter(blank, value_of(indices), ones, axis, "sum")
        marks = np.where(hits > 1, OPEN, np.where(hits > 0, _LONE_SUM, 0)).astype(np.uint8)
        return Partial(value_of(result), np.maximum(marks, self.shadow(result)))

    def summed(self, result: Any, combiner: str, operands: Sequence[Any], fold: Fold | None) -> Any:
        if (reordering := self._reordering) is None:
            return result
        terms = next(reordering.own_sums) if reordering.own_sums else None
        if isinstance(self.op, Elementwise) and not reordering.chains:
            return result
        value = value_of(result)
        if not all(math.prod(self.shape(each)) for each in operands):  # pyright: ignore
            return result
        layout = self._narrowest_format(self.dtype(value))
        numbers = [_numbers(value_of(each)) for each in operands]
        if fold is None:
            marks = np.maximum(_product_marks(numbers[0], numbers[1], layout), self.shadow(result))
        else:
            held = _stacked([self.shadow(each) for each in operands])
            marks_of = _sum_marks if combiner == "sum" else _factor_marks
            marks = marks_of(_stacked(numbers), held, fold, layout)
            if len(operands) == 1:  # A tile without terms would add +0, and so change a -0.
                marks = np.where((value == 0) & np.signbit(value), OPEN, marks)
        if terms is not None and reordering.later_sums:
            is_found, later = reordering.later_sums.look_up(terms.words)
            value = nearest(np.where(is_found, later, _numbers(value)), self.dtype(value))
            lone = _LONE_SUM if combiner == "sum" else _LONE_PRODUCT
            marks = np.where(is_found & (marks == OPEN), lone, marks)
        return Partial(self.reshape(value, self.shape(result)), np.array(marks, np.uint8))

    def _narrowest_format(self, dtype: DType) -> FloatFormat:
        """The tile framework rounds each partial result to the dtype of the whole."""
        own = [dtype_in(each) for each in self.op.results[:1]] if self.op else []
        formats = [FORMATS[each] for each in (dtype.computed_in, dtype, *own) if each in FORMATS]
        return min(formats, key=lambda each: each.mantissa_bits)


def _numbers(x: np.ndarray) -> np.ndarray:
    return np.asarray(values_of(x), np.float64)


def _stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.stack(np.broadcast_arrays(*arrays))


def _quanta(x: np.ndarray) -> np.ndarray:
    """The greatest power of two that divides each number. For zero, that is infinite."""
    fractions, exponents = np.frexp(np.where(np.isfinite(x), x, 0.0))
    digits = np.ldexp(fractions, 53).astype(np.int64)
    return np.where(digits == 0, np.inf, np.ldexp((digits & -digits).astype(float), exponents - 53))


def _marks_of_sums(
    count: np.ndarray,
    magnitude: np.ndarray,
    quantum: np.ndarray,
    has_negatives: np.ndarray | np.bool_,
    held: np.ndarray | int,
    layout: FloatFormat,
) -> np.ndarray:
    """From the number of non-zero terms, the sum of their magnitudes, a power of two that divides
    them all, and the greatest mark among those that are sums themselves."""
    room = 2.0 ** (layout.mantissa_bits + 1)
    grain = min(1.0, 2.0**16 / room)
    is_whole = (
        ~has_negatives & (quantum >= grain) & (magnitude <= min(grain * room, layout.largest))
    )
    is_exact = (magnitude <= np.minimum(quantum * room, layout.largest)) & (
        quantum >= layout.smallest
    )
    cases = [count <= 1, is_whole & (held <= _WHOLE_SUM), is_exact & (held == 0)]
    return np.select(cases, [np.asarray(held, np.int64), _WHOLE_SUM, _LONE_SUM], OPEN)


def _sum_marks(terms: np.ndarray, marks: np.ndarray, fold: Fold, layout: FloatFormat) -> np.ndarray:
    own = np.where(marks == _LONE_PRODUCT, 0, marks)
    count = fold(np.add, ((terms != 0) | (own != 0)).astype(np.int64))
    held, magnitude = fold(np.maximum, own), fold(np.add, np.abs(terms))
    quantum, has_negatives = fold(np.minimum, _quanta(terms)), fold(np.logical_or, terms < 0)
    found = _marks_of_sums(count, magnitude, quantum, has_negatives, held, layout)
    return np.where((count == 2) & (held == 0) & (found == OPEN), _LONE_SUM, found)


def _product_marks(a: np.ndarray, b: np.ndarray, layout: FloatFormat) -> np.ndarray:
    """The marks of the sums in `a @ b`."""
    count = (a != 0).astype(np.float32) @ (b != 0).astype(np.float32)
    quantum = _quanta(a).min(-1, keepdims=True) * _quanta(b).min(-2, keepdims=True)
    has_negatives = (a < 0).any(-1, keepdims=True) | (b < 0).any(-2, keepdims=True)
    return _marks_of_sums(count, np.abs(a) @ np.abs(b), quantum, has_negatives, 0, layout)


def _factor_marks(
    terms: np.ndarray, marks: np.ndarray, fold: Fold, layout: FloatFormat
) -> np.ndarray:
    own, sizes = np.where(marks < _LONE_PRODUCT, 0, marks), np.where(terms == 0, 1, np.abs(terms))
    count = fold(np.add, ((np.abs(terms) != 1) | (own != 0)).astype(np.int64))
    digits = fold(np.add, np.log2(sizes / np.minimum(_quanta(sizes), sizes)))
    reach = fold(np.add, np.abs(np.log2(sizes)))
    is_exact = (digits <= layout.mantissa_bits + 1) & (reach < layout.bias - 1)
    held = fold(np.maximum, own)
    cases = [count <= 1, (held == 0) & (is_exact | (count == 2))]
    return np.select(cases, [np.asarray(held, np.int64), _LONE_PRODUCT], OPEN)
