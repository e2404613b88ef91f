"""Reductions and scans, in the one order that both engines keep.

The reduced elements are numbered in row-major order and cut into blocks of `BLOCK`. Within a block,
element `i` goes to lane `i % LANES`; each lane combines its elements in order, and the lanes fold
by halves. The blocks' results are then combined in order, floats in f64.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, Literal, TypeAlias

import numpy as np

from . import maths
from .element import Values

LANES = 16
BLOCK = 2048
_WIDE_ROW = 256

Combiner: TypeAlias = Literal["sum", "prod", "max", "min"]
COMBINE: dict[str, Callable[[Values, Values], Values]] = {
    "sum": maths.add,
    "prod": maths.multiply,
    "max": maths.maximum,
    "min": maths.minimum,
}
COMBINER_OF = {function: combiner for combiner, function in COMBINE.items()}
_UFUNCS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


def identity(combiner: str, dtype: np.dtype[Any]) -> int | float:
    """Return the identity element of `combiner`. For a float sum that is -0.0."""
    if dtype.kind == "f":
        return {"sum": -0.0, "prod": 1.0, "max": -math.inf, "min": math.inf}[combiner]
    limits = np.iinfo(dtype)
    return {"sum": 0, "prod": 1, "max": limits.min, "min": limits.max}[combiner]


def reduce(x: np.ndarray, *, combiner: str, axes: tuple[int, ...]) -> np.ndarray:
    """Reduce `x`, of an integer type, f32 or f64, over `axes`, which stay with extent 1."""
    shape = tuple(1 if axis in axes else extent for axis, extent in enumerate(x.shape))
    if x.size == 0:
        return np.full(shape, identity(combiner, x.dtype) or 0, x.dtype)
    ufunc = _UFUNCS[combiner]
    if x.dtype.kind != "f":
        return ufunc.reduce(x, axes, x.dtype, keepdims=True).reshape(shape)
    if combiner in ("max", "min"):
        return _extreme(x, combiner, axes).reshape(shape)
    rows = np.moveaxis(x, sorted(axes), range(len(axes))).reshape(-1, math.prod(shape))
    whole = len(rows) // BLOCK * BLOCK
    groups = (rows[:whole].reshape(-1, BLOCK, rows.shape[1]), rows[None, whole:])
    partials = np.concatenate([_reduce_blocks(group, combiner) for group in groups if group.size])
    return ufunc.accumulate(partials, 0, np.float64)[-1].astype(x.dtype).reshape(shape)


def _reduce_blocks(blocks: np.ndarray, combiner: str) -> np.ndarray:
    """Reduce an array indexed [block, element, column] to one indexed [block, column]."""
    ufunc = _UFUNCS[combiner]
    count, length, columns = blocks.shape
    width = min(LANES, 1 << (length - 1).bit_length())
    lanes = np.full((count, width, columns), identity(combiner, blocks.dtype), blocks.dtype)
    for start in range(0, length, LANES):
        part = blocks[:, start : start + LANES]
        filled = lanes[:, : part.shape[1]]
        ufunc(filled, part, out=filled)
    while width > 1:
        width //= 2
        lanes = ufunc(lanes[:, :width], lanes[:, width:])
    return lanes[:, 0]


def _extreme(x: np.ndarray, combiner: str, axes: tuple[int, ...]) -> np.ndarray:
    result = np.asarray(_UFUNCS[combiner].reduce(x, axes, keepdims=True))
    if (result == 0).any():  # numpy takes either zero; Ascend has -0 < +0
        winner = 0.0 if combiner == "max" else -0.0
        found = ((x == 0) & (np.signbit(x) == np.signbit(winner))).any(axes, keepdims=True)
        result = np.where(result == 0, np.where(found, winner, -winner), result).astype(x.dtype)
    return result


def scan(x: np.ndarray, *, combiner: str, axis: int) -> np.ndarray:
    """Return the inclusive running sum or product along `axis`, taken in order."""
    ufunc = _UFUNCS[combiner]
    if math.prod(x.shape[axis + 1 :]) < _WIDE_ROW:
        return ufunc.accumulate(x, axis, x.dtype)
    # numpy would walk down one column after another.
    rows = np.moveaxis(totals := x.copy(), axis, 0)
    for before, row in pairwise(rows):
        ufunc(before, row, out=row)
    return totals


def to_order_key(x: Values, *, combiner: str) -> Values:
    """Return integers that sort as the floats do, with -0 below +0.

    Every NaN gets a key that wins under `combiner`, which is `max` or `min`.
    """
    width = x.dtype.itemsize
    return _flip_negatives(x.view(f"i{width}")) + _nan_rotation(width, combiner)


def from_order_key(key: Values, *, combiner: str) -> Values:
    """Return the floats whose keys `to_order_key` gave."""
    width = key.dtype.itemsize
    return _flip_negatives(key - _nan_rotation(width, combiner)).view(f"f{width}")


def _flip_negatives(bits: Values) -> Values:
    return bits ^ ((bits >> (8 * bits.dtype.itemsize - 1)) & np.iinfo(bits.dtype).max)


def _nan_rotation(width: int, combiner: str) -> int:
    """Return what to add to the keys so that the NaNs at the losing end wrap to the other."""
    count = (1 << np.finfo(f"f{width}").nmant) - 1
    return -count if combiner == "max" else count
