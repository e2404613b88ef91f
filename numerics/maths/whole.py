"""Rounding to whole numbers or to decimals, and taking a float apart."""

import numpy as np

from ..element import Values
from .intermediates import is_float


def floor(x: Values) -> Values:
    return np.floor(x) if is_float(x) else x


def ceil(x: Values) -> Values:
    return np.ceil(x) if is_float(x) else x


def trunc(x: Values) -> Values:
    return np.trunc(x) if is_float(x) else x


def rint(x: Values) -> Values:
    """Round to the nearest whole number, with ties to even."""
    return np.rint(x) if is_float(x) else x


def _without_negative_zero(x: Values) -> Values:
    """Turn -0 into +0, as the cast from f32 to f32 does, with which PyPTO rounds."""
    return x + 0.0 if is_float(x) else x


def tile_floor(x: Values) -> Values:
    return floor(_without_negative_zero(x))


def tile_ceil(x: Values) -> Values:
    return ceil(_without_negative_zero(x))


def tile_trunc(x: Values) -> Values:
    return trunc(_without_negative_zero(x))


def round_decimals(x: Values, *, decimals: int) -> Values:
    """Scale by a power of ten, `rint`, and scale back, as numpy and PyTorch do."""
    x = _without_negative_zero(x)
    if decimals == 0 or (decimals > 0 and not is_float(x)):
        return rint(x)
    scale = float(f"1e{abs(decimals)}")
    x = x if is_float(x) else x.astype(np.float64)
    return np.rint(x * scale) / scale if decimals > 0 else np.rint(x / scale) * scale


def _frexp(x: Values) -> tuple[Values, Values]:
    if x.dtype == np.float64:
        return np.frexp(x)
    # No f32 is subnormal in f64.
    bits = x.astype(np.float64).view(np.int64)
    mantissa = ((bits & ~(0x7FF << 52)) | (1022 << 52)).view(np.float64).astype(np.float32)
    exponent = ((bits >> 52) & 0x7FF).astype(np.int32) - 1022
    ordinary = (x != 0) & (np.abs(x) < np.inf)
    return np.where(ordinary, mantissa, x), np.where(ordinary, exponent, 0)


def frexp_mantissa(x: Values) -> Values:
    return _frexp(x)[0]


def frexp_exponent(x: Values) -> Values:
    return _frexp(x)[1]
