"""What an element function is.

An element function takes arrays, or the tracer values that stand for them, and is written in the
subset of numpy that `docs/architecture.md` lists. Both engines run the same one.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

Values: TypeAlias = Any
"""A numpy array, or a tracer value that records what is done to it."""


_Function = TypeVar("_Function", bound=Callable[..., Values])


def on_encodings(function: _Function) -> _Function:
    """Mark a function that takes and returns `DType.storage` values, and so rounds for itself."""
    function.__dict__["on_encodings"] = True
    return function


def choosing(*positions: int) -> Callable[[_Function], _Function]:
    """Mark a function that returns zero or one of the operands at `positions`, like a select.

    An undefined element does no harm where it is not chosen.
    """

    def mark(function: _Function) -> _Function:
        function.__dict__["choices"] = positions
        return function

    return mark


def recognised(function: _Function) -> _Function:
    """Let a tracer see a call of `function` as a whole, so that it may emit one op in its place."""

    @wraps(function)
    def dispatch(*values: Values) -> Values:
        for value in values:
            if hasattr(value, "trace_call"):
                return value.trace_call(function, values)
        return function(*values)

    return cast(_Function, dispatch)


def tabulated(domain: range) -> Callable[[_Function], _Function]:
    """Mark a function from i16 to i16 that an engine may look up in a table instead.

    The length of `domain` is 64 or 128, and outside it the result is unspecified. The marked
    function has a method `table`, whose index is the argument's low bits.
    """

    def mark(function: _Function) -> _Function:
        @cache
        def table() -> np.ndarray:
            return np.roll(function(np.array(domain, np.int16)), domain.start)

        @recognised
        @wraps(function)
        def look_up(x: Values) -> Values:
            return table().take(x & (len(domain) - 1)) if isinstance(x, np.ndarray) else function(x)

        look_up.__dict__["table"] = table
        return cast(_Function, look_up)

    return mark
