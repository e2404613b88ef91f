"""What the tile framework's gathers and scatters compute."""

import numpy as np

from ....dialects.ascend.sizes import Shape, apply, product
from ....dialects.ascend.types import dtype_in
from ....dialects.tile import index
from ....dialects.tile.base import TileOp
from ....numerics import maths
from ....numerics.dtypes import BOOL, I64
from ....numerics.element import Values
from ...backend import Backend, Tensor
from ...bounds import common_block
from ...registry import semantics
from ..composites import lane, leading, replaced
from .operands import promoted, scalar_for
from .valid import with_valid_shape

_COMBINERS = {index.ScatterMode.ADD: "sum", index.ScatterMode.MULTIPLY: "prod"}


def _spread(b: Backend, indices: Tensor, shape: Shape, axis: int) -> Tensor:
    """`indices`, flattened along one axis of `shape` and repeated over the others."""
    count = product(b.shape(indices))
    along = b.reshape(indices, replaced((1,) * len(shape), axis, count))
    return b.broadcast(along, replaced(shape, axis, count))


def _take(b: Backend, x: Tensor, indices: Tensor, axis: int) -> Tensor:
    shape = b.shape(x)
    taken = b.gather(x, _spread(b, indices, shape, axis), axis)
    return b.reshape(taken, replaced(shape, axis, *b.shape(indices)))


def _put(
    b: Backend, x: Tensor, indices: Tensor, updates: Tensor, axis: int, combiner: str | None
) -> Tensor:
    """Write whole slices of `x`: as many as have both an index and an update."""
    count = apply("min", b.shape(indices)[0], b.shape(updates)[axis])
    updates = leading(b, updates, replaced(b.shape(x), axis, count))
    spread = _spread(b, b.padded(indices, (count,)), b.shape(updates), axis)
    return b.scatter(x, spread, updates, axis, combiner)


def _within(b: Backend, indices: Tensor, x: Tensor, axis: int) -> Tensor:
    """The indices that lie, on the other axes, within the valid block of `x`."""
    return leading(b, indices, replaced(b.shape(x), axis, b.shape(indices)[axis]))


def _result(op: TileOp, b: Backend, x: Tensor) -> Tensor:
    return with_valid_shape(op, b, b.cast(x, dtype_in(op.results[0])))


@semantics.register
def _gather(op: index.Take, b: Backend, x: Tensor, indices: Tensor) -> Tensor:
    return _result(op, b, _take(b, x, indices, op.dim))


@semantics.register
def _gather_element(op: index.GatherElementOp, b: Backend, x: Tensor, indices: Tensor) -> Tensor:
    return _result(op, b, b.gather(x, _within(b, indices, x, op.dim), op.dim))


@semantics.register
def _scatter(
    op: index.Scatter, b: Backend, x: Tensor, indices: Tensor, updates: Tensor = None
) -> Tensor:
    x = promoted(op, b, x)
    indices = _within(b, indices, x, op.dim)
    if isinstance(op, index.ScatterElementOp):
        updates = b.constant(op.scalar, b.dtype(x))
    else:
        indices = leading(b, indices, b.shape(updates))
        updates = leading(b, updates, b.shape(indices))
    return _result(op, b, b.scatter(x, indices, updates, op.dim, _COMBINERS.get(op.mode)))


def _row_major(outer: Values, inner: Values, extent: Values) -> Values:
    return outer.astype(np.int64) * extent + inner


@semantics.register
def _index_put(
    op: index.IndexPutOp, b: Backend, x: Tensor, updates: Tensor, *vectors: Tensor
) -> Tensor:
    x = promoted(op, b, x)
    shape, count = b.shape(x), common_block(*map(b.shape, vectors))
    rows = b.zeros(count, I64)
    for extent, vector in zip(shape, vectors, strict=False):
        # The gather checks each index against its own axis.
        checked = b.gather(b.iota(extent), b.padded(vector, count), 0)
        rows = b.map(_row_major, [rows, checked, b.size_value(extent)], I64)
    flat = b.reshape(x, (product(shape[: len(vectors)]), *shape[len(vectors) :]))
    written = _put(b, flat, rows, updates, 0, "sum" if op.accumulate else None)
    return _result(op, b, b.reshape(written, shape))


@semantics.register
def _index_add(
    op: index.IndexAdd, b: Backend, x: Tensor, updates: Tensor, indices: Tensor
) -> Tensor:
    x = b.widen(promoted(op, b, x))
    if op.alpha != 1:
        updates = b.map(maths.multiply, [updates, scalar_for(b, op.alpha, b.dtype(x))], b.dtype(x))
    return _result(op, b, _put(b, x, indices, updates, op.dim, "sum"))


def _unless_padding(row: Values, position: Values, otherwise: Values) -> Values:
    return np.where(row < 0, otherwise, position)


@semantics.register
def _update_cache(
    op: index.IndexOutcastOp, b: Backend, updates: Tensor, indices: Tensor, cache: Tensor
) -> Tensor:
    shape = b.shape(cache)
    half = len(shape) // 2
    if half == 2:
        indices = leading(b, indices, b.shape(updates)[:2])
        updates = leading(b, updates, (*b.shape(indices), *shape[2:]))
    flat, updates = (
        b.reshape(table, (product(b.shape(table)[:half]), *b.shape(table)[half:]))
        for table in (cache, b.cast(updates, b.dtype(cache)))
    )
    count = apply("min", product(b.shape(indices)), b.shape(updates)[0])
    rows = b.padded(b.reshape(indices, (product(b.shape(indices)),)), (count,))
    row = common_block(b.shape(updates)[1:], shape[half:])
    # Padding repeats the last real write, or else writes back a row of the cache, at position -1.
    updates = b.concat([b.padded(updates, (count, *row)), b.zero_padded(flat, (1, *row))], 0)
    real = b.map(_unless_padding, [rows, b.iota(count), b.constant(-1, I64)], I64)
    chosen = b.map(_unless_padding, [rows, real, b.reduce(real, "max", [0])], I64)
    rows, updates = (
        _take(b, column, chosen, 0) for column in (b.zero_padded(rows, (count + 1,)), updates)
    )
    return _result(op, b, b.reshape(_put(b, flat, rows, updates, 0, None), shape))


@semantics.register
def _gather_pages(
    op: index.PagedGather, b: Backend, x: Tensor, indices: Tensor, pages: Tensor
) -> Tensor:
    indices, pages = (b.reshape(row, (product(b.shape(row)),)) for row in (indices, pages))
    size = b.constant(op.block_size, I64)
    page = b.gather(pages, b.map(maths.floor_divide, [indices, size], I64), 0)
    rows = b.map(_row_major, [page, b.map(maths.remainder, [indices, size], I64), size], I64)
    height, width = b.shape(x)
    width = apply("max", width - op.start, 0)
    width = width if op.width is None else apply("min", width, op.width)
    return _result(op, b, _take(b, b.slice(x, (0, op.start), (height, width)), rows, 0))


@semantics.register
def _gather_mask(op: index.MaskedGather, b: Backend, x: Tensor) -> Tensor:
    return _result(op, b, lane(b, x, *op.first_and_step))


@semantics.register
def _one_hot(op: index.OneHotOp, b: Backend, indices: Tensor) -> Tensor:
    column = b.reshape(indices, (*b.shape(indices), 1))
    return _result(op, b, b.map(maths.equal, [column, b.iota(op.classes)], BOOL))
