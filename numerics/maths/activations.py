"""exp, log, tanh, sigmoid, gelu and erf: the functions that models spend their time in.

They stay in f32 lanes and take 20 to 30 instructions each. `benchmarks/fit_maths.py` fits the
coefficients, and `benchmarks/ulp_maths.py` measures the errors.
"""

import math

import numpy as np

from ..architectures import Architecture
from ..dtypes import F16, DType
from ..element import Values, recognised
from .intermediates import approximates, as_float, at_most, clamp, polynomial, step

_EXP = (0.49999994, 0.16666523, 0.041668292, 0.008368532, 0.0013818296)
_COTH = (1.0, 0.3333325, -0.022133702)
_LOG = (0.66666776, 0.39977583, 0.29870796)
_ERF_ODD = (0.24784091, 0.054502346, 0.0072287163, 0.00063400186, 4.2804993e-05, 5.012735e-06)
_ERF_EVEN = (0.8862269, -0.049135733)

_LN2 = math.log(2)
_LN2_HEAD = 355 / 512
"""The leading bits of ln 2, so few that their product with any exponent is exact."""
_SQRT_HALF_BITS = 0x3F3504F3


def _nearest_whole(x: Values, bias: int) -> tuple[Values, Values]:
    """Return `k = rint(x)`, and an integer whose low bits hold `k + bias`, from one addition."""
    shifter = 1.5 * 2**23 + bias
    shifted = x + shifter
    return shifted - shifter, shifted.view(np.uint32)


def _reduce(x: Values, bias: int = 0) -> tuple[Values, Values, Values]:
    """Return `r`, `k` and `k + bias` (in an integer's low bits), where `x = k ln 2 + r`."""
    k, biased = _nearest_whole(x * (1 / _LN2), bias)
    return (x - k * _LN2_HEAD) - k * (_LN2 - _LN2_HEAD), k, biased


def _power_of_two(biased: Values) -> Values:
    return (biased << 23).view(np.float32)


@recognised
def times_power_of_two(x: Values, k: Values) -> Values:
    """Return `x * 2**k`, for `x` near 1 and a whole `k`.

    The power is applied in two halves, so that the result can overflow or be subnormal.
    """
    _, biased = _nearest_whole(k, 2 * 127)
    half = biased >> 1
    return x * _power_of_two(half) * _power_of_two(biased - half)


@approximates("numpy.exp")
def exp(x: Values) -> Values:
    r, k, _ = _reduce(clamp(x, -104.0, 89.0))
    return times_power_of_two(r * r * polynomial(r, _EXP) + r + 1.0, k)


@approximates("numpy.log")
def log(x: Values) -> Values:
    subnormal = x < 2.0**-126
    bits = np.where(subnormal, x * 2.0**23, x).view(np.int32) - _SQRT_HALF_BITS
    exponent = (bits >> 23).astype(np.float32)
    exponent = np.where(subnormal, exponent - 23.0, exponent)
    f = ((bits & 0x7FFFFF) + _SQRT_HALF_BITS).view(np.float32) - 1.0
    # log(1 + f) = 2 atanh(s), and 2 s = f - s f.
    s = f / (f + 2.0)
    z = s * s
    result = exponent * _LN2 + (f - s * (f - z * polynomial(z, _LOG)))
    result = np.where(x < np.inf, result, x)
    return np.where(x > 0, result, np.where(x == 0, np.float32(-np.inf), np.float32(np.nan)))


@approximates("numpy.tanh")
def tanh(x: Values) -> Values:
    # With |x| = k ln 2 / 2 + h and c = h coth h, exp(2 |x|) = 2^k (c + h) / (c - h).
    a = at_most(np.abs(x), 10.0)
    k, biased = _nearest_whole(a * (2 / _LN2), 127 - 1)
    h = a - k * (_LN2 / 2)
    c = polynomial(h * h, _COTH)
    rise = (_power_of_two(biased) - 0.5) * (c + h) + h
    return np.copysign(rise / (rise + (c - h)), x)


@approximates("scipy.special.expit")
def sigmoid(x: Values) -> Values:
    # exp(x) = 2^k (c + r) / (c - r), with c = r coth(r / 2), so one division serves for both.
    # Scaling by 2^32 leaves it to that division to round into the subnormals.
    r, _, biased = _reduce(clamp(x, -105.0, 20.0), 127 + 32)
    c = polynomial(r * r, [2 * term / 4**n for n, term in enumerate(_COTH)])
    rise = _power_of_two(biased) * (c + r)
    return rise / (rise + (c - r) * 2.0**32)


def sigmoid_by_arch(x: Values, *, dtype: DType, arch: Architecture) -> Values:
    """Return the sigmoid as autofuse's kernel computes it.

    In f16, the first generation rounds each step of `1 / (1 + exp(-x))`.
    """
    if arch.generation > 1 or dtype is not F16:
        return sigmoid(x)
    return 1.0 / step(1.0 + step(exp(-x), dtype), dtype)


def gelu(x: Values) -> Values:
    """Return GELU in its tanh approximation."""
    x, slope = as_float(x), math.sqrt(8 / math.pi)
    return x * sigmoid(x * polynomial(x * x, (slope, 0.044715 * slope)))


@approximates("scipy.special.erf")
def erf(x: Values) -> Values:
    # n / hypot(n, d) never passes 1, and damps the rounding errors of n and d as it gets there.
    x = clamp(x, -4.0, 4.0)
    z = x * x
    n = x + x * z * polynomial(z, _ERF_ODD)
    d = polynomial(z, _ERF_EVEN)
    return n / np.sqrt(n * n + d * d)


def exp_of_difference(x: Values, y: Values, *, dtype: DType) -> Values:
    """Return `exp(x - y)`, with the difference rounded as a kernel for `dtype` rounds it."""
    return exp(step(x - y, dtype))


def exp_minus_one(x: Values, *, dtype: DType) -> Values:
    """Return `exp(x) - 1` in two rounded steps, which is less exact than `expm1`."""
    return step(exp(x), dtype) - 1.0
