"""What AscIR's reductions, searches and softmax compute."""

from ....dialects.ascend.attributes import flushes_subnormals
from ....dialects.ascend.sizes import Size, product
from ....dialects.ascend.types import dtype_in
from ....dialects.ascir import reduce
from ....dialects.ascir.types import tensor_of
from ....numerics import maths
from ....numerics.dtypes import F32, I64
from ...backend import Backend, Tensor
from ...registry import semantics
from ..composites import first_extreme
from ..element_maps import map_flushing
from .layout import expanded


@semantics.register
def _reduce(op: reduce.ReduceOp, b: Backend, x: Tensor) -> Tensor:
    return b.cast(b.reduce(x, op.COMBINER, op.dims), dtype_in(op.y))


@semantics.register
def _mean(op: reduce.MeanOp, b: Backend, x: Tensor) -> Tensor:
    count = product(b.shape(x)[dim] for dim in op.dims)
    total = b.reduce(x if b.dtype(x).is_float else b.cast(x, I64), "sum", op.dims)
    return scaled_to_mean(b, total, count, op)


def scaled_to_mean(b: Backend, total: Tensor, count: Size, op: reduce.MeanOp) -> Tensor:
    """Return the mean from a sum of `count` elements, by multiplying with an f32 `1 / count`."""
    reciprocal = b.map(maths.divide, [b.constant(1, F32), b.cast(b.size_value(count), F32)], F32)
    return b.map(maths.multiply, [total, reciprocal], dtype_in(op.y))


@semantics.register
def _arg_max(op: reduce.ArgMaxOp, b: Backend, x: Tensor) -> Tensor:
    return first_extreme(b, x, "max", op.dims)[1]


@semantics.register
def _share(op: reduce.ArgMaxMultiRPhase1Op, b: Backend, x: Tensor) -> tuple[Tensor, Tensor]:
    return first_extreme(b, x, "max", op.dims)


@semantics.register
def _join(op: reduce.ArgMaxMultiRPhase2Op, b: Backend, value: Tensor, index: Tensor) -> Tensor:
    labels = expanded(b, index, tensor_of(op.index), tensor_of(op.value))
    return first_extreme(b, value, "max", op.dims, b.cast(labels, I64))[1]


@semantics.register
def _softmax(op: reduce.SoftmaxOp, b: Backend, x: Tensor) -> Tensor:
    last = [tensor_of(op.x).rank - 1]
    x = b.widen(x) if b.dtype(x).is_float else b.cast(x, F32)
    shifted = b.map(maths.subtract, [x, b.reduce(x, "max", last)], b.dtype(x))
    flushes = flushes_subnormals(op)
    weights = map_flushing(b, flushes, maths.exp, [shifted], b.dtype(x))
    total = b.reduce(weights, "sum", last)
    shares = map_flushing(b, flushes, maths.divide, [weights, total], b.dtype(x))
    return b.cast(shares, dtype_in(op.y))
