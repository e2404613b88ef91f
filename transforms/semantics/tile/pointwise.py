"""What the tile framework's casts and elementwise families compute."""

from ....dialects.ascend.families import Elementwise
from ....dialects.tile import cast, pointwise
from ....dialects.tile.scalar import ScalarFirstOp
from ....numerics.casts.convert import round_to_whole
from ....numerics.dtypes import F32
from ....numerics.errors import AscendError
from ..backend import Backend, Tensor
from ..meaning import map_elements, meaning
from .valid import conformed, with_valid_shape


@meaning.register
def _pointwise(op: pointwise.Pointwise, b: Backend, *operands: Tensor) -> Tensor:
    if not isinstance(op, Elementwise):
        raise AscendError("cannot be run: it has no element function")
    return with_valid_shape(op, b, map_elements(op, b, *conformed(b, op.operands, operands)))


@meaning.register
def _with_scalar(op: pointwise.ScalarOp, b: Backend, x: Tensor) -> Tensor:
    scalar = b.constant(op.scalar, b.dtype(x).computed_in)
    operands = (scalar, x) if op.reverse or isinstance(op, ScalarFirstOp) else (x, scalar)
    return with_valid_shape(op, b, map_elements(op, b, *operands))


@meaning.register
def _cast(op: cast.CastOp, b: Backend, x: Tensor) -> Tensor:
    mode, saturate = op.rounding()
    if op.source is op.target and not op.is_copy():
        return with_valid_shape(op, b, b.map(round_to_whole, [x], F32, mode=mode))
    return with_valid_shape(op, b, b.cast(x, op.target, mode, saturate))
