"""A backend that computes no elements, and so finds each value's shape before the graph runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.functions import body_of, callee_name, functions_in, input_names
from ...dialects.ascend.sizes import Shape, Size, apply, symbol, symbols_in
from ...dialects.ascend.types import dtype_in, static_shape
from ...dialects.tile.base import TileOp
from ...dialects.tile.extents import or_unknown
from ...numerics.dtypes import I64, DType
from ...numerics.element import Element
from ...numerics.errors import AscendError
from .backend import Backend, ResultType
from .tile_core import valid_shape

_UNKNOWN = symbol("?")


@dataclass(frozen=True)
class Outline:
    """A tensor without its elements."""

    shape: Shape
    dtype: DType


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
        return Outline(shape, element.result)

    def _broadcast(self, x: Outline, shape: Shape) -> Outline:
        return Outline(shape, x.dtype)

    _reshape = _broadcast

    def _transpose(self, x: Outline, permutation: tuple[int, ...]) -> Outline:
        return Outline(tuple(x.shape[axis] for axis in permutation), x.dtype)

    def _slice(self, x: Outline, offsets: Shape, shape: Shape) -> Outline:
        return Outline(shape, x.dtype)

    def _insert(self, into: Outline, x: Outline, offsets: Shape) -> Outline:
        return into

    def _concat(self, pieces: Sequence[Outline], axis: int, shape: Shape) -> Outline:
        return Outline(shape, pieces[0].dtype)

    def _call(self, function: Any, operands: Any, result: ResultType, options: Any) -> Outline:
        return Outline(*result)


def valid_shapes(module: ModuleOp) -> dict[SSAValue, Shape]:
    """The valid extents of the tile ops' results, where they are known as sizes."""
    b, functions = _SymbolicBackend(), functions_in(module)
    called = {callee_name(op) for op in module.walk()}
    for name, function in functions.items():
        inputs = body_of(function).args
        if name not in called and all(isinstance(each.type, TensorType) for each in inputs):
            outlines = list(map(_input, inputs, input_names(function)))
            b.found.update(zip(inputs, (each.shape for each in outlines), strict=True))
            b.invoke(function, outlines)
    return {v: shape for v, shape in b.found.items() if _UNKNOWN.name not in symbols_in(shape)}


def _input(value: SSAValue, name: str) -> Outline:
    extents = enumerate(static_shape(value))
    shape = tuple(apply("dim", symbol(name), axis) if n is None else n for axis, n in extents)
    return Outline(shape, dtype_in(value))


class _SymbolicBackend(OutlineBackend):
    def __init__(self) -> None:
        super().__init__({})
        self.found: dict[SSAValue, Shape] = {}

    def evaluate(self, op: Operation, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        try:
            results = super().evaluate(op, operands)
        except AscendError:  # An op that cannot run may still be part of a graph to transform.
            results = tuple(self._declared(op, each) for each in op.results)
        results = tuple(x and Outline(or_unknown(x.shape, _UNKNOWN), x.dtype) for x in results)
        for value, result in zip(op.results, results, strict=True):
            if result and self.found.setdefault(value, result.shape) != result.shape:
                self.found[value] = (_UNKNOWN,)  # It differs from call to call.
        return results

    def _declared(self, op: Operation, value: SSAValue) -> Outline | None:
        if not isinstance(value.type, TensorType):
            return None
        if isinstance(op, TileOp) and op.valid is not None and value is op.results[0]:
            return Outline(valid_shape(op, self), dtype_in(value))
        shape = tuple(_UNKNOWN if n is None else n for n in static_shape(value))
        return Outline(shape, dtype_in(value))

    def size(self, size: Size) -> Size:
        return size

    def size_value(self, size: Size) -> Outline:
        return Outline((), I64)
