"""Where the evaluator looks up what an op computes. The modules in `semantics/` fill it in."""

from __future__ import annotations

from functools import singledispatch
from importlib import import_module
from typing import Any

from xdsl.ir import Operation

from ..dialects.mlir.foreign import advice_on
from ..numerics.errors import CannotRun

NO_SEMANTICS = "cannot be run: what it computes is not defined here"
_MLIR_DIALECTS = ("affine", "arith", "builtin", "cf", "func", "linalg", "math", "scf", "tensor")
_ON_DEMAND = ("affine.", "linalg.", "math.", "tensor.generate", "tensor.pad")


@singledispatch
def semantics(op: Operation, b: Any, *operands: Any) -> Any:
    """The value of `op`'s result on the backend `b`, or a tuple of values if it has several.

    Register one function for an op, or for the base class of a family.
    """
    raise CannotRun(advice_on(op) or NO_SEMANTICS)


@singledispatch
def control(op: Operation, evaluator: Any, *operands: Any) -> tuple[Any, ...]:
    """The values of `op`'s results. Register an op here if it runs other ops, as a loop does."""
    return evaluator.backend.compute(op, operands)


@singledispatch
def runnable_form(function: Operation, b: Any) -> Operation:
    """Return the function to run when `function` is called: itself, unless it is scheduled."""
    return function


def import_semantics_for(function: Operation) -> None:
    """Import `semantics/mlir/on_demand.py` if `function` has an op whose semantics it registers."""
    if any(op.name.startswith(_ON_DEMAND) for op in function.walk()):
        import_module(".semantics.mlir.on_demand", __package__)


def is_control(op_type: type[Operation]) -> bool:
    """Whether ops of this type run other ops."""
    return control.dispatch(op_type) is not control.dispatch(Operation)


def has_semantics(op_type: type[Operation]) -> bool:
    """Whether the evaluator knows this op of ours or of a plug-in. MLIR's own do not count."""
    if op_type.dialect_name() in _MLIR_DIALECTS:
        return False
    return semantics.dispatch(op_type) is not semantics.dispatch(Operation) or is_control(op_type)
