"""Small steps that the families share."""

from collections.abc import Callable, Sequence
from functools import wraps
from importlib import import_module

import numpy as np

from ..dtypes import F16, DType
from ..element import Values, recognised
from ..rounding import decode, encode


def is_float(*values: Values) -> bool:
    """Return whether any of `values` is a float."""
    return any(value.dtype.kind == "f" for value in values)


def as_float(x: Values) -> Values:
    """Return `x` if it is a float, and else `x` converted to f32."""
    return x if is_float(x) else x.astype(np.float32)


def rounded(x: Values, dtype: DType) -> Values:
    """Return `x` as it would be after a store to `dtype`."""
    return decode(encode(x, dtype), dtype)


def step(x: Values, dtype: DType) -> Values:
    """Return an intermediate result as a kernel for `dtype` holds it.

    Only f16 is rounded: the other narrow floats have no arithmetic, so they are computed in f32.
    """
    return rounded(x, F16) if dtype is F16 else x


def constant(number: float, dtype: DType) -> Values:
    """Return `number` rounded to `dtype`, as a scalar of the type that `dtype` is computed in."""
    return rounded(np.array([number], np.float64), dtype)[0]


def at_most(x: Values, bound: float) -> Values:
    """Return the lesser of `x` and `bound`, in a form that is one instruction. A NaN passes."""
    return np.where(x > bound, bound, x)


def clamp(x: Values, low: float, high: float) -> Values:
    return at_most(np.where(x < low, low, x), high)


def polynomial(x: Values, coefficients: Sequence[float | Values]) -> Values:
    """Evaluate a polynomial by Horner's rule. The coefficients start with the lowest power."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def approximates(
    reference: str, *, wide: bool = False
) -> Callable[[Callable[..., Values]], Callable[..., Values]]:
    """Mark our f32 form of the library function `reference`, to which f64 operands still go.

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
