"""The registry of op meanings, and the parts that all dialects share."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import cache, singledispatch
from typing import TYPE_CHECKING, Any

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.families import Elementwise
from ...dialects.ascend.functions import body_of
from ...dialects.ascend.places import OpError
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir.graph import CallOp
from ...numerics import maths
from ...numerics.dtypes import DType
from ...numerics.errors import AscendError
from ...numerics.subnormals import flushing

if TYPE_CHECKING:
    from .backend import Backend, Tensor


@singledispatch
def meaning(op: Operation, b: Backend, *operands: Tensor) -> Tensor | tuple[Tensor, ...]:
    """The value of `op`'s result, or a tuple of them. Register one per op or per family."""
    raise AscendError("cannot be run: what it computes is not defined here")


def has_meaning(op_type: type[Operation]) -> bool:
    return meaning.dispatch(op_type) is not meaning.dispatch(Operation)


@singledispatch
def function_meaning(function: Operation, b: Backend, arguments: Sequence[Tensor]) -> list[Tensor]:
    """What a graph or function returns. Each value is dropped after its last use."""
    block = body_of(function)
    values: dict[SSAValue, Tensor] = dict(zip(block.args, arguments, strict=True))
    last_user = {operand: op for op in block.ops for operand in op.operands}
    for op in block.ops:
        if not all(operand in values for operand in op.operands):
            raise OpError(op, "uses a value before it is defined")
        if op is block.last_op:
            return [values[operand] for operand in op.operands]
        results = b.evaluate(op, tuple(values[operand] for operand in op.operands))
        values.update(zip(op.results, results, strict=True))
        del results
        for value in (*op.operands, *op.results):
            if last_user.get(value, op) is op:
                values.pop(value, None)
    return []


@meaning.register(func.CallOp | CallOp)
def _call(op: func.CallOp | CallOp, b: Backend, *arguments: Tensor) -> tuple[Tensor, ...]:
    return tuple(b.invoke(b.callee(op), arguments))


def element_function(op_type: type[Elementwise]) -> Callable[..., Any]:
    function = op_type.MATHS
    return getattr(maths, function) if isinstance(function, str) else function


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
    """`b.map`, which takes subnormal operands and results as zero if it `flushes`."""
    if not (flushes and to.is_float):
        return b.map(function, operands, to, **options)
    sources = tuple(map(b.dtype, operands))
    return b.map(flushing(function), operands, to, sources=sources, result=to, **options)


@cache
def keywords(function: Callable[..., Any]) -> tuple[str, ...]:
    parameters = inspect.signature(function).parameters.values()
    return tuple(each.name for each in parameters if each.kind is each.KEYWORD_ONLY)
