"""An op's own meaning applied to tiles, through a copy of it whose types are those of the tiles."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block, Operation, SSAValue

from ....dialects.ascend.attributes import ARCHITECTURE_KEY
from ....dialects.ascend.functions import body_of
from ....dialects.ascend.places import OpError
from ....dialects.ascend.sizes import Shape
from ....dialects.ascir.memory import Access
from ....dialects.ascir.opaque import VectorFuncOp
from ....dialects.ascir.types import TensorType, tensor_of
from ....numerics.architectures import Architecture
from ...scheduling.nodes import is_elementwise, written_views
from ..backend import Backend, Tensor


class TileOps:
    def __init__(self, b: Backend, architecture: Architecture) -> None:
        self._b, self._attributes = b, {ARCHITECTURE_KEY: StringAttr(architecture.name)}
        self._copies: dict[tuple[Operation, tuple[Shape, ...]], Operation] = {}

    def apply(
        self, op: Operation, operands: Sequence[Tensor], tile_of: Callable[[TensorType], Shape]
    ) -> Sequence[Tensor]:
        """`tile_of` gives the shape of the current tile of a result."""
        views = written_views(op)
        shapes = tuple(map(tile_of, views))
        if isinstance(op, VectorFuncOp):
            if shapes != tuple(self._b.sizes(view.shape) for view in views):
                return self._vector_func(op, operands, tile_of)
        else:
            key = op, (*map(self._b.shape, operands), *shapes)
            op = self._copies.get(key) or self._copies.setdefault(key, self._with_shapes(*key))
        return self._b.evaluate(op, tuple(operands))

    def _with_shapes(self, op: Operation, shapes: Sequence[Shape]) -> Operation:
        pairs = zip((*op.operands, *op.results), shapes, strict=True)
        types, count = [tensor_of(v).with_shape(shape) for v, shape in pairs], len(op.operands)
        copy = op.create(
            operands=Block(arg_types=types[:count]).args,
            result_types=types[count:],
            properties=dict(op.properties),
            attributes=dict(self._attributes),
        )
        copy.location = op.location
        for new, old in zip(copy.results, op.results, strict=True):
            new.name_hint = old.name_hint
        return copy

    def _vector_func(
        self, op: VectorFuncOp, operands: Sequence[Tensor], tile_of: Callable[[TensorType], Shape]
    ) -> list[Tensor]:
        """The body on tiles: its loads give the operands, and its stores take the results."""
        body = body_of(self._b.callee(op))
        values: dict[SSAValue, Tensor] = dict(zip(body.args, operands, strict=True))
        *inner, output = body.ops
        for each in inner:
            inputs = [values[value] for value in each.operands]
            if not is_elementwise(each):
                raise OpError(each, "is not elementwise, so its vector function cannot be tiled")
            if isinstance(each, Access):
                results = [self._b.reshape(inputs[0], tile_of(each.view))]
            else:
                results = self.apply(each, inputs, tile_of)
            values.update(zip(each.results, results, strict=True))
        return [values[value] for value in output.operands]
