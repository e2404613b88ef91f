"""Quotients and remainders.

Integer forms are total: a zero divisor gives the quotient 0 and leaves the dividend as the
remainder, so that `x == q * y + r` always holds, and the least integer over -1 wraps to itself.
"""

from typing import cast

import numpy as np

from ..architectures import Architecture
from ..dtypes import F32, I32, DType
from ..element import Values
from .arithmetic import fma
from .intermediates import is_float, rounded, step

_BY_ZERO = np.int32(0x7FFF7F7F)
"""What PyPTO's i32 `x // 0` gives on the 950. A negative `x` gives its complement."""


def divide(x: Values, y: Values, *, dtype: DType = F32) -> Values:
    """Return `x / y`. Integers are converted to f32 first, unless `dtype` is an integer too."""
    if is_float(x, y):
        return x / y
    if dtype.is_integer:
        return trunc_divide(x, y, dtype=dtype)
    return x.astype(np.float32) / y.astype(np.float32)


def reciprocal(x: Values) -> Values:
    return 1.0 / x if is_float(x) else np.where(np.abs(x) == 1, x, np.zeros_like(x))


def _floored_quotient(x: Values, y: Values) -> Values:
    traps = (y == 0) | (y == -1) if y.dtype.kind == "i" else y == 0
    return np.where(traps, x * y, x // np.where(traps, np.ones_like(y), y))


def floor_divide(x: Values, y: Values) -> Values:
    """Return Python's `x // y`.

    For floats it is the floor of the rounded quotient, less 1 if rounding carried that too far.
    """
    if not is_float(x, y):
        return _floored_quotient(x, y)
    quotient = np.floor(x / y)
    excess = np.where(quotient == 0, -x, fma(quotient, y, -x))
    return np.where(np.where(y < 0, -excess, excess) > 0, quotient - 1.0, quotient)


def floor_divide_by_arch(x: Values, y: Values, *, dtype: DType, arch: Architecture) -> Values:
    """Return `x // y` as autofuse computes it: on the first generation, `floor(x / y)`."""
    if arch.generation == 1 and is_float(x, y):
        return np.floor(step(x / y, dtype))
    return floor_divide(x, y)


def trunc_divide(x: Values, y: Values, *, dtype: DType) -> Values:
    """Return the rounded quotient, cut towards zero. A zero divisor gives 0."""
    if is_float(x, y):
        return np.where(y == 0, 0.0, np.trunc(step(x / y, dtype)))
    quotient = _floored_quotient(x, y)
    below = (quotient * y != x) & ((x < 0) != (y < 0)) & (y != 0)
    return quotient + below.astype(quotient.dtype)


def _float_fmod(x: Values, y: Values) -> Values:
    """Return C's `fmod` by long division, 28 bits at a time, so that each step is exact in f64.

    The first step may take more: no f32 is more than 53 bits above 2**224 times the least one.
    """
    if x.dtype != np.float32 or y.dtype != np.float32:
        return np.fmod(x, y)
    rest, divisor = np.abs(x).astype(np.float64), np.abs(y).astype(np.float64)
    for shift in range(224, -1, -28):
        scaled = divisor * 2.0**shift
        rest = rest - np.floor(rest / scaled) * scaled
    return np.where(np.abs(x) < np.abs(y), x, np.copysign(rest.astype(np.float32), x))


def fmod(x: Values, y: Values, *, dtype: DType) -> Values:
    """Return c's remainder: exact, with the sign of the dividend."""
    return _float_fmod(x, y) if is_float(x, y) else x - trunc_divide(x, y, dtype=dtype) * y


def remainder(x: Values, y: Values) -> Values:
    """Return python's remainder, with the sign of the divisor."""
    if not is_float(x, y):
        return x - _floored_quotient(x, y) * y
    rest = _float_fmod(x, y)
    return np.where(
        rest == 0, np.copysign(rest, y), np.where((rest < 0) != (y < 0), rest + y, rest)
    )


def remainder_by_arch(x: Values, y: Values, *, dtype: DType, arch: Architecture) -> Values:
    """Return `x - floor(x / y) * y` as autofuse's kernels compute it.

    The first generation rounds each step, and takes integers through f32. The 950 ends with one
    multiply-add, and is exact on integers.
    """
    if is_float(x, y):
        quotient = np.floor(step(x / y, dtype))
        return x - step(quotient * y, dtype) if arch.generation == 1 else fma(-quotient, y, x)
    if arch.generation > 1:
        return remainder(x, y)
    a, b = x.astype(np.float32), y.astype(np.float32)
    return np.where(y == 0, x, rounded(a - np.floor(a / b) * b, dtype))


def tile_fmod(x: Values, y: Values, *, dtype: DType, precise: bool) -> Values:
    """Return `x - trunc(x / y) * y` with each step rounded as in PyPTO, or `fmod` if `precise`."""
    if precise or not is_float(x, y):
        return fmod(x, y, dtype=dtype)
    return x - np.trunc(x / y) * y


def tile_remainder(x: Values, y: Values, *, arch: Architecture, precise: bool) -> Values:
    """Return `x - floor(x / y) * y` with each step rounded, plus `y` if the sign is then wrong.

    The first generation takes 32-bit integers through f32. With `precise`, the result is exact.
    """
    if precise:
        rest = remainder(x, y)
        return np.where(rest == 0, np.copysign(rest, x), rest) if is_float(x, y) else rest
    if is_float(x, y):
        rest = x - np.floor(x / y) * y
        return np.where(rest * y < 0, rest + y, rest)
    if arch.generation > 1 or not x.dtype == y.dtype == np.int32:
        return remainder(x, y)
    a, b = x.astype(np.float32), y.astype(np.float32)
    rest = rounded(a, I32) - rounded(np.floor(a / b), I32) * rounded(b, I32)
    return np.where(rest.astype(np.float32) * b < 0, rest + rounded(b, I32), rest)


def tile_floor_divide(x: Values, y: Values, *, dtype: DType, arch: Architecture) -> Values:
    """Return the floor of the rounded quotient.

    PyPTO's kernels have results of their own for `x // 0`.
    """
    if is_float(x, y):
        return np.floor(x / y)
    if arch.generation == 1 and dtype.bits == 8:
        return np.floor(x.astype(np.float32) / y.astype(np.float32))
    quotient = _floored_quotient(x, y)
    if arch.generation == 1 or quotient.dtype != np.int32:
        return quotient
    return np.where(y == 0, np.where(x < 0, ~_BY_ZERO, _BY_ZERO), quotient)


def _odd_part(x: Values) -> Values:
    """Return `x` without its trailing zero bits.

    Their number is the exponent of the lowest set bit, once that is converted to a float.
    """
    exponent = ((x & -x).astype(np.float32).view(np.uint32) >> 23) - 127
    return x >> (exponent.astype(x.dtype) & (8 * x.dtype.itemsize - 1))


def gcd(x: Values, y: Values) -> Values:
    """Return the greatest common divisor, by Stein's algorithm with a fixed number of steps.

    Each step at least halves the sum of two odd numbers, so one step for each bit is enough.
    """
    if isinstance(x, np.ndarray) and isinstance(y, np.ndarray):  # numpy's loop can stop early.
        return np.gcd(x, y)
    common = np.promote_types(x.dtype, y.dtype)
    a, b = (cast(Values, np.abs(n.astype(common))).view(f"u{common.itemsize}") for n in (x, y))
    twos, a, b = (a | b) & -(a | b), _odd_part(a), _odd_part(b)
    for _ in range(8 * common.itemsize):
        least = np.minimum(a, b)
        a, b = _odd_part(np.maximum(a, b) - least), least
    return ((a | b) * twos).view(common)
