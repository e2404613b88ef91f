"""What the tile framework's sorts, and the steps of its tiled sorts, compute."""

import math

from ....dialects.ascend.sizes import Size
from ....dialects.ascend.types import dtype_in, static_shape
from ....dialects.tile import sort
from ....numerics import maths
from ....numerics.dtypes import BOOL, F32, I32
from ....numerics.element import Values
from ...backend import Backend, Tensor
from ...registry import semantics
from ..composites import (
    bitcast,
    filled,
    interleaved,
    lane,
    leading,
    replaced,
)
from .valid import valid_shape, with_valid_shape

_RUN = 32
_LAST_INDEX = 0x7F000000
"""The index of a pair that only fills a row. Its bits are those of a finite f32."""


def _counted_from(b: Backend, indices: Tensor, first: Size) -> Tensor:
    return b.map(maths.add, [indices, b.size_value(first)], I32)


def _first_of_tile(op: sort.SortOp | sort.TopKSortOp, b: Backend, x: Tensor) -> Size:
    axis = op.dim if isinstance(op, sort.SortOp) else -1
    return b.size(op.tile) * (static_shape(op.x)[axis] or b.shape(x)[axis])


@semantics.register
def _sort(op: sort.Sort, b: Backend, x: Tensor, labels: Tensor = None) -> tuple[Tensor, ...]:
    order = b.sort_order(x, op.dim, op.ascending, op.k)
    if labels is not None:
        indices = b.gather(b.padded(labels, b.shape(x)), order, op.dim)
    else:
        first = _first_of_tile(op, b, x) if isinstance(op, sort.SortOp) else 0
        indices = _counted_from(b, order, first)
    results = (b.gather(x, order, op.dim), indices) if op.results[1:] else (indices,)
    return tuple(
        with_valid_shape(op, b, b.cast(part, dtype_in(result)))
        for part, result in zip(results, op.results, strict=True)
    )


@semantics.register
def _compare_and_swap(op: sort.CompSwapOp, b: Backend, *operands: Tensor) -> tuple[Tensor, ...]:
    x, i, y, j = (b.padded(operand, b.shape(operands[0])) for operand in operands)
    keep = b.map(maths.less_equal if op.ascending else maths.greater_equal, [x, y], BOOL)
    return tuple(
        with_valid_shape(op, b, b.map(maths.select, [keep, *choices], dtype_in(result)))
        for choices, result in zip(((x, y), (i, j), (y, x), (j, i)), op.results, strict=True)
    )


def _pairs(op: sort.OnPairs, b: Backend, values: Tensor, indices: Tensor) -> Tensor:
    """The result of `op`: these pairs, and then fillers up to the length of its rows."""
    shape = b.shape(values)
    if op.valid is not None:
        shape = replaced(valid := valid_shape(op, b), -1, valid[-1] // 2)
    elif (capacity := static_shape(op.result)[-1]) is not None:
        shape = replaced(shape, -1, capacity // 2)
    values = filled(b, values, shape, b.constant(-math.inf, F32))
    indices = filled(b, indices, shape, b.constant(_LAST_INDEX, I32))
    return interleaved(b, [values, bitcast(b, indices, F32)])


def _run_of(position: Values) -> Values:
    return position // _RUN


@semantics.register
def _make_pairs(op: sort.MakePairs, b: Backend, x: Tensor) -> Tensor:
    if isinstance(op, sort.TopKSortOp):
        first = _first_of_tile(op, b, x)
    else:
        assert isinstance(op, sort.BitSortOp)
        first = b.size(op.offset)
        x = b.map(maths.negative, [x], F32) if op.ascending else x
    axis = len(b.shape(x)) - 1
    by_value = b.sort_order(x, axis, ascending=False)
    by_run = b.sort_order(b.map(_run_of, [by_value], I32), axis, ascending=True)
    order = b.gather(by_value, by_run, axis)
    return _pairs(op, b, b.gather(x, order, axis), _counted_from(b, order, first))


@semantics.register
def _merge_pairs(op: sort.MergePairs, b: Backend, *rows: Tensor) -> Tensor:
    if isinstance(op, sort.TiledMrgSortOp):
        rows = rows[: op.count]
    shape = b.shape(rows[0])
    axis = len(shape) - 1
    joined = b.concat(
        [b.padded(x, replaced(shape, -1, b.shape(x)[-1] // 2 * 2)) for x in rows], axis
    )
    values, indices = lane(b, joined, 0, 2), bitcast(b, lane(b, joined, 1, 2), I32)
    by_index = b.sort_order(indices, axis, ascending=True)
    by_value = b.sort_order(b.gather(values, by_index, axis), axis, False, op.k)
    order = b.gather(by_index, by_value, axis)
    return _pairs(op, b, b.gather(values, order, axis), b.gather(indices, order, axis))


@semantics.register
def _extract(op: sort.Extract, b: Backend, pairs: Tensor) -> Tensor:
    x = lane(b, pairs, int(op.indices), 2)
    for limit in filter(None, (op.k, static_shape(op.result)[-1])):
        x = leading(b, x, replaced(b.shape(x), -1, limit))
    if op.indices:
        x = bitcast(b, x, I32)
    elif op.ascending:
        x = b.map(maths.negative, [x], F32)
    return with_valid_shape(op, b, x)
