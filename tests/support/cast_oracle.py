"""Casts by their definitions: find a number's two neighbours in the target, and choose one.

Nothing is shared with the product. The formats' values come from ml_dtypes and en_dtypes. Numbers
are f64, or Python integers where f64 would round them.
"""

from fractions import Fraction
from functools import cache

import ml_dtypes
import numpy as np

from support.optional import module

FLOATS = ["f16", "bf16", "f32", "f64", "hif8", "e4m3fn", "e5m2", "e8m0", "e2m1", "e1m2"]
INTEGERS = ["i4", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]
REALS = ["bool", *INTEGERS, *FLOATS]
_FROM_ML_DTYPES = {
    "i4": "int4",
    "bf16": "bfloat16",
    "e4m3fn": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "e8m0": "float8_e8m0fnu",
    "e2m1": "float4_e2m1fn",
}
_FROM_EN_DTYPES = {"hif8": "hifloat8", "e1m2": "float4_e1m2"}


def library_dtype(name):
    if name in _FROM_ML_DTYPES:
        return np.dtype(getattr(ml_dtypes, _FROM_ML_DTYPES[name]))
    if name in _FROM_EN_DTYPES:
        return np.dtype(getattr(module("en_dtypes"), _FROM_EN_DTYPES[name]))
    return np.dtype(bool if name == "bool" else f"{name[0]}{int(name[1:]) // 8}")


def width(name):
    return {"bool": 1, "i4": 4, "e2m1": 4, "e1m2": 4}.get(name, 8 * library_dtype(name).itemsize)


def from_bits(bits, name):
    dtype = library_dtype(name)
    return np.array(bits, f"u{dtype.itemsize}").view(dtype)


def numbers(array, name):
    """The values of an array that holds `name`'s encodings under any dtype."""
    typed = np.asarray(array).view(library_dtype(name))
    if name in ("i64", "u64"):
        return typed.astype(object)
    with np.errstate(invalid="ignore"):
        return (typed.astype(np.float32) if typed.itemsize < 4 else typed).astype(np.float64)


@cache
def _grid(name):
    """A narrow float's magnitudes in order, and after them the one that stands for overflow."""
    values = numbers(from_bits(np.arange(1 << width(name)), name), name)
    grid = np.unique(np.abs(values[np.isfinite(values)]))
    return np.append(grid, 49152.0 if name == "hif8" else 2 * grid[-1] - grid[-2])


@cache
def inputs(name):
    """Every encoding of a narrow type. Of a wide one: around ties and limits, and samples."""
    bits = width(name)
    if bits <= 16:
        return from_bits(np.arange(1 << bits), name)
    rng = np.random.default_rng(bits)
    samples = from_bits(rng.integers(0, 1 << bits, 200, dtype=f"u{bits // 8}"), name)
    if name in INTEGERS:
        kept = (0, 2, 3, 4, 8, 11, 24, 53)
        ties = [
            (1 << top) + (odd << top >> (k + 1)) * (1 if odd > 0 else 2)
            for top in (*range(0, bits, 5), 15, 16, 24, 31, 53, 54, 63)
            for k in kept
            for odd in ((2, 6, -1) if k else (0,))
        ]
        near = {sign * tie + step for tie in ties for sign in (1, -1) for step in (-1, 0, 1)}
        return np.append(from_bits([each % (1 << bits) for each in sorted(near)], name), samples)
    edges = [2.0 ** np.arange(-160, 130, 7), 2.0 ** np.arange(65), np.arange(0, 10, 0.5)]
    edges.append(2.0 ** np.array([7, 8, 15, 16, 22, 23, 31, 32, 51, 52]) + [[0.5], [-0.5], [1]])
    edges.append([np.inf, np.nan, 2.0**128 - 2.0**103, 1 + 2.0**-24, 1 + 3 * 2.0**-24, 2.0**-150])
    for grid in map(_grid, ("f16", "bf16", "hif8", "e4m3fn", "e5m2", "e2m1", "e1m2")):
        both = np.sort(np.append(grid, (grid[1:] + grid[:-1]) / 2))
        edges += [both] if len(both) < 300 else [both[:8], both[::331], both[-8:]]
    with np.errstate(over="ignore"):
        points = np.concatenate([np.ravel(each) for each in edges]).astype(library_dtype(name))
        points = np.concatenate([points, np.nextafter(points, 0), np.nextafter(points, np.inf)])
    return np.concatenate([points, -points, samples])


