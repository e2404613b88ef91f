"""Comparisons, truth values and selection."""

import operator

import numpy as np

from ..architectures import Architecture
from ..dtypes import F16
from ..element import Values, choosing
from .arithmetic import maximum, minimum
from .intermediates import is_float, rounded


def equal(x: Values, y: Values) -> Values:
    return x == y


def not_equal(x: Values, y: Values) -> Values:
    return x != y


def less(x: Values, y: Values) -> Values:
    return x < y


def less_equal(x: Values, y: Values) -> Values:
    return x <= y


def greater(x: Values, y: Values) -> Values:
    return x > y


def greater_equal(x: Values, y: Values) -> Values:
    return x >= y


def compare(x: Values, y: Values, *, relation: str) -> Values:
    """Compare `x` with `y` by `relation`, which is `eq`, `ne`, `lt`, `le`, `gt` or `ge`."""
    return getattr(operator, relation)(x, y)


def isnan(x: Values) -> Values:
    return x != x


def isinf(x: Values) -> Values:
    return np.abs(x) == np.inf if is_float(x) else x != x


def isfinite(x: Values) -> Values:
    return np.abs(x) < np.inf if is_float(x) else x == x


def signbit(x: Values) -> Values:
    """Return whether `x` is negative or -0.

    A NaN counts as positive, because the sign that arithmetic gives it differs between CPUs.
    """
    return (x.view(f"i{x.dtype.itemsize}") < 0) & ~np.isnan(x) if is_float(x) else x < 0


def _truth(x: Values) -> Values:
    return x if x.dtype == np.bool_ else x != 0


def logical_not(x: Values) -> Values:
    return ~_truth(x)


def logical_and(x: Values, y: Values) -> Values:
    return _truth(x) & _truth(y)


def logical_or(x: Values, y: Values) -> Values:
    return _truth(x) | _truth(y)


def logical_xor(x: Values, y: Values) -> Values:
    return _truth(x) ^ _truth(y)


@choosing(1, 2)
def select(condition: Values, a: Values, b: Values) -> Values:
    """Return `a` where `condition` is not zero, and `b` elsewhere."""
    return np.where(_truth(condition), a, b)


def select_by_arch(condition: Values, a: Values, b: Values, *, arch: Architecture) -> Values:
    """Select as autofuse does. Its first generation takes `a` only where the condition is 1."""
    if arch.generation == 1 and condition.dtype != np.bool_:
        return np.where(condition == 1, a, b)
    return select(condition, a, b)


def masked_fill(x: Values, mask: Values, value: Values, *, arch: Architecture) -> Values:
    """Return `value` where `mask` is set, and `x` elsewhere."""
    return select_by_arch(mask, value, x, arch=arch)


# autofuse's first-generation kernels do logic as f16 arithmetic, which agrees with the truth
# tables on 0 and 1 only.


def _half(x: Values) -> Values:
    return rounded(x.astype(np.float32), F16)


def logical_not_by_arch(x: Values, *, arch: Architecture) -> Values:
    if arch.generation > 1 or not is_float(x):
        return logical_not(x)
    magnitude = np.abs(_half(x))
    return rounded(1.0 - minimum(magnitude, np.ones_like(magnitude)), F16)


def logical_and_by_arch(x: Values, y: Values, *, arch: Architecture) -> Values:
    if arch.generation > 1 or x.dtype == np.bool_:
        return logical_and(x, y)
    if x.dtype == np.uint8:
        return np.minimum(x.astype(np.uint16) * y, 255)  # The same values, in narrower lanes.
    return rounded(_half(x) * _half(y), F16)


def logical_or_by_arch(x: Values, y: Values, *, arch: Architecture) -> Values:
    if arch.generation > 1 or x.dtype == np.bool_:
        return logical_or(x, y)
    return maximum(x, y) if x.dtype == np.uint8 else maximum(_half(x), _half(y))
