"""The numbers that an array of any dtype stands for, and distances between them in ULPs."""

from functools import cache

import numpy as np

from ..numerics.dtypes import COMPLEX32, F32, F64, DType, dtype_of
from ..numerics.rounding import decode, encode

_F64_BIAS = 1023


def values_of(array: np.ndarray) -> np.ndarray:
    """Return the values of `array`, exactly, in a dtype that numpy computes in."""
    dtype, array = dtype_of(array), np.asarray(array)
    if dtype is COMPLEX32:
        halves = np.ascontiguousarray(array).reshape(-1).view(np.float16)
        return halves.astype(np.float32).view(np.complex64).reshape(array.shape)
    if dtype.computed_in is dtype:
        return array
    codes = array.view(f"u{dtype.itemsize}")
    # Indexing converts the codes piece by piece, where `take` would first copy them all to i64.
    return np.asarray(_all_values(dtype)[codes & 15 if dtype.bits == 4 else codes])


def nearest(array: np.ndarray, dtype: DType) -> np.ndarray:
    """Return a real array rounded to `dtype` in that format's default way."""
    return encode(values_of(array), dtype).view(dtype.sealed)


def ulp_at(values: np.ndarray, dtype: DType) -> np.ndarray:
    """Return, for f64 `values`, the gap between the two values of `dtype` that enclose each."""
    if not dtype.is_float:
        return np.ones_like(values)
    return _binades(dtype)[0].take(_exponent_field(values))


def ulp_distance(actual: np.ndarray, golden: np.ndarray, dtype: DType) -> np.ndarray:
    """Return how many steps of `dtype` lie between finite f64 values, with parts of a step."""
    if not dtype.is_float:
        return np.abs(actual - golden)
    if dtype is F64:  # f64 cannot count its own steps exactly.
        one, other = (np.abs(side).view(np.uint64) for side in (actual, golden))
        apart = np.maximum(one, other) - np.minimum(one, other)
        return np.where(np.signbit(actual) == np.signbit(golden), apart, one + other).astype(float)
    gaps, offsets = _binades(dtype)

    def position(values: np.ndarray) -> np.ndarray:
        field = _exponent_field(values)
        return np.copysign(np.abs(values) / gaps.take(field) + offsets.take(field), values)

    return np.abs(position(actual) - position(golden))


def _exponent_field(values: np.ndarray) -> np.ndarray:
    return (values.view(np.int64) >> 52) & 0x7FF


@cache
def _all_values(dtype: DType) -> np.ndarray:
    codes = np.arange(1 << dtype.bits, dtype=f"u{dtype.itemsize}").view(dtype.storage)
    with np.errstate(all="ignore"):
        return decode(codes, dtype)


@cache
def _binades(dtype: DType) -> tuple[np.ndarray, np.ndarray]:
    """Return `gap` and `offset` by f64 exponent: x lies x / gap + offset steps above zero."""
    starts = np.ldexp(1.0, np.minimum(np.arange(2048) - _F64_BIAS, _F64_BIAS))
    if dtype in (F32, F64):
        facts = np.finfo(dtype.storage)
        inside = np.clip(starts, float(facts.smallest_normal), 2.0 ** (facts.maxexp - 1))
        lower_binades = np.log2(inside) - facts.minexp
        return inside * float(facts.eps), lower_binades * 2.0**facts.nmant
    # HiFloat8's precision tapers, so the gaps are read off the values themselves.
    values = _all_values(dtype)
    grid = np.union1d([0.0], np.abs(values[np.isfinite(values)]))
    below = np.minimum(np.searchsorted(grid, starts, side="right") - 1, grid.size - 2)
    gaps = grid[below + 1] - grid[below]
    return gaps, below - grid[below] / gaps
