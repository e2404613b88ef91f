"""What the tile framework's casts and elementwise families compute.

A value is its valid block, so it may be smaller than its type says.
"""

from collections.abc import Sequence

from xdsl.ir import Attribute, SSAValue

from ...dialects.ascend.attributes import format_list
from ...dialects.ascend.families import Elementwise
from ...dialects.ascend.sizes import Shape, Size
from ...dialects.ascend.types import static_shape
from ...dialects.tile import cast, pointwise
from ...dialects.tile.base import TileOp
from ...dialects.tile.extents import clamp
from ...numerics.casts import round_to_whole
from ...numerics.dtypes import F32
from ...numerics.errors import AscendError
from .backend import Backend, Tensor
from .meaning import map_elements, meaning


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


@meaning.register
def _pointwise(op: pointwise.Pointwise, b: Backend, *operands: Tensor) -> Tensor:
    if not isinstance(op, Elementwise):
        raise AscendError("cannot be run: it has no element function")
    return with_valid_shape(op, b, map_elements(op, b, *conformed(b, op.operands, operands)))


@meaning.register
def _with_scalar(op: pointwise.ScalarOp, b: Backend, x: Tensor) -> Tensor:
    scalar = b.constant(op.scalar, b.dtype(x).computed_in)
    operands = (scalar, x) if op.reverse else (x, scalar)
    return with_valid_shape(op, b, map_elements(op, b, *operands))


@meaning.register
def _cast(op: cast.CastOp, b: Backend, x: Tensor) -> Tensor:
    mode, saturate = op.rounding()
    if op.source is op.target and not op.is_copy():
        return with_valid_shape(op, b, b.map(round_to_whole, [x], F32, mode=mode))
    return with_valid_shape(op, b, b.cast(x, op.target, mode, saturate))
