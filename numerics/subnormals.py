"""The instructions of Ascend 950 that have no subnormals: Exp, Ln, Sqrt and Div."""

from collections.abc import Callable
from functools import cache

import numpy as np

from .dtypes import BF16, F16, F32, DType
from .element import Values
from .maths.intermediates import step

_LEAST_NORMAL = {F16: 2.0**-14, BF16: 2.0**-126, F32: 2.0**-126}


def _flushed(x: Values, dtype: DType) -> Values:
    if dtype not in _LEAST_NORMAL:
        return x
    return np.where(np.abs(x) < _LEAST_NORMAL[dtype], x * 0.0, x)


@cache
def flushing(function: Callable[..., Values]) -> Callable[..., Values]:
    """An element function that takes a subnormal operand or result as the zero of its sign.

    The new function's options `sources` and `result` are the dtypes that decide what is subnormal.
    """

    def flushes(
        *values: Values, sources: tuple[DType, ...], result: DType, **options: object
    ) -> Values:
        exact = function(*map(_flushed, values, sources), **options)
        return _flushed(step(exact, result), result)

    flushes.__name__ = f"{function.__name__}_flushing"
    return flushes
