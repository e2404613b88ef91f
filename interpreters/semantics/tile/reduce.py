"""What the tile framework's reductions and scans compute."""

from ....dialects.ascend import sizes
from ....dialects.ascend.types import dtype_in
from ....dialects.tile import reduce
from ....numerics import maths
from ....numerics.dtypes import BOOL, F32
from ....numerics.element import Values
from ....numerics.maths.intermediates import as_float
from ....numerics.reductions import COMBINE
from ...backend import Backend, Tensor
from ...registry import semantics
from ..composites import (
    filled,
    first_extreme,
    leading,
    replaced,
)
from .operands import promoted
from .valid import with_valid_shape


@semantics.register
def _reduction(op: reduce.Reduction, b: Backend, x: Tensor) -> Tensor:
    reduced = b.reduce(promoted(op, b, x), op.COMBINER, [op.dim])
    return with_valid_shape(op, b, b.cast(reduced, dtype_in(op.result)))


@semantics.register
def _repeated(op: reduce.RepeatedReduction, b: Backend, x: Tensor) -> Tensor:
    reduced = b.cast(b.reduce(promoted(op, b, x), op.COMBINER, [op.dim]), dtype_in(op.result))
    return with_valid_shape(op, b, b.broadcast(reduced, b.shape(x)))


@semantics.register
def _scan(op: reduce.Scan, b: Backend, x: Tensor) -> Tensor:
    scanned = b.scan(promoted(op, b, x), op.COMBINER, op.dim)
    return with_valid_shape(op, b, b.cast(scanned, dtype_in(op.result)))


@semantics.register
def _pair(op: reduce.Pair, b: Backend, lhs: Tensor, rhs: Tensor) -> Tensor:
    dtype, shape = dtype_in(op.result), b.shape(lhs)
    lhs, rhs = promoted(op, b, lhs), promoted(op, b, leading(b, rhs, shape))
    overlap = b.map(COMBINE[op.COMBINER], [leading(b, lhs, b.shape(rhs)), rhs], dtype)
    return with_valid_shape(op, b, filled(b, overlap, shape, b.cast(lhs, dtype)))


@semantics.register
def _accumulate(op: reduce.ReduceAccOp, b: Backend, first: Tensor, *others: Tensor) -> Tensor:
    total = b.widen(promoted(op, b, first))
    for other in others:
        total = b.map(maths.add, [total, b.padded(other, b.shape(total))], b.dtype(total))
    return with_valid_shape(op, b, b.cast(total, dtype_in(op.result)))


@semantics.register
def _search(op: reduce.ArgReduction, b: Backend, x: Tensor) -> tuple[Tensor, ...]:
    shape = b.shape(x)
    if sizes.at_most(1, shape[op.dim]) != 1:  # An empty tile offers a value that never wins.
        loser = b.reduce(leading(b, x, replaced(shape, op.dim, 0)), op.COMBINER, [op.dim])
        grown = replaced(shape, op.dim, sizes.maximum(shape[op.dim], 1))
        x = filled(b, b.cast(x, b.dtype(loser)), grown, loser)
    found = first_extreme(b, x, op.COMBINER, [op.dim])[-len(op.results) :]
    return tuple(
        with_valid_shape(op, b, b.cast(part, dtype_in(result)))
        for part, result in zip(found, op.results, strict=True)
    )


def _keeps_first(first: Values, second: Values, *, largest: bool) -> Values:
    return (first >= second if largest else first <= second) | (first != first)


@semantics.register
def _pair_arg(op: reduce.PairArg, b: Backend, *operands: Tensor) -> tuple[Tensor, ...]:
    value, index, other, other_index = (
        b.padded(operand, b.shape(operands[0])) for operand in operands
    )
    keep = b.map(_keeps_first, [value, other], BOOL, largest=op.COMBINER == "max")
    value = b.map(maths.select, [keep, value, other], dtype_in(op.value))
    value = with_valid_shape(op, b, value)
    index = b.map(maths.select, [keep, index, other_index], dtype_in(op.index))
    return value, with_valid_shape(op, b, index)


def _exp_below(x: Values, maximum: Values) -> Values:
    return maths.exp(as_float(x) - maximum)


@semantics.register
def _online_softmax(op: reduce.OnlineSoftmaxOp, b: Backend, scores: Tensor) -> tuple[Tensor, ...]:
    scaled = b.map(maths.multiply, [scores, b.constant(op.scalar, F32)], F32)
    maximum = b.reduce(scaled, "max", [0])
    weights = b.map(_exp_below, [scaled, maximum], F32)
    results = with_valid_shape(op, b, weights), maximum, b.reduce(weights, "sum", [0])
    return tuple(map(b.cast, results, map(dtype_in, op.results)))


def _weighted_sum(x: Values, x_weight: Values, y: Values, y_weight: Values) -> Values:
    return x * x_weight + y * y_weight


@semantics.register
def _online_update(
    op: reduce.OnlineSoftmaxUpdateOp, b: Backend, *state: Tensor
) -> tuple[Tensor, ...]:
    *_, columns = b.shape(state[2])
    old = [b.padded(statistic, (1, columns)) for statistic in state[:2]] + [state[2]]
    new = [
        b.padded(statistic, b.shape(like)) for statistic, like in zip(state[3:], old, strict=True)
    ]
    maximum = b.map(maths.maximum, [old[0], new[0]], dtype_in(op.maximum))
    fade, weight = (b.map(_exp_below, [block[0], maximum], F32) for block in (old, new))
    return with_valid_shape(op, b, maximum), *(
        b.map(_weighted_sum, [old[i], fade, new[i], weight], dtype_in(op.results[i]))
        for i in (1, 2)
    )