def _steps_up(mode, size, low, high, low_is_odd, negative):
    if size.dtype == object:
        low, high = (np.array([Fraction(each) for each in side], object) for side in (low, high))
    inexact, middle = size != low, low / 2 + high / 2
    return inexact & {
        "rint": (size > middle) | ((size == middle) & low_is_odd),
        "round": size >= middle,
        "trunc": False,
        "floor": negative,
        "ceil": ~negative,
        "odd": ~low_is_odd,
    }[mode]  # fmt: skip


def _neighbours(size, name):
    """The magnitudes below and above, whether the lower one's code is odd, and the largest."""
    if name not in ("f32", "f64"):
        grid = _grid(name)
        index = np.searchsorted(grid.astype(size.dtype), size, "right") - 1
        index = np.clip(index, 0, len(grid) - 2)
        return grid[index], grid[index + 1], index % 2 == 1, grid[-2]
    dtype = library_dtype(name)
    low = size.astype(np.float64).astype(dtype)
    low = np.where(low.astype(size.dtype) > size, np.nextafter(low, dtype.type(0)), low)
    high = np.nextafter(low, dtype.type(np.inf)).astype(np.float64)
    high = np.where(np.isinf(high) & (name == "f32"), 2.0**128, high)
    is_odd = low.view(f"u{dtype.itemsize}") % 2 == 1
    return low.astype(np.float64), high, is_odd, float(np.finfo(dtype).max)


@np.errstate(all="ignore")
def to_float(values, name, mode, saturate):
    rough = values.astype(np.float64)
    is_nan, negative = np.isnan(rough), np.signbit(rough)
    size = np.where(np.isfinite(rough), np.abs(values), 0)
    low, high, low_is_odd, largest = _neighbours(size, name)
    rounded = np.where(_steps_up(mode, size, low, high, low_is_odd, negative), high, low)
    # Beyond the largest value, odd stops there even if its code is even.
    rounded = np.minimum(rounded, largest) if mode == "odd" else rounded
    overflows = (rounded > largest) | np.isinf(rough)
    if name == "e8m0":
        return np.where(is_nan, np.nan, np.where(overflows, largest, rounded))
    saturate = saturate or name in ("e2m1", "e1m2")
    beyond = largest if saturate else np.nan if name == "e4m3fn" else np.inf
    result = np.copysign(np.where(overflows, beyond, rounded), rough)
    result = result + 0.0 if name == "hif8" else result
    return np.where(is_nan, 0.0 if saturate else np.nan, result)


def integer_range(name):
    least = -(1 << (width(name) - 1)) if name[0] == "i" else 0
    return least, least + (1 << width(name)) - 1


@np.errstate(all="ignore")
def to_integer_bits(values, name, mode, saturate):
    (least, greatest), modulus = integer_range(name), 1 << width(name)
    if values.dtype == object:
        kept = np.minimum(np.maximum(values, least), greatest) if saturate else values
        return (kept % modulus).astype(np.uint64)
    size, negative = np.where(np.isfinite(values), np.abs(values), 0), values < 0
    low = np.floor(size)
    size = low + _steps_up(mode, size, low, low + 1, low % 2 == 1, negative)
    bits = np.fmod(size, 2.0**64).astype(np.uint64)
    bits = np.where(negative, -bits, bits)
    clamps = np.isinf(values) | (saturate & np.where(negative, size > -least, size >= greatest + 1))
    limit = np.where(negative, np.uint64(least % modulus), np.uint64(greatest))
    return np.where(clamps, limit, bits) & np.uint64(modulus - 1)


def assert_same_numbers(actual, expected, sources, what):
    """Equal, with the same sign of zero, or both NaN."""
    wrong = (actual != expected) | (np.signbit(actual) != np.signbit(expected))
    wrong &= ~(np.isnan(actual) & np.isnan(expected))
    assert not wrong.any(), f"{what}: {sources[wrong]} gave {actual[wrong]}, not {expected[wrong]}"


def bits_of(array):
    return np.asarray(array).view(f"u{array.itemsize}")
