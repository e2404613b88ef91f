"""Small steps on a backend's tensors, which the semantics of several families share."""

from collections.abc import Sequence

import numpy as np

from ...dialects.ascend.sizes import Shape, Size, apply, product
from ...numerics.dtypes import DType
from ...numerics.element import Values
from ..backend import Backend, Tensor, viewed
from ..bounds import common_block, is_empty


def replaced(shape: Shape, axis: int, *extents: Size) -> Shape:
    """Return `shape` with `extents` in the place of one axis."""
    axis %= len(shape)
    return (*shape[:axis], *extents, *shape[axis + 1 :])


def full(b: Backend, value: int | float, dtype: DType, shape: Shape) -> Tensor:
    """Return a tensor of `shape` in which every element is `value`."""
    return b.broadcast(b.constant(value, dtype), shape)


def positions(b: Backend, shape: Shape, axis: int) -> Tensor:
    """Return 0, 1, ... along one axis of `shape`, with extent 1 on the other axes."""
    return b.reshape(b.iota(shape[axis]), replaced((1,) * len(shape), axis, shape[axis]))


def leading(b: Backend, x: Tensor, shape: Shape) -> Tensor:
    """Return the part of `x` that lies within a block of `shape` at the origin."""
    return b.slice(x, (0,) * len(shape), common_block(b.shape(x), shape))


def filled(b: Backend, x: Tensor, shape: Shape, filler: Tensor) -> Tensor:
    """Return `x` cut or extended to `shape`, with `filler` broadcast over the part it lacks."""
    x = leading(b, x, shape)
    if b.shape(x) == shape:
        return x
    return b.insert(b.copy(b.broadcast(filler, shape)), x, (0,) * len(shape))


def split_axis(b: Backend, x: Tensor, axis: int, run: int) -> Tensor:
    """Return `x` with one axis split into `[count, run]`. Zeros complete the last run."""
    shape = b.shape(x)
    count = apply("ceildiv", shape[axis], run)
    return b.reshape(
        b.zero_padded(x, replaced(shape, axis, count * run)), replaced(shape, axis, count, run)
    )


def lane(b: Backend, x: Tensor, first: int, step: int) -> Tensor:
    """Return `x[..., first::step]`, ignoring an incomplete step at the end of a row."""
    *rows, extent = b.shape(x)
    count = extent // step
    runs = split_axis(b, b.zero_padded(x, (*rows, count * step)), -1, step)
    column = b.slice(runs, (*[0] * len(rows), 0, first), (*rows, count, 1))
    return b.reshape(column, (*rows, count))


def interleaved(b: Backend, pieces: Sequence[Tensor]) -> Tensor:
    """Return rows that take an element from each of `pieces` in turn."""
    *rows, extent = shape = b.shape(pieces[0])
    columns = b.concat([b.reshape(piece, (*shape, 1)) for piece in pieces], len(shape))
    return b.reshape(columns, (*rows, extent * len(pieces)))


def bitcast(b: Backend, x: Tensor, to: DType) -> Tensor:
    """Return the bits of `x` as another dtype of the same width."""
    return x if b.dtype(x) is to else b.map(viewed, [x], to, dtype=to)


def label_if_extreme(x: Values, extreme: Values, label: Values) -> Values:
    """Return `label` where `x` is the extreme or a NaN, and else the greatest possible label."""
    return np.where((x == extreme) | (x != x), label, np.iinfo(label.dtype).max)


def first_extreme(
    b: Backend, x: Tensor, combiner: str, dims: Sequence[int], labels: Tensor = None
) -> tuple[Tensor, Tensor]:
    """The `max` or `min` of `x` over `dims`, and the least label among the elements that have it.

    A NaN beats any number. By default the labels count the reduced elements in row-major order.
    """
    shape = tuple(extent if dim in dims else 1 for dim, extent in enumerate(b.shape(x)))
    b.require(1 - is_empty(shape), "has no elements to choose from")
    if labels is None:
        labels = b.reshape(b.iota(product(shape)), shape)
    extreme = b.reduce(x, combiner, dims)
    winners = b.map(label_if_extreme, [x, extreme, labels], b.dtype(labels))
    return b.cast(extreme, b.dtype(x)), b.reduce(winners, "min", dims)
