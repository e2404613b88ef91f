"""The valid extents of `tile` values as sizes, found by running the meanings on outlines."""

from __future__ import annotations

from typing import Any

from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Operation, SSAValue

from ....dialects.ascend.functions import body_of, callee_name, functions_in, input_names
from ....dialects.ascend.sizes import Shape, Size, apply, symbol, symbols_in
from ....dialects.ascend.types import dtype_in, static_shape
from ....dialects.tile.base import TileOp
from ....dialects.tile.extents import or_unknown
from ....numerics.dtypes import I64
from ....numerics.errors import AscendError
from ..outline import Outline, OutlineBackend
from .valid import valid_shape

_UNKNOWN = symbol("?")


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
