"""Strided and indexed access to arrays. Callers have checked that the views are in bounds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .element import Values
from .errors import AscendError

STRAY_INDEX = "has the index {} on an axis of extent {}"


def read(
    buffer: np.ndarray, *, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]
) -> np.ndarray:
    """Return the view of the flat `buffer` whose element `i` is at `offset + sum(i * strides)`."""
    step = buffer.strides[0]
    in_bytes = [step * stride if n > 1 else 0 for n, stride in zip(shape, strides, strict=True)]
    return np.lib.stride_tricks.as_strided(buffer[offset:], shape, in_bytes)


def write(
    buffer: np.ndarray, x: np.ndarray, *, offset: int, strides: tuple[int, ...]
) -> np.ndarray:
    """Fill a strided view of the flat `buffer` with `x` in place, and return `buffer`.

    Where the view overlaps itself, the last element wins.
    """
    if is_one_to_one(x.shape, strides):
        read(buffer, offset=offset, shape=x.shape, strides=strides)[...] = x
    else:
        positions = np.tensordot(strides, np.indices(x.shape), 1) + offset
        buffer[positions.ravel()] = x.ravel()
    return buffer


def written(
    buffer: np.ndarray, x: np.ndarray, *, offset: int, strides: tuple[int, ...]
) -> np.ndarray:
    """Return a copy of `buffer`, which may have any shape, after a `write` of `x` into it."""
    return write(buffer.flatten(), x, offset=offset, strides=strides).reshape(buffer.shape)


def is_one_to_one(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Return whether each stride steps over all smaller ones, so that no two elements meet."""
    reach = 0
    for stride, extent in sorted(zip(map(abs, strides), shape, strict=True)):
        if extent > 1 and stride <= reach:
            return False
        reach += stride * (extent - 1)
    return True


def of_shape(shape: Sequence[Any]) -> np.ndarray:
    """Return zeros that take no memory, for where only a shape matters."""
    return np.broadcast_to(np.int8(0), shape)


def without_repeats(x: np.ndarray) -> np.ndarray:
    """Return `x` with extent 1 on each axis along which it is broadcast."""
    return x[(*(slice(None) if step else slice(1) for step in x.strides), ...)]


def gather(x: np.ndarray, indices: np.ndarray, *, axis: int) -> np.ndarray:
    """Return `torch.gather(x, axis, indices)`, which has the shape of `indices`."""
    return x[_positions(x, indices, axis)]


def scatter(
    x: np.ndarray, indices: np.ndarray, updates: np.ndarray, *, axis: int, combiner: str | None
) -> np.ndarray:
    """Return `torch.scatter(x, axis, indices, updates)`, done in row-major order of `indices`.

    With a `combiner`, which is `sum`, `prod` or `max`, updates are combined with what is there.
    """
    result, positions = x.copy(), _positions(x, indices, axis)
    if combiner is None:
        result[positions] = updates
    else:
        ufunc = {"sum": np.add, "prod": np.multiply, "max": np.maximum}[combiner]
        ufunc.at(result, positions, updates)
    return result


def stray_index(index: Values, extent: Values) -> Values:
    """Return an index as a u64 if it is out of range, and else zero.

    So the maximum over many indices is one that is out of range, if any is. A negative index counts
    from the end.
    """
    if index.dtype.kind != "i":
        return np.where(index < extent.view(np.uint64), 0, index.astype(np.uint64))
    wide = index.astype(np.int64)
    return np.where((wide >= -extent) & (wide < extent), 0, wide).view(np.uint64)


def _positions(x: np.ndarray, indices: np.ndarray, axis: int) -> tuple[Any, ...]:
    """Check `indices`, and return the numpy index that selects those elements of `x`.

    It uses slices where it can, which numpy moves far more quickly.
    """
    extent = x.shape[axis]
    distinct = without_repeats(indices)
    if indices.size and not -extent <= int(distinct.min()) <= int(distinct.max()) < extent:
        stray = stray_index(distinct, np.int64(extent)).max()
        index = stray.view(np.int64) if indices.dtype.kind == "i" else stray
        raise AscendError(STRAY_INDEX.format(index, extent))
    if distinct.size == distinct.shape[axis] == indices.shape[axis]:
        block: list[Any] = [slice(n) for n in indices.shape]
        block[axis] = distinct.ravel().astype(np.intp)
        return tuple(block)
    grid: list[np.ndarray] = list(np.indices(indices.shape, sparse=True))
    grid[axis] = indices.astype(np.intp)
    return tuple(grid)
