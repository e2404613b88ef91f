"""Where the evaluator looks up what an op computes. The modules in `semantics/` fill it in."""

from __future__ import annotations

from functools import singledispatch
from typing import Any

from xdsl.ir import Operation

from ..numerics.errors import CannotRun


@singledispatch
def semantics(op: Operation, b: Any, *operands: Any) -> Any:
    """The value of `op`'s result on the backend `b`, or a tuple of values if it has several.

    Register one function for an op, or for the base class of a family.
    """
    raise CannotRun("cannot be run: what it computes is not defined here")


@singledispatch
def control(op: Operation, evaluator: Any, *operands: Any) -> tuple[Any, ...]:
    """The values of `op`'s results. Register an op here if it runs other ops, as a loop does."""
    return evaluator.backend.compute(op, operands)


@singledispatch
def runnable_form(function: Operation, b: Any) -> Operation:
    """The function whose ops run when `function` is called. A schedule makes that another one."""
    return function


def is_control(op_type: type[Operation]) -> bool:
    """Whether ops of this type run other ops."""
    return control.dispatch(op_type) is not control.dispatch(Operation)


def has_semantics(op_type: type[Operation]) -> bool:
    """Whether the evaluator knows what ops of this type do."""
    return semantics.dispatch(op_type) is not semantics.dispatch(Operation) or is_control(op_type)
