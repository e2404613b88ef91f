"""Small steps that the families share."""

from collections.abc import Callable, Sequence
from functools import wraps
from importlib import import_module

import numpy as np

from ..dtypes import F16, DType
from ..element import Values, recognised
from ..rounding import decode, encode


def is_float(*values: Values) -> bool:
    return any(value.dtype.kind == "f" for value in values)


def as_float(x: Values) -> Values:
    """Integers are taken as f32 by the functions that are defined on floats."""
    return x if is_float(x) else x.astype(np.float32)


def rounded(x: Values, dtype: DType) -> Values:
    """`x` as it would be after a store to `dtype`."""
    return decode(encode(x, dtype), dtype)


def step(x: Values, dtype: DType) -> Values:
    """An intermediate of a kernel for `dtype`. Of the narrow floats, only f16 has arithmetic."""
    return rounded(x, F16) if dtype is F16 else x


def constant(number: float, dtype: DType) -> Values:
    return rounded(np.array([number], np.float64), dtype)[0]


def at_most(x: Values, bound: float) -> Values:
    """One `min` instruction. A NaN passes."""
    return np.where(x > bound, bound, x)


def clamp(x: Values, low: float, high: float) -> Values:
    return at_most(np.where(x < low, low, x), high)


def polynomial(x: Values, coefficients: Sequence[float | Values]) -> Values:
    """Horner's rule, for coefficients given lowest power first."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def approximates(
    reference: str, *, wide: bool = False
) -> Callable[[Callable[..., Values]], Callable[..., Values]]:
    """Mark our f32 form of the library function `reference`, which serves f64 operands itself.

    A `wide` function works in f64 lanes, and its result is rounded to f32 once.
    """
    library, _, name = reference.rpartition(".")

    def decorate(function: Callable[..., Values]) -> Callable[..., Values]:
        @wraps(function)
        def by_width(*values: Values) -> Values:
            if any(value.dtype == np.float64 for value in values):
                return getattr(import_module(library), name)(*values)
            if wide:
                return function(*(value.astype(np.float64) for value in values)).astype(np.float32)
            return function(*values)

        on_floats = recognised(by_width)
        return wraps(function)(lambda *values: on_floats(*map(as_float, values)))

    return decorate
