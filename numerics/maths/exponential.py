"""Powers, logarithms and hyperbolic functions, from series summed in f64 lanes."""

import math

import numpy as np

from ..element import Values
from .arithmetic import square
from .division import reciprocal
from .intermediates import approximates, clamp, is_float, polynomial

_LN2 = math.log(2)
_EXPM1 = [1 / math.factorial(n) for n in range(1, 11)]
_EXP2 = [_LN2**n / math.factorial(n) for n in range(9)]
_SHIFTER = 1.5 * 2**52 + 1023
"""Adding this leaves a whole number, with the bias of an exponent, in the low bits."""
_ATANH = [2 / n for n in range(1, 17, 2)]
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_ERFC = (
    1.0215827054363351,
    -0.6871606880496767,
    0.27947207107645117,
    -0.036442086205489534,
    -0.02151022875039792,
    0.006477654763352718,
    0.003087014253296927,
    -0.000831246595032523,
    -0.0006483817440563032,
    2.6629487682947806e-05,
    0.00011551175871893486,
    2.8428045081266082e-05,
)


def _exp2_parts(x: Values) -> tuple[Values, Values]:
    """Return `scale` and `rest`, where `2^x = scale * (1 + rest)`. `x` is clamped to ±200."""
    x = clamp(x, -200.0, 200.0)
    shifted = x + _SHIFTER
    r = (x - (shifted - _SHIFTER)) * _LN2
    return (shifted.view(np.uint64) << 52).view(np.float64), r * polynomial(r, _EXPM1)


def _exp2(x: Values) -> Values:
    scale, rest = _exp2_parts(x)
    return scale * (rest + 1.0)


def _expm1(x: Values) -> Values:
    scale, rest = _exp2_parts(x * (1 / _LN2))
    return scale * rest + (scale - 1.0)


def _log2(x: Values) -> Values:
    bits = x.view(np.int64) - _SQRT_HALF_BITS
    mantissa = ((bits & ((1 << 52) - 1)) + _SQRT_HALF_BITS).view(np.float64)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    exponent = (bits >> 52).astype(np.int32).astype(np.float64)
    result = exponent + s * polynomial(s * s, [term / _LN2 for term in _ATANH])
    return np.where(x > 0, np.where(x < np.inf, result, x), np.where(x == 0, -np.inf, np.nan))


def _log1p(x: Values) -> Values:
    return np.where(np.abs(x) < 2.0**-18, x * (1.0 - 0.5 * x), _log2(x + 1.0) * _LN2)


@approximates("numpy.exp2")
def exp2(x: Values) -> Values:
    """Return `2**x`. The range reduction is exact in f32, and only the largest terms need f64."""
    x = clamp(x, -200.0, 200.0)
    r = x - (k := np.rint(x))
    small_terms = polynomial(r, _EXP2[4:]).astype(np.float64)
    near_one = polynomial(r.astype(np.float64), [*_EXP2[:4], small_terms])
    biased = (k.astype(np.float64) + _SHIFTER).view(np.uint64)
    return (near_one * (biased << 52).view(np.float64)).astype(np.float32)


@approximates("numpy.expm1", wide=True)
def expm1(x: Values) -> Values:
    return np.copysign(_expm1(x), x)


@approximates("numpy.log2", wide=True)
def log2(x: Values) -> Values:
    return _log2(x)


@approximates("numpy.log10", wide=True)
def log10(x: Values) -> Values:
    return _log2(x) * math.log10(2)


@approximates("numpy.log1p", wide=True)
def log1p(x: Values) -> Values:
    return _log1p(x)


@approximates("numpy.sinh", wide=True)
def sinh(x: Values) -> Values:
    e = _expm1(np.abs(x))
    return np.copysign(0.5 * (e + e / (e + 1.0)), x)


@approximates("numpy.cosh", wide=True)
def cosh(x: Values) -> Values:
    e = _exp2(x * (1 / _LN2))
    return 0.5 * (e + 1.0 / e)


@approximates("numpy.arcsinh", wide=True)
def asinh(x: Values) -> Values:
    a = np.abs(x)
    return np.copysign(np.where(a < 2.0**-16, a, _log2(a + np.sqrt(a * a + 1.0)) * _LN2), x)


@approximates("numpy.arccosh", wide=True)
def acosh(x: Values) -> Values:
    return _log2(x + np.sqrt(x - 1.0) * np.sqrt(x + 1.0)) * _LN2


@approximates("numpy.arctanh", wide=True)
def atanh(x: Values) -> Values:
    return np.where(np.abs(x) < 2.0**-16, x, _log2((1.0 + x) / (1.0 - x)) * (_LN2 / 2))


def _erfc(x: Values) -> Values:
    a = clamp(np.abs(x), 0.0, 11.0)
    inverse = 1.0 / (a + 2.0)
    tail = _exp2(a * a * (-1 / _LN2)) * inverse * polynomial((a - 2.0) * inverse, _ERFC)
    return np.where(x < 0, 2.0 - tail, tail)


@approximates("scipy.special.erfc", wide=True)
def erfc(x: Values) -> Values:
    return _erfc(x)


@approximates("scipy.special.ndtr", wide=True)
def ndtr(x: Values) -> Values:
    return 0.5 * _erfc(x * -math.sqrt(0.5))


@approximates("numpy.power", wide=True)
def powf(x: Values, y: Values) -> Values:
    """Return `x**y` for floats, with the special cases of C's `pow`."""
    a = np.abs(x)
    result = np.where((y == 0) | (a == 1), 1.0, _exp2(y * _log2(a)))
    fractional = np.trunc(y) != y
    odd = ~fractional & (np.trunc(y * 0.5) != y * 0.5)
    result = np.where(odd, np.copysign(result, x), result)
    return np.where(fractional & (x < 0) & (a < np.inf), np.nan, result)


def _cube(x: Values) -> Values:
    wide = x.astype(np.float64)
    return (wide * wide * wide).astype(np.float32)


def _power_one_half(x: Values) -> Values:
    return np.where(x == -np.inf, np.inf, np.abs(np.sqrt(x)))


PLAIN_POWERS = {2: square, 3: _cube, -1: reciprocal, 0.5: _power_one_half}
"""The exponents at which `power` on f32 is a cheaper function, and those functions."""


def power(x: Values, y: Values) -> Values:
    """Return `x**y`. Integers wrap, and a negative exponent gives the true power, truncated."""
    if not is_float(x, y):
        return _integer_power(x, y)
    result = powf(x, y)
    if x.dtype == result.dtype == np.float32:
        for exponent, function in PLAIN_POWERS.items():
            result = np.where(y == exponent, function(x), result)
    return result


def _integer_power(x: Values, y: Values) -> Values:
    result, factor = np.ones_like(x), x
    for bit in range(8 * y.dtype.itemsize):
        result = np.where((y >> bit) & 1 != 0, result * factor, result)
        factor = factor * factor
    return np.where((y < 0) & (np.abs(x) != 1), 0, result)
