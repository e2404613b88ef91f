"""Reductions, scans and matrix products on fingerprints, which complete the backend."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ....dialects.ascend.writes import is_write
from ....numerics.dtypes import F32, F64, DType
from ....numerics.matmul import has_exact_products
from . import words
from .elements import (
    INTEGER_ZERO,
    PLUS_ZERO,
    Elements,
    Laws,
    anywhere,
    everywhere,
)
from .orderless import MOST_TERMS, factors, lifted_product, orderless
from .terms import Places, Terms, narrowest_holder
from .words import HASH, HELD_IN, NOT_MINUS_ZERO

OP_WORK = 5000
"""An op takes as long as this many elements, about 50 microseconds."""


def _over(places: Places, fold: Callable[[np.ndarray], Any]) -> Places:
    return places if isinstance(places, bool) else fold(places)


class TooMuchWork(Exception):
    """The run has passed its limit."""


class Fingerprints(Elements):
    def __init__(self, laws: Laws, limit: float = math.inf) -> None:
        super().__init__(laws)
        self.work, self._limit = 0, limit
        """The elements made so far, with a fixed number more for each op."""
        self.multiplications = 0
        self.has_integer_products = False

    def as_written(self, op: Operation, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        results = super().as_written(op, operands)
        made = operands[:1] if is_write(op) else results
        self.work += OP_WORK + sum(x.size for x in made if isinstance(x, Terms) and x.is_read)
        if self.work > self._limit:
            raise TooMuchWork
        return results

    def _afford(self, shape: Any) -> None:
        """Refuse a huge tensor before it is built. A size that was made up may ask for one."""
        if math.prod(shape) > self._limit:
            raise TooMuchWork

    def _broadcast(self, x: Any, shape: Any) -> Any:
        self._afford(shape)
        return super()._broadcast(x, shape)

    def _iota(self, count: Any) -> Any:
        self._afford([count])
        return super()._iota(count)

    def _map(self, element: Any, operands: Any, shape: Any) -> Any:
        self._afford(shape)
        return super()._map(element, operands, shape)

    def _insert(self, into: Any, x: Any, offsets: Any) -> Any:
        self._afford(into.shape if into.is_read else x.shape)
        return super()._insert(into, x, offsets)

    def _write(self, buffer: Any, x: Any, offset: Any, strides: Any) -> Any:
        self._afford(buffer.shape)
        return super()._write(buffer, x, offset, strides)

    def _reduce(self, x: Any, combiner: str, axes: tuple[int, ...], shape: Any) -> Any:
        count = math.prod(x.shape[axis] for axis in axes)
        if count == 1 and not self.laws.is_literal:
            return replace(x.frozen(), is_computed=True)

        def symbolic() -> Terms:
            if self._merges(x, combiner, count):
                totals = self._lifted(x, combiner).sum(axes, keepdims=True)
                return self._lowered(totals, x, combiner, count)
            neutral: Any = 0 if self.laws.is_literal else orderless(combiner, x.dtype).neutral
            rows = words.row_hashes(x.words, axes, neutral)
            return Terms.computed(words.combined(words.key_of(combiner, x.dtype), [rows]), x.dtype)

        return self.completed(
            symbolic,
            lambda: self.numpy.reduce(x.values(), combiner, axes),
            not x.size or _over(x.constant_places(), lambda each: each.all(axes, keepdims=True)),
            _over(x.undefined_places(), lambda each: each.any(axes, keepdims=True)),
        )

    def _scan(self, x: Any, combiner: str, axis: int) -> Any:
        count = x.shape[axis]

        def symbolic() -> Terms:
            if self._merges(x, combiner, count):
                return self._lowered(self._lifted(x, combiner).cumsum(axis), x, combiner, count)
            weights = words.along(words.place_weights(count), axis, len(x.shape))
            prefixes = words.scramble(((x.words & HASH) * weights).cumsum(axis))
            key = words.key_of("scan", combiner, x.dtype)
            return Terms.computed(words.combined(key, [prefixes]), x.dtype)

        return self.completed(
            symbolic,
            lambda: self.numpy.scan(x.values(), combiner, axis),
            _over(x.constant_places(), lambda each: np.logical_and.accumulate(each, axis)),
            _over(x.undefined_places(), lambda each: np.logical_or.accumulate(each, axis)),
        )

    def _merges(self, x: Terms, combiner: str, count: int) -> bool:
        return self.is_orderless(combiner, x.dtype) and x.multiplicity * count <= MOST_TERMS

    def _lifted(self, x: Terms, combiner: str) -> np.ndarray:
        lifted = orderless(combiner, x.dtype).lift(x.words)
        if x.constant_places() is not False:
            lifted[self.neutral_places(x, combiner)] = 0
        return lifted

    def _lowered(self, totals: np.ndarray, x: Terms, combiner: str, count: int) -> Terms:
        holder = narrowest_holder(x) if combiner in ("max", "min") else x.dtype
        hashes = orderless(combiner, x.dtype).lower(totals)
        result = Terms.computed(hashes, x.dtype, HELD_IN[holder])
        result.multiplicity = x.multiplicity * count
        return result

    def _matmul(self, a: Any, b: Any, accumulator: DType, shape: Any) -> Any:
        self._afford(shape)
        if not (a.size and b.size):
            return self._zeros(shape, accumulator)

        def lines(places: Callable[[Terms], Places], fold: Any) -> list[Places]:
            """For the rows of `a` and the columns of `b`."""
            sides = ((a, -1), (b, -2))
            return [_over(places(x), lambda y, n=n: fold(y, n, keepdims=True)) for x, n in sides]

        return self.completed(
            lambda: self._product(a, b, accumulator, shape),
            lambda: self.numpy.matmul(a.values(), b.values(), accumulator),
            everywhere(*lines(Terms.constant_places, np.all)),
            anywhere(*lines(Terms.undefined_places, np.any)),
        )

    def _product(self, a: Terms, b: Terms, accumulator: DType, shape: tuple[int, ...]) -> Terms:
        key = words.key_of("product", accumulator, has_exact_products(a.dtype, b.dtype))
        a, b, rank = self.cast(a, accumulator), self.cast(b, accumulator), len(shape)
        kind = NOT_MINUS_ZERO if accumulator is F32 else None
        self.multiplications += a.size * shape[-1]
        self.has_integer_products |= not accumulator.is_float
        may_split = self.laws.reorders or self.laws.splits_products
        if may_split and self.is_orderless("sum", accumulator):
            totals = lifted_product(*(self._factors(each, key) for each in (a, b)))
            result = Terms.computed(orderless("sum", accumulator).lower(totals), accumulator, kind)
            result.multiplicity = a.shape[-1]
            return result
        lines = [words.row_hashes(a.words, [rank - 1]), words.row_hashes(b.words, [rank - 2])]
        if accumulator is F64:  # BLAS orders its sums by the shape, and by the place in it.
            lines.append(Terms.unknown((a.shape, b.shape), shape, F64).words)
        commutes = accumulator is not F64 and not self.laws.is_literal
        return Terms.computed(words.combined(key, lines, commutes), accumulator, kind)

    def _factors(self, x: Terms, key: np.uint64) -> np.ndarray:
        """Only an integer zero annihilates: a float's gives NaN with an infinity."""
        numbers = factors(x.words, key)
        if x.constant_places() is not False and (self.laws.drops_zeros or not x.dtype.is_float):
            numbers[x.words & HASH == (PLUS_ZERO if x.dtype.is_float else INTEGER_ZERO)] = 0
        return numbers
