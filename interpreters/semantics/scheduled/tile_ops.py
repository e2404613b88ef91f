"""An op's own semantics applied to tiles, through a copy whose types are those of the tiles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.ir import Operation

from ....dialects.ascend.sizes import Shape
from ....dialects.ascir.memory import Access
from ....dialects.ascir.opaque import VectorFuncOp
from ....dialects.ascir.scheduled_ops import is_elementwise, written_views
from ....dialects.ascir.types import TensorType, tensor_of
from ....numerics.errors import AscendError
from ...backend import Tensor
from ...evaluator import Evaluator
from .actions import with_actions

TileShape = Callable[[TensorType], Shape]
"""Gives the shape of the current tile of a result."""


class TileOps:
    """Runs ops on tiles, and keeps the copy of an op that it makes for each set of shapes."""

    def __init__(self) -> None:
        self._copies: dict[tuple[Operation, tuple[Shape, ...]], Operation] = {}

    def apply(
        self, evaluator: Evaluator, op: Operation, operands: Sequence[Tensor], tile_of: TileShape
    ) -> Sequence[Tensor]:
        """Return the results of `op` on the tiles `operands`."""
        b, views = evaluator.backend, written_views(op)
        shapes = tuple(map(tile_of, views))
        if not isinstance(op, VectorFuncOp):
            key = op, (*map(b.shape, operands), *shapes)
            if key not in self._copies:
                self._copies[key] = _with_shapes(*key)
            op = self._copies[key]
        elif shapes != tuple(b.sizes(view.shape) for view in views):
            return self._vector_func(evaluator, op, operands, tile_of)
        return evaluator.run_op(op, operands)

    def _vector_func(
        self, evaluator: Evaluator, op: VectorFuncOp, operands: Sequence[Tensor], tile_of: TileShape
    ) -> list[Tensor]:
        """The body on tiles: its loads give the operands, and its stores take the results."""

        def work(inner: Operation, evaluator: Evaluator, *inputs: Tensor) -> Sequence[Tensor]:
            if not is_elementwise(inner):
                raise AscendError("is not elementwise, so its vector function cannot be tiled")
            if isinstance(inner, Access):
                return [evaluator.backend.reshape(inputs[0], tile_of(inner.view))]
            return self.apply(evaluator, inner, inputs, tile_of)

        callee = evaluator.callee(op)
        return evaluator.call(callee, operands, with_actions(callee, work))


def _with_shapes(op: Any, shapes: Sequence[Shape]) -> Operation:
    pairs = zip((*op.operands, *op.results), shapes, strict=True)
    types, count = [tensor_of(value).with_shape(shape) for value, shape in pairs], len(op.operands)
    return op.retyped(types[:count], types[count:])
