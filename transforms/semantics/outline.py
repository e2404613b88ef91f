"""A backend that computes no elements, and so finds each value's shape before the graph runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...dialects.ascend.sizes import Shape, Size
from ...numerics.dtypes import I64, DType
from ...numerics.element import Element
from .backend import Backend, ResultType


@dataclass(frozen=True)
class Outline:
    """A tensor without its elements."""

    shape: Shape
    dtype: DType
    origins: frozenset[int] = frozenset()
    """The inputs from which its values come, by way of integers only, if a caller marks them."""


def _derived(operands: Sequence[Outline], shape: Shape, dtype: DType) -> Outline:
    integers = [each.origins for each in operands if each.dtype.is_integer]
    return Outline(shape, dtype, frozenset[int]().union(*integers))


class OutlineBackend(Backend):
    def shape(self, x: Outline) -> Shape:
        return x.shape

    def dtype(self, x: Outline) -> DType:
        return x.dtype

    def copy(self, x: Outline) -> Outline:
        return x

    def _constant(self, encoding: Any, dtype: DType) -> Outline:
        return Outline((), dtype)

    def _zeros(self, shape: Shape, dtype: DType) -> Outline:
        return Outline(shape, dtype)

    def _iota(self, count: Size) -> Outline:
        return Outline((count,), I64)

    def _map(self, element: Element, operands: Sequence[Outline], shape: Shape) -> Outline:
        return _derived(operands, shape, element.result)

    def _broadcast(self, x: Outline, shape: Shape) -> Outline:
        return replace(x, shape=shape)

    _reshape = _broadcast

    def _transpose(self, x: Outline, permutation: tuple[int, ...]) -> Outline:
        return replace(x, shape=tuple(x.shape[axis] for axis in permutation))

    def _slice(self, x: Outline, offsets: Shape, shape: Shape) -> Outline:
        return replace(x, shape=shape)

    def _insert(self, into: Outline, x: Outline, offsets: Shape) -> Outline:
        return replace(into, origins=into.origins | x.origins)

    def _concat(self, pieces: Sequence[Outline], axis: int, shape: Shape) -> Outline:
        return _derived(pieces, shape, pieces[0].dtype)

    def _call(self, function: Any, operands: Any, result: ResultType, options: Any) -> Outline:
        return _derived(operands, *result)
