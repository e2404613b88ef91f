"""The oracle for `reassociates`: arithmetic in which the order of a sum cannot matter.

Each term of a sum is first moved to a grid so coarse that every partial sum is exact, and each
factor of a product to a power of two. Partial results lie there already and stay as they are, so
two graphs that differ only in order give the same bits, and no tolerance is needed. Whether a term
moves up or down is decided by a hash of its bits, so a change in its last place still shows.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...dialects.ascend.families import Elementwise
from ...dialects.ascend.types import dtype_in
from ...dialects.tile import matmul, reduce
from ...interpreters.semantics.element_maps import element_function
from ...numerics import maths
from ...numerics.casts.float_formats import FORMATS
from ...numerics.dtypes import F32, DType
from ..values import nearest, values_of
from .graphs import Plain

PARTIAL_RESULTS = (reduce.Reduction, reduce.Scan, reduce.Pair, reduce.ReduceAccOp, matmul.Matmul)
"""The tile ops that a long sum is cut into."""
_COMBINERS: dict[Any, str] = {maths.add: "sum", maths.subtract: "sum", maths.multiply: "prod"}
_FINEST = 2.0**-148


@dataclass
class Grid:
    """A power of 4, so that the operands of a matrix product can lie on its square root."""

    step: float = _FINEST
    needed: float = 0.0
    """The finest step at which every sum so far was sure to be exact; infinite if none is."""

    def coarsen(self) -> None:
        self.step, self.needed = 4.0 ** math.ceil(math.log(self.needed * 1.1, 4)), 0.0


class OrderFree(Plain):
    grid: Grid
    chains = False
    """Whether neighbouring elementwise sums and products may be reordered too."""

    def reduce(self, x: Any, combiner: str, axes: Iterable[int]) -> Any:
        axes = tuple(axes)
        return super().reduce(self._terms(x, combiner, axes), combiner, axes)

    def scan(self, x: Any, combiner: str, axis: int) -> Any:
        return super().scan(self._terms(x, combiner, (axis,)), combiner, axis)

    def matmul(self, a: Any, b: Any, accumulator: DType) -> Any:
        if not accumulator.is_float:
            return super().matmul(a, b, accumulator)
        a, b = (_on_grid(_numbers(each), math.sqrt(self.grid.step)) for each in (a, b))
        self._require(_magnitudes(a) @ _magnitudes(b), accumulator)
        return super().matmul(a, b, accumulator) + 0.0

    def map(
        self, function: Callable[..., Any], operands: Sequence[Any], to: DType, /, **options: Any
    ) -> Any:
        combiner = _COMBINERS.get(function)
        if combiner and to in FORMATS and self._is_reordered(combiner):
            terms = np.stack(np.broadcast_arrays(*map(_numbers, operands)))
            moved = self._moved(terms, combiner, (0,), to)
            operands = [nearest(each, to.computed_in).reshape(terms.shape[1:]) for each in moved]
        return super().map(function, operands, to, **options)

    def _is_reordered(self, combiner: str) -> bool:
        op = self.op
        if isinstance(op, PARTIAL_RESULTS):
            return combiner == "sum" or not isinstance(op, matmul.Matmul)
        if not self.chains or op is None or _combiner_of(op) != combiner:
            return False
        users = (use.operation for use in op.results[0].uses)
        return any(_combiner_of(x) == combiner for x in (*users, *(x.owner for x in op.operands)))

    def _terms(self, x: Any, combiner: str, axes: tuple[int, ...]) -> Any:
        dtype = self.dtype(x).computed_in
        if combiner not in ("sum", "prod") or not dtype.is_float:
            return x
        # The tile framework rounds each partial result to the dtype of the whole.
        held_in = dtype_in(self.op.results[0]) if isinstance(self.op, PARTIAL_RESULTS) else dtype
        return nearest(self._moved(_numbers(x), combiner, axes, held_in), dtype).reshape(x.shape)

    def _moved(
        self, terms: np.ndarray, combiner: str, axes: tuple[int, ...], dtype: DType
    ) -> np.ndarray:
        if combiner == "sum":
            terms = _on_grid(terms, self.grid.step)
            self._require(_magnitudes(terms).sum(axes), dtype)
            return terms
        is_usual = np.isfinite(terms) & (terms != 0)
        powers = np.floor(np.log2(np.where(is_usual, np.abs(terms), 1.0)) + _chance(terms))
        reach = np.maximum(powers.clip(0).sum(axes), -powers.clip(None, 0).sum(axes))
        if reach.max(initial=0) >= FORMATS.get(dtype, FORMATS[F32]).bias:
            self.grid.needed = math.inf
        return np.where(is_usual, np.copysign(np.exp2(powers), terms), terms)

    def _require(self, magnitudes: np.ndarray, dtype: DType) -> None:
        most, facts = float(np.max(magnitudes, initial=0)), FORMATS.get(dtype, FORMATS[F32])
        needed = most / 2.0 ** (facts.mantissa_bits + 1) if most <= facts.largest else math.inf
        self.grid.needed = max(self.grid.needed, needed)


def _combiner_of(op: object) -> str | None:
    return _COMBINERS.get(element_function(type(op))) if isinstance(op, Elementwise) else None


def _numbers(x: np.ndarray) -> np.ndarray:
    return np.asarray(values_of(x), np.float64)


def _magnitudes(terms: np.ndarray) -> np.ndarray:
    """Infinities and NaN decide a sum in any order."""
    return np.where(np.isfinite(terms), np.abs(terms), 0.0)


def _on_grid(terms: np.ndarray, step: float) -> np.ndarray:
    below = np.floor(steps := terms / step)
    return (below + (steps - below > _chance(terms))) * step + 0.0


def _chance(terms: np.ndarray) -> np.ndarray:
    """A number in [0, 1) that depends on every bit of a term."""
    bits = np.ascontiguousarray(terms).view(np.uint64)
    for shift in (31, 29, 32):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(0x9E3779B97F4A7C15)
    return ((bits >> np.uint64(40)) * 2.0**-24).reshape(terms.shape)
