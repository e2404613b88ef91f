"""What AscIR's gathers compute."""

import numpy as np

from ....dialects.ascend.attributes import architecture_of
from ....dialects.ascend.sizes import Shape, product
from ....dialects.ascir import indexing
from ....dialects.ascir.types import tensor_of
from ....numerics import maths
from ....numerics.dtypes import BOOL, I64
from ....numerics.element import Values
from ...backend import Backend, Tensor
from ...registry import semantics


def _position(index: Values, extent: Values, *, from_end: bool) -> Values:
    """`index` if it is in range, else -1."""
    position = index.astype(np.int64)
    if from_end:
        position = np.where(index < 0, position + extent, position)
    return np.where((position >= 0) & (position < extent), position, -1)


def _gather_or_zero(
    op: indexing.IndexingOp, b: Backend, x: Tensor, indices: Tensor, dim: int, shape: Shape
) -> Tensor:
    """Gather along `dim` at `indices` broadcast to `shape`, with 0 for an index out of range."""
    if (extent := b.shape(x)[dim]) == 0:
        return b.zeros(shape, b.dtype(x))
    operands = [indices, b.size_value(extent)]
    positions = b.map(_position, operands, I64, from_end=op.negative_index_support)
    inside = b.map(maths.greater_equal, [positions, b.constant(0, I64)], BOOL)
    choices = [b.gather(x, b.broadcast(positions, shape), dim), b.constant(0, b.dtype(x))]
    return b.map(maths.select, [inside, *choices], b.dtype(x))


@semantics.register
def _indirect_load(op: indexing.IndirectLoadOp, b: Backend, x: Tensor, indices: Tensor) -> Tensor:
    return _gather_or_zero(op, b, x, indices, op.dim, b.shape(indices))


@semantics.register
def _gather(op: indexing.GatherOp, b: Backend, table: Tensor, indices: Tensor) -> Tensor:
    shape, count = b.shape(table), product(b.shape(indices))
    outer, inner = product(shape[: op.dim]), product(shape[op.dim + 1 :])
    table = b.reshape(table, (outer, shape[op.dim], inner))
    indices, spread = b.reshape(indices, (1, count, 1)), (outer, count, inner)
    if architecture_of(op).generation == 1:
        taken = b.gather(table, b.broadcast(indices, spread), 1)
    else:
        taken = _gather_or_zero(op, b, table, indices, 1, spread)
    return b.reshape(taken, b.sizes(tensor_of(op.y).shape))
