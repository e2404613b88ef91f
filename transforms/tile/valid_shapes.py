"""The valid extents of `tile` values as sizes, found by running their semantics on shapes alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.ascend.functions import (
    body_of,
    callee_name,
    defining_block,
    functions_in,
    input_names,
)
from ...dialects.ascend.sizes import Shape, Size, apply, symbol, symbols_in, variables_in
from ...dialects.ascend.types import dtype_in, static_shape
from ...dialects.tile.base import TileOp
from ...dialects.tile.extents import or_unknown
from ...interpreters.aliasing import is_scalar
from ...interpreters.backend import Value
from ...interpreters.evaluator import Evaluator, Observer
from ...interpreters.semantics.tile.valid import valid_shape
from ...interpreters.shape_backend import ShapeBackend, Shaped
from ...numerics.errors import AscendError

_UNKNOWN = symbol("?")


def valid_shapes(module: ModuleOp) -> dict[SSAValue, Shape]:
    """Return the valid extents of each tensor in `module`, where sizes in scope can give them."""
    b, notes, functions = _Inference({}), _Notes(), functions_in(module)
    called = {callee_name(op) for op in module.walk()}
    for name, function in functions.items():
        inputs = body_of(function).args
        if name not in called and all(
            is_scalar(x) or isinstance(x.type, TensorType) for x in inputs
        ):
            Evaluator(b, [notes]).call(function, list(map(b.input, inputs, input_names(function))))
    return {value: shape for value, shape in notes.found.items() if _is_usable(shape, value)}


def _is_usable(shape: Shape, value: SSAValue) -> bool:
    """Return whether an op beside `value` could state `shape`."""
    for variable in variables_in(shape):
        source = variable.source
        if not isinstance(source, SSAValue) or not defining_block(source).is_ancestor(
            defining_block(value)
        ):
            return False
    return _UNKNOWN.name not in symbols_in(shape)


class _Notes(Observer):
    def __init__(self) -> None:
        self.found: dict[SSAValue, Shape] = {}

    def _note(self, values: Mapping[SSAValue, Any]) -> None:
        for value, x in values.items():
            if isinstance(x, Shaped) and self.found.setdefault(value, x.shape) != x.shape:
                self.found[value] = (_UNKNOWN,)  # It differs between calls, or between steps.

    def will_enter(self, block: Block, arguments: Sequence[Value]) -> None:
        self._note(dict(zip(block.args, arguments, strict=True)))

    def did_run(self, op: Operation, results: Mapping[SSAValue, Any]) -> None:
        self._note(results)


class _Inference(ShapeBackend):
    """A `ShapeBackend` that leaves sizes as the IR has them, so that a pass can write them back."""

    def input(self, value: SSAValue, name: str) -> Value:
        if is_scalar(value):
            return self.variable()
        extents = enumerate(static_shape(value))
        shape = tuple(apply("dim", symbol(name), axis) if n is None else n for axis, n in extents)
        return Shaped(shape, dtype_in(value))

    def size(self, size: Size) -> Size:
        return size

    def compute(self, op: Operation, operands: tuple[Value, ...]) -> tuple[Value, ...]:
        # In the body of a `linalg` op, an integer is a tensor with a value for each point.
        pairs = zip(op.operands, operands, strict=False)
        is_per_point = any(is_scalar(value) and isinstance(x, Shaped) for value, x in pairs)
        if op.results and all(map(is_scalar, op.results)) and not is_per_point:
            return tuple(self.variable() for _ in op.results)  # So every region is visited.
        try:
            results = super().compute(op, operands)
        except AscendError:  # An op that cannot run may still be part of a graph to transform.
            results = tuple(self._declared(op, result) for result in op.results)
        return tuple(x and Shaped(or_unknown(x.shape, _UNKNOWN), x.dtype) for x in results)

    def _declared(self, op: Operation, value: SSAValue) -> Shaped | None:
        if not isinstance(value.type, TensorType):
            return None
        if isinstance(op, TileOp) and op.valid is not None and value is op.results[0]:
            return Shaped(valid_shape(op, self), dtype_in(value))
        shape = tuple(_UNKNOWN if n is None else n for n in static_shape(value))
        return Shaped(shape, dtype_in(value))
