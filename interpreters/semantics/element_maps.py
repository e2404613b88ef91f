"""Applying the element function of an elementwise op."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.families import Elementwise
from ...dialects.ascend.types import dtype_in
from ...numerics import maths
from ...numerics.dtypes import DType
from ...numerics.maths.from_numpy import with_our_maths
from ..backend import Backend, Tensor


def element_function(op_type: type[Elementwise]) -> Callable[..., Any]:
    """Return the numpy function that the `MATHS` of an op names or holds."""
    function = op_type.MATHS
    return getattr(maths, function) if isinstance(function, str) else with_our_maths(function)


def map_elements(op: Elementwise, b: Backend, *operands: Tensor) -> Tensor:
    """Apply `op`'s function, with each keyword-only parameter filled in by its name.

    `dtype` is the result's, `arch` the architecture, and any other name is that of a clause or a
    property of the op.
    """
    function, dtype = element_function(type(op)), dtype_in(op.results[0])
    context: dict[str, Callable[[], Any]] = {
        "dtype": lambda: dtype,
        "arch": lambda: architecture_of(op),
    }
    options = {
        name: context[name]() if name in context else getattr(op, name)
        for name in keywords(function)
    }
    return map_flushing(b, op.flushes(), function, operands, dtype, **options)


def map_flushing(
    b: Backend,
    flushes: bool,
    function: Callable[..., Any],
    operands: Sequence[Tensor],
    to: DType,
    /,
    **options: Any,
) -> Tensor:
    """Return `b.map(...)`, with subnormal operands and results taken as zero if `flushes`."""
    if not (flushes and to.is_float):
        return b.map(function, operands, to, **options)
    if function is not maths.exp:  # The exponential of a subnormal is 1 either way.
        operands = [b.flush(operand) for operand in operands]
    return b.flush(b.map(function, operands, to, **options))


@cache
def keywords(function: Callable[..., Any]) -> tuple[str, ...]:
    """Return the names of the keyword-only parameters of `function`."""
    parameters = inspect.signature(function).parameters.values()
    return tuple(
        parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY
    )
