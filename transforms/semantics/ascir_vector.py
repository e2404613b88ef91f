"""What AscIR's copies, scalars, workspaces, indexed reads and compound reductions compute."""

from collections.abc import Sequence

import numpy as np

from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.sizes import Size, product
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir import elementwise, indexing, layout, memory, opaque, reduce
from ...dialects.ascir.pointwise import Pointwise
from ...dialects.ascir.types import tensor_of
from ...numerics import maths
from ...numerics.dtypes import BOOL, F32, I32, I64
from ...numerics.element import Values
from ...numerics.errors import AscendError
from ..ascir.scalars import before_broadcasts
from .ascir_core import expanded
from .backend import Backend, Tensor
from .meaning import meaning


@meaning.register
def _copy(op: layout.CopyOp, b: Backend, x: Tensor) -> Tensor:
    return expanded(b, x, tensor_of(op.x), tensor_of(op.y))


@meaning.register
def _split(op: layout.SplitOp, b: Backend, x: Tensor) -> tuple[Tensor, ...]:
    offsets: list[Size] = [0] * tensor_of(op.x).rank
    pieces = []
    for result in op.outputs:
        shape = b.sizes(tensor_of(result).shape)
        pieces.append(b.slice(x, tuple(offsets), shape))
        offsets[op.dim] += shape[op.dim]
    return tuple(pieces)


@meaning.register
def _pow(op: elementwise.PowOp, b: Backend, x: Tensor, y: Tensor) -> Tensor:
    exponent = before_broadcasts(op.x2).owner
    plain = isinstance(exponent, memory.ScalarOp) and maths.PLAIN_POWERS.get(exponent.value)
    if not plain or b.dtype(x).computed_in is not F32:
        return meaning.dispatch(Pointwise)(op, b, x, y)
    return expanded(b, b.map(plain, [x], b.dtype(x)), tensor_of(op.x1), tensor_of(op.y))


@meaning.register
def _frexp(op: elementwise.FrexpOp, b: Backend, x: Tensor) -> tuple[Tensor, Tensor]:
    return b.map(maths.frexp_mantissa, [x], b.dtype(x)), b.map(maths.frexp_exponent, [x], I32)


@meaning.register
def _index_expr(op: memory.IndexExprOp, b: Backend) -> Tensor:
    value = b.cast(b.size_value(b.size(op.expr)), dtype_in(op.y))
    return b.broadcast(value, b.sizes(tensor_of(op.y).shape))


@meaning.register
def _workspace(op: memory.WorkspaceOp, b: Backend, x: Tensor = None) -> Tensor:
    if op.x is not None:
        b.workspaces[op.label] = x
    elif op.label not in b.workspaces:
        raise AscendError(f"reads the workspace '{op.label}', which nothing has written")
    held = b.workspaces[op.label]
    if b.dtype(held) is not dtype_in(op.y):
        raise AscendError(f"reads {dtype_in(op.y)} from a workspace that holds {b.dtype(held)}")
    return held


@meaning.register
def _vector_func(op: opaque.VectorFuncOp, b: Backend, *operands: Tensor) -> tuple[Tensor, ...]:
    buffers = b.invoke(b.callee(op), operands)
    shapes = (b.sizes(tensor_of(result).shape) for result in op.outputs)
    return tuple(map(b.reshape, buffers, shapes))


def _position(index: Values, extent: Values, *, from_end: bool) -> Values:
    """`index` if it is in range, else -1."""
    position = index.astype(np.int64)
    if from_end:
        position = np.where(index < 0, position + extent, position)
    return np.where((position >= 0) & (position < extent), position, -1)


def _gather_or_zero(
    op: indexing.IndexingOp, b: Backend, x: Tensor, indices: Tensor, dim: int
) -> Tensor:
    if (extent := b.shape(x)[dim]) == 0:
        return b.zeros(b.shape(indices), b.dtype(x))
    operands = [indices, b.size_value(extent)]
    positions = b.map(_position, operands, I64, from_end=op.negative_index_support)
    inside = b.map(maths.greater_equal, [positions, b.constant(0, I64)], BOOL)
    choices = [b.gather(x, positions, dim), b.constant(0, b.dtype(x))]
    return b.map(maths.select, [inside, *choices], b.dtype(x))


@meaning.register
def _indirect_load(op: indexing.IndirectLoadOp, b: Backend, x: Tensor, indices: Tensor) -> Tensor:
    return _gather_or_zero(op, b, x, indices, op.dim)


@meaning.register
def _gather(op: indexing.GatherOp, b: Backend, table: Tensor, indices: Tensor) -> Tensor:
    shape, count = b.shape(table), product(b.shape(indices))
    outer, inner = product(shape[: op.dim]), product(shape[op.dim + 1 :])
    table = b.reshape(table, (outer, shape[op.dim], inner))
    indices = b.broadcast(b.reshape(indices, (1, count, 1)), (outer, count, inner))
    if architecture_of(op).generation == 1:
        taken = b.gather(table, indices, 1)
    else:
        taken = _gather_or_zero(op, b, table, indices, 1)
    return b.reshape(taken, b.sizes(tensor_of(op.y).shape))


def _label_if_extreme(x: Values, extreme: Values, label: Values) -> Values:
    return np.where((x == extreme) | (x != x), label, np.iinfo(label.dtype).max)


def first_extreme(
    b: Backend, x: Tensor, combiner: str, dims: Sequence[int], labels: Tensor = None
) -> tuple[Tensor, Tensor]:
    """The `max` or `min` of `x` over `dims`, and the least label among the elements that have it.

    A NaN beats any number. By default the labels count the reduced elements in row-major order.
    """
    shape = tuple(extent if dim in dims else 1 for dim, extent in enumerate(b.shape(x)))
    if 0 in shape:
        raise AscendError("has no elements to choose from")
    if labels is None:
        labels = b.reshape(b.iota(product(shape)), shape)
    extreme = b.reduce(x, combiner, dims)
    winners = b.map(_label_if_extreme, [x, extreme, labels], b.dtype(labels))
    return b.cast(extreme, b.dtype(x)), b.reduce(winners, "min", dims)


@meaning.register
def _arg_max(op: reduce.ArgMaxOp, b: Backend, x: Tensor) -> Tensor:
    return first_extreme(b, x, "max", op.dims)[1]


@meaning.register
def _share(op: reduce.ArgMaxMultiRPhase1Op, b: Backend, x: Tensor) -> tuple[Tensor, Tensor]:
    return first_extreme(b, x, "max", op.dims)


@meaning.register
def _join(op: reduce.ArgMaxMultiRPhase2Op, b: Backend, value: Tensor, index: Tensor) -> Tensor:
    labels = expanded(b, index, tensor_of(op.index), tensor_of(op.value))
    return first_extreme(b, value, "max", op.dims, b.cast(labels, I64))[1]


@meaning.register
def _softmax(op: reduce.SoftmaxOp, b: Backend, x: Tensor) -> Tensor:
    last = [tensor_of(op.x).rank - 1]
    x = b.widen(x) if b.dtype(x).is_float else b.cast(x, F32)
    shifted = b.map(maths.subtract, [x, b.reduce(x, "max", last)], b.dtype(x))
    weights = b.map(maths.exp, [shifted], b.dtype(x))
    return b.map(maths.divide, [weights, b.reduce(weights, "sum", last)], dtype_in(op.y))
