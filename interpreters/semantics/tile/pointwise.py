"""What the tile framework's casts and elementwise families compute."""

from ....dialects.ascend.attributes import architecture_of
from ....dialects.ascend.families import Elementwise
from ....dialects.ascend.types import dtype_in
from ....dialects.tile import cast, pointwise
from ....dialects.tile.scalar import ScalarFirstOp
from ....numerics.casts.convert import round_to_whole
from ....numerics.casts.rules import ROUNDINGS, TILE_CASTS_THROUGH_I32
from ....numerics.dtypes import F32, I32, I64
from ....numerics.errors import AscendError, CannotRun
from ...backend import Backend, Tensor
from ...registry import semantics
from ..element_maps import map_elements
from .operands import promoted, scalar_for
from .valid import conformed, with_valid_shape


def arithmetic_operand(op: pointwise.Pointwise, b: Backend, x: Tensor) -> Tensor:
    """Return `x`, widened if the op is asked for a wider result than it gives by itself."""
    result = dtype_in(op.result)
    if result is op.result_dtype() or op.result_dtype() is not dtype_in(op.operands[0]):
        return x
    on_bits = isinstance(op, Elementwise) and "float" not in op.KINDS
    return b.cast(x, I64) if on_bits and result.is_float else promoted(op, b, x)


@semantics.register
def _pointwise(op: pointwise.Pointwise, b: Backend, *operands: Tensor) -> Tensor:
    if not isinstance(op, Elementwise):
        raise CannotRun("cannot be run: it has no element function")
    values = [arithmetic_operand(op, b, x) for x in conformed(b, op.tensors, operands)]
    return with_valid_shape(op, b, map_elements(op, b, *values))


@semantics.register
def _with_scalar(op: pointwise.ScalarOp, b: Backend, x: Tensor) -> Tensor:
    x = arithmetic_operand(op, b, x)
    scalar = scalar_for(b, op.scalar, b.dtype(x))
    operands = (scalar, x) if op.reverse or isinstance(op, ScalarFirstOp) else (x, scalar)
    return with_valid_shape(op, b, map_elements(op, b, *operands))


@semantics.register
def _cast(op: cast.CastOp, b: Backend, x: Tensor) -> Tensor:
    mode, saturate = op.rounding()
    if op.source is op.target and not op.is_copy():
        if mode not in ROUNDINGS:
            raise AscendError(f"cannot round to a whole number in the mode '{mode}'")
        x = b.map(round_to_whole, [x], F32, mode=mode)
    elif not saturate and (op.source, op.target) in TILE_CASTS_THROUGH_I32:
        x = b.cast(b.cast(x, I32, mode, architecture_of(op).generation == 1), op.target)
    else:
        x = b.cast(x, op.target, mode, saturate)
    return with_valid_shape(op, b, x)
