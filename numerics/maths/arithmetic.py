"""Sums, products, roots, signs and extremes. Integers wrap."""

import numpy as np

from ..dtypes import DType, as_dtype
from ..element import Values, recognised
from .intermediates import as_float, constant, is_float


def add(x: Values, y: Values) -> Values:
    return x + y


def subtract(x: Values, y: Values) -> Values:
    return x - y


def multiply(x: Values, y: Values) -> Values:
    return x * y


def square(x: Values) -> Values:
    return x * x


def negative(x: Values) -> Values:
    return -x


def absolute(x: Values) -> Values:
    return np.abs(x)


def sign(x: Values) -> Values:
    """Return -1, 0 or 1. Both zeros give +0, and so does NaN."""
    return (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)


def copysign(x: Values, y: Values) -> Values:
    """Return `x` with the sign of `y`. A NaN `y` counts as positive, as in `signbit`."""
    if is_float(x, y):
        return np.copysign(x, np.where(np.isnan(y), 0.0, y))
    return np.where(y < 0, -np.abs(x), np.abs(x))


def sqrt(x: Values) -> Values:
    return np.sqrt(as_float(x))


def rsqrt(x: Values) -> Values:
    return 1.0 / sqrt(x)


def add_scaled(x: Values, y: Values, scale: Values) -> Values:
    """Return `x + y * scale`. The product rounds to the type that it is computed in."""
    return x + y * scale


def axpy(x: Values, y: Values, *, alpha: float) -> Values:
    """Return `x + alpha * y`, with `alpha` rounded to the type of `y` first."""
    return add_scaled(x, y, constant(alpha, as_dtype(y.dtype)))


def fma(x: Values, y: Values, z: Values) -> Values:
    """Return `x * y + z` with one rounding in f32, and with two in f64."""
    if x.dtype != np.float32:
        return x * y + z
    product, addend = x.astype(np.float64) * y.astype(np.float64), z.astype(np.float64)
    total = product + addend
    # Round the f64 sum to odd, so that rounding it again does no harm. `lost` is Knuth's TwoSum.
    part = total - product
    lost = (product - (total - part)) + (addend - part)
    towards_zero = total.view(np.int64) - (lost * total < 0).astype(np.int64)
    return np.where(np.abs(lost) > 0, (towards_zero | 1).view(np.float64), total).astype(np.float32)


def _merge_ties(x: Values, y: Values, *, prefer_negative: bool) -> Values:
    """Return whichever of two equal floats has the preferred sign. Only zeros can differ."""
    a, b = x.view(f"u{x.dtype.itemsize}"), y.view(f"u{y.dtype.itemsize}")
    merged = (np.bitwise_or if prefer_negative else np.bitwise_and)(a, b)
    return merged.view(x.dtype)


@recognised
def ieee_maximum(x: Values, y: Values) -> Values:
    """Return IEEE 754's `maximum` of floats of one type: NaN propagates, and +0 > -0."""
    larger = np.where((x > y) | np.isnan(x), x, y)
    return np.where(x == y, _merge_ties(x, y, prefer_negative=False), larger)


@recognised
def ieee_minimum(x: Values, y: Values) -> Values:
    """Return IEEE 754's `minimum` of floats of one type: NaN propagates, and -0 < +0."""
    smaller = np.where((x < y) | np.isnan(x), x, y)
    return np.where(x == y, _merge_ties(x, y, prefer_negative=True), smaller)


def _promoted(x: Values, y: Values) -> tuple[Values, Values]:
    common = np.promote_types(x.dtype, y.dtype)
    return (x, y) if x.dtype == y.dtype else (x.astype(common), y.astype(common))


def maximum(x: Values, y: Values) -> Values:
    """Return the greater operand. NaN propagates, and +0 is greater than -0."""
    return ieee_maximum(*_promoted(x, y)) if is_float(x, y) else np.maximum(x, y)


def minimum(x: Values, y: Values) -> Values:
    """Return the lesser operand. NaN propagates, and -0 is less than +0."""
    return ieee_minimum(*_promoted(x, y)) if is_float(x, y) else np.minimum(x, y)


def clip(x: Values, low: Values, high: Values) -> Values:
    """Return `x` limited to the range from `low` to `high`. `low` wins where they cross."""
    return maximum(minimum(x, high), low)


def relu(x: Values) -> Values:
    """Return `max(x, 0)`. NaN propagates, and -0 gives +0."""
    return np.where(x <= 0, np.zeros_like(x), x)


def prelu(x: Values, slope: Values) -> Values:
    """Return `x * slope` where the sign bit of `x` is set, as for -0, and else `x`."""
    return np.where(np.signbit(x) if is_float(x) else x < 0, x * slope, x)


def leaky_relu(x: Values, *, negative_slope: float, dtype: DType) -> Values:
    """Return `prelu` with a constant slope, which the instruction rounds to `dtype`."""
    return prelu(x, constant(negative_slope, dtype))
