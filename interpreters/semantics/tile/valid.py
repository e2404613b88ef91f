"""A `tile` value is its valid block, so it may be smaller than its type says."""

from collections.abc import Sequence
from functools import reduce

from xdsl.ir import Attribute, SSAValue

from ....dialects.ascend.attributes import format_list
from ....dialects.ascend.sizes import Shape, Size, minimum
from ....dialects.ascend.types import static_shape
from ....dialects.tile.base import TileOp
from ....dialects.tile.extents import clamp
from ....numerics.errors import AscendError
from ...backend import Backend, Tensor


def valid_shape(op: TileOp, b: Backend) -> Shape:
    """Return the op's `valid` extents, clamped to its result type, or else that type's shape."""
    capacity = static_shape(op.results[0])
    if op.valid is not None:
        return tuple(map(clamp, b.sizes(op.valid), capacity))
    if None in capacity:
        raise AscendError(f"needs 'valid' extents for its result of shape {format_list(capacity)}")
    return tuple(extent for extent in capacity if extent is not None)


def with_valid_shape(op: TileOp, b: Backend, result: Tensor) -> Tensor:
    """Return `result` cut or padded to the op's `valid` extents, if it has that clause."""
    return result if op.valid is None else b.padded(result, valid_shape(op, b))


def conformed(
    b: Backend, values: Sequence[SSAValue | Attribute], operands: Sequence[Tensor]
) -> list[Tensor]:
    """Return the operands with one valid extent on each axis.

    It is that of the first operand which is not broadcast along the axis. `values` gives the types.
    """
    shapes = [b.shape(operand) for operand in operands]
    if len(set(shapes)) == 1:
        return list(operands)
    capacities = [static_shape(value) for value in values]
    fitted: list[list[Size]] = [[] for _ in operands]
    for own_capacities, extents in zip(
        zip(*capacities, strict=True), zip(*shapes, strict=True), strict=True
    ):
        full = [
            extent
            for capacity, extent in zip(own_capacities, extents, strict=True)
            if capacity != 1
        ]
        for shape, capacity in zip(fitted, own_capacities, strict=True):
            if not full:
                shape.append(reduce(minimum, extents))  # An empty tile stays empty.
            else:
                shape.append(1 if capacity == 1 else full[0])
    return [b.padded(x, tuple(shape)) for x, shape in zip(operands, fitted, strict=True)]
