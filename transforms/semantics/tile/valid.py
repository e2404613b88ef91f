"""A `tile` value is its valid block, so it may be smaller than its type says."""

from collections.abc import Sequence

from xdsl.ir import Attribute, SSAValue

from ....dialects.ascend.attributes import format_list
from ....dialects.ascend.sizes import Shape, Size
from ....dialects.ascend.types import static_shape
from ....dialects.tile.base import TileOp
from ....dialects.tile.extents import clamp
from ....numerics.errors import AscendError
from ..backend import Backend, Tensor


def valid_shape(op: TileOp, b: Backend) -> Shape:
    """The shape of `op`'s first result where its operands do not say: `valid`, or the type's."""
    room = static_shape(op.results[0])
    if op.valid is not None:
        return tuple(map(clamp, b.sizes(op.valid), room))
    if None in room:
        raise AscendError(f"needs 'valid' extents for its result of shape {format_list(room)}")
    return tuple(extent for extent in room if extent is not None)


def with_valid_shape(op: TileOp, b: Backend, result: Tensor) -> Tensor:
    return result if op.valid is None else b.fit(result, valid_shape(op, b))


def conformed(
    b: Backend, values: Sequence[SSAValue | Attribute], operands: Sequence[Tensor]
) -> list[Tensor]:
    """The operands with one valid extent per axis: that of the first which does not broadcast."""
    shapes = [b.shape(each) for each in operands]
    if len(set(shapes)) == 1:
        return list(operands)
    rooms = [static_shape(each) for each in values]
    extents: dict[int, Size] = {}
    for shape, room in zip(shapes, rooms, strict=True):
        for axis, extent in enumerate(shape):
            if room[axis] != 1 or (extent == 0 and all(each[axis] == 1 for each in rooms)):
                extents.setdefault(axis, extent)
    return [
        b.fit(x, tuple(extents.get(axis, 1) if n != 1 else 1 for axis, n in enumerate(room)))
        for x, room in zip(operands, rooms, strict=True)
    ]
