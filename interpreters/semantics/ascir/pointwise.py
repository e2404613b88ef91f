"""What AscIR's casts and elementwise ops compute."""

from ....dialects.ascend.attributes import flushes_subnormals
from ....dialects.ascend.families import CastLike, Elementwise
from ....dialects.ascir import elementwise, memory
from ....dialects.ascir.pointwise import Pointwise
from ....dialects.ascir.scalars import before_broadcasts
from ....dialects.ascir.types import tensor_of
from ....numerics import maths
from ....numerics.dtypes import F32, I32
from ....numerics.errors import CannotRun
from ...backend import Backend, Tensor
from ...registry import semantics
from ..element_maps import map_elements, map_flushing
from .layout import aligned, expanded


def aligned_operands(op: Pointwise, b: Backend, operands: tuple[Tensor, ...]) -> list[Tensor]:
    """Return the operands with their dimensions matched by axis to those of the result."""
    result = tensor_of(op.results[0])
    return [aligned(b, x, tensor_of(v), result) for x, v in zip(operands, op.operands, strict=True)]


@semantics.register
def _pointwise(op: Pointwise, b: Backend, *operands: Tensor) -> Tensor:
    values = aligned_operands(op, b, operands)
    if isinstance(op, CastLike):
        result = b.cast(values[0], op.target, *op.rounding())
    elif isinstance(op, Elementwise):
        result = map_elements(op, b, *values)
    else:
        raise CannotRun("cannot be run: it has no element function")
    return b.broadcast(result, b.sizes(tensor_of(op.y).shape))


@semantics.register
def _pow(op: elementwise.PowOp, b: Backend, x: Tensor, y: Tensor) -> Tensor:
    exponent = before_broadcasts(op.x2).owner
    plain = isinstance(exponent, memory.ScalarOp) and maths.PLAIN_POWERS.get(exponent.value)
    if not plain or b.dtype(x).computed_in is not F32:
        return semantics.dispatch(Pointwise)(op, b, x, y)
    # autofuse turns this power into a division.
    flushes = plain is maths.reciprocal and flushes_subnormals(op)
    power = map_flushing(b, flushes, plain, [x], b.dtype(x))
    return expanded(b, power, tensor_of(op.x1), tensor_of(op.y))


@semantics.register
def _frexp(op: elementwise.FrexpOp, b: Backend, x: Tensor) -> tuple[Tensor, Tensor]:
    return b.map(maths.frexp_mantissa, [x], b.dtype(x)), b.map(maths.frexp_exponent, [x], I32)
