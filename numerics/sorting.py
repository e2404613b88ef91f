"""Stable sorts, in which NaN is the largest value and the two zeros are equal."""

from typing import Any

import numpy as np

from .element import Values


def has_sort_key(dtype: np.dtype[Any], length: int) -> bool:
    """Return whether a value and its position in a row fit into 64 bits together."""
    return dtype.itemsize <= 4 and length < 1 << 32


def sort_key(x: Values, *, ascending: bool) -> Values:
    """Return u32 keys whose ascending order is the wanted order of `x`."""
    if x.dtype.kind == "f":
        bits = (x + 0.0).view(np.int32)
        key = np.where(x != x, -1, bits ^ ((bits >> 31) | -(1 << 31))).view(np.uint32)
    elif x.dtype.kind == "i":
        key = x.astype(np.int32).view(np.uint32) ^ (1 << 31)
    else:
        key = x.astype(np.uint32)
    return key if ascending else ~key


def position_of(entry: Values) -> Values:
    """Return the position in a u64 sort entry, which holds a key above a 32-bit position."""
    return (entry & 0xFFFFFFFF).view(np.int64)


def sort_order(x: np.ndarray, *, axis: int, ascending: bool, count: int) -> np.ndarray:
    """Return the first `count` of the positions, as i64, that put `x` in order along `axis`."""
    rows, length = np.moveaxis(x, axis, -1), x.shape[axis]
    if has_sort_key(x.dtype, length):
        entries = np.left_shift(sort_key(rows, ascending=ascending), 32, dtype=np.uint64, order="C")
        entries |= np.arange(length, dtype=np.uint64)
        if count < length:
            entries.partition(count)
        order = position_of(np.sort(entries[..., :count]))
    elif ascending:
        order = np.argsort(rows, kind="stable")
    else:
        order = length - 1 - np.argsort(rows[..., ::-1], kind="stable")[..., ::-1]
    return np.moveaxis(order[..., :count], -1, axis)
