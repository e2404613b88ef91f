"""Circular functions and their inverses, from series summed in f64 lanes."""

import math

import numpy as np

from ..element import Values
from .intermediates import approximates, polynomial

_TURNS_PER_RADIAN = 0x28BE60DB9391054A7F09D5F47D4D377036D8A5664F10E4107F
"""1 / 2 pi, times 2^200."""
_PIECES = [((_TURNS_PER_RADIAN >> 200 - end) % 2**29) / 2**end for end in range(29, 146, 29)]
"""Its leading bits in 29-bit pieces, whose products with an f32 are exact in f64."""
_REST = _TURNS_PER_RADIAN % 2 ** (200 - 145) / 2**200
_SINE = [(-1) ** (n // 2) * math.tau**n / math.factorial(n) for n in range(1, 17, 2)]
_ATAN = [(-1) ** (n // 2) / n for n in range(1, 23, 2)]


def _turns(x: Values) -> list[Values]:
    """Return terms that add up to the angle in turns, less whole turns, however large `x` is."""
    products = (x * piece for piece in _PIECES)
    return [turns - np.rint(turns) for turns in products] + [x * _REST]


def _sine(turns: list[Values], phase: float) -> Values:
    """Return the sine of the sum of `turns` and `phase`."""
    half_turns = np.rint(2.0 * sum(turns[:-1], phase))
    # Largest term first, so that cancellation is exact.
    r = sum(turns, phase - 0.5 * half_turns)
    even = np.rint(0.5 * half_turns) == 0.5 * half_turns
    return np.where(even, r, -r) * polynomial(r * r, _SINE)


@approximates("numpy.sin", wide=True)
def sin(x: Values) -> Values:
    return np.where(x == 0, x, _sine(_turns(x), 0.0))


@approximates("numpy.cos", wide=True)
def cos(x: Values) -> Values:
    return _sine(_turns(x), 0.25)


@approximates("numpy.tan", wide=True)
def tan(x: Values) -> Values:
    turns = _turns(x)
    return np.where(x == 0, x, _sine(turns, 0.0) / _sine(turns, 0.25))


def _angle(y: Values, x: Values) -> Values:
    """Return `atan2(y, x)`, for f64 operands."""
    a, b = np.abs(y), np.abs(x)
    steep = a > b
    slope = np.where(steep, b, a) / np.where(steep, a, b)
    slope = np.where(a == b, np.where(a == 0, 0.0, 1.0), slope)  # 0 / 0 and inf / inf
    far = slope > math.sqrt(2) - 1
    t = np.where(far, (slope - 1.0) / (slope + 1.0), slope)
    angle = t * polynomial(t * t, _ATAN) + np.where(far, math.pi / 4, 0.0)
    angle = np.where(steep, math.pi / 2 - angle, angle)
    return np.copysign(np.where(x.view(np.int64) < 0, math.pi - angle, angle), y)


@approximates("numpy.arctan2", wide=True)
def atan2(y: Values, x: Values) -> Values:
    return _angle(y, x)


@approximates("numpy.arctan", wide=True)
def atan(x: Values) -> Values:
    return _angle(x, np.ones_like(x))


@approximates("numpy.arcsin", wide=True)
def asin(x: Values) -> Values:
    return _angle(x, np.sqrt(1.0 - x * x))


@approximates("numpy.arccos", wide=True)
def acos(x: Values) -> Values:
    return _angle(np.sqrt(1.0 - x * x), x)


@approximates("numpy.hypot", wide=True)
def hypot(x: Values, y: Values) -> Values:
    infinite = (np.abs(x) == np.inf) | (np.abs(y) == np.inf)
    return np.where(infinite, np.inf, np.sqrt(x * x + y * y))
