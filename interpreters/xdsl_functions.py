"""Our ops as functions of xDSL's `Interpreter`, on numpy arrays.

interpreter = Interpreter(module)
interpreter.register_implementations(NumpyFunctions(bindings={"s0": 64}))
interpreter.register_implementations(FuncFunctions())  # or xDSL's own, which frees nothing
(y,) = interpreter.call_op("graph", (x,))
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i1
from xdsl.interpreter import (
    Interpreter,
    InterpreterFunctions,
    PythonValues,
    impl,
    impl_callable,
    register_impls,
)
from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import InterpretationError

from ..dialects import all_dialects
from ..dialects.ascend.functions import returned
from ..dialects.ascend.index_operands import tensors_of
from ..dialects.ascend.sizes import Bindings
from ..dialects.ascend.writes import destination_of
from ..dialects.ascir.graph import GraphOp
from ..numerics.arrays import present
from ..numerics.errors import CannotRun
from ..numerics.float_mode import default_float_mode
from .aliasing import is_scalar, may_take_alone
from .backend import Backend, Value
from .evaluator import Analyses, Evaluator
from .numpy_backend import NumpyBackend


class _RoutingEvaluator(Evaluator):
    """Sends each op through an interpreter, for its listeners and for other people's functions."""

    def __init__(self, backend: Backend, interpreter: Interpreter, analyses: Analyses) -> None:
        super().__init__(backend, analyses=analyses)
        self.interpreter = interpreter
        self.served: set[int] = set()
        """The identities of the sets of functions whose bindings the backend has."""

    def dispatch(self, op: Operation, operands: Sequence[Value]) -> tuple[Value, ...]:
        interpreter = self.interpreter
        if type(op) not in interpreter._impls._impl_dict:  # pyright: ignore[reportPrivateUsage]
            for listener in interpreter.listeners:
                listener.will_interpret_op(op, _presented(operands, op.operands))
            results = super().dispatch(op, operands)
            for listener in interpreter.listeners:
                listener.did_interpret_op(op, _presented(results, op.results))
            return results
        # A function that runs a region looks in the interpreter for the values from outside it.
        captured = self.aliasing.captures(op) if op.regions else []
        interpreter.push_scope()
        interpreter.set_values(
            zip(captured, _presented(map(self.values.get, captured), captured), strict=True)
        )
        try:
            return _plain(interpreter.run_op(op, _presented(operands, op.operands)))
        except InterpretationError as error:
            raise CannotRun(f"cannot be run: {str(error).lower()}") from None
        finally:
            interpreter.pop_scope()


def _presented(values: Iterable[Any], typed: Iterable[SSAValue]) -> PythonValues:
    """Return `values` as xDSL's functions take them: arrays of numbers, and `IntegerAttr`s."""

    def presented(x: Any, value: Any) -> Any:
        if type(x) is int and is_scalar(value):
            return IntegerAttr(x, value.type)
        return present(x) if isinstance(x, np.ndarray) else x

    return tuple(map(presented, values, typed))


def _plain(values: Iterable[Any]) -> tuple[Value, ...]:
    """Return the values of xDSL's functions as the evaluator holds them, undoing `_presented`."""

    def plain(x: Any) -> Value:
        if isinstance(x, IntegerAttr):
            return x.value.data & 1 if x.type == i1 else x.value.data
        return np.asarray(x) if isinstance(x, np.ndarray) else x

    return tuple(map(plain, values))


@dataclass
class _Functions(InterpreterFunctions):
    bindings: Bindings = field(default_factory=dict)

    def evaluator(self, interpreter: Interpreter) -> _RoutingEvaluator:
        """Return the interpreter's one evaluator, which then has this set's bindings too."""

        def start() -> _RoutingEvaluator:
            return _RoutingEvaluator(NumpyBackend({}), interpreter, {})

        evaluator = interpreter.get_data(_Functions, "evaluator", start)
        if id(self) not in evaluator.served:
            evaluator.served.add(id(self))
            evaluator.backend.bindings.update(self.bindings)
        return evaluator


@default_float_mode()
def _run_op(
    functions: _Functions, interpreter: Interpreter, op: Operation, given: PythonValues
) -> PythonValues:
    evaluator, operands = functions.evaluator(interpreter), list(_plain(given))
    is_unplanned = evaluator.backend.op is not op  # Someone else walks this block.
    if is_unplanned and destination_of(op) is not None and not may_take_alone(op):
        position = len(tensors_of(op)) - 1
        operands[position] = evaluator.backend.copy(operands[position])
    results = evaluator.on_behalf_of(op, Evaluator.dispatch, evaluator, op, operands)
    return _presented(results, op.results)


@default_float_mode()
def _call_function(
    functions: _Functions, interpreter: Interpreter, op: Operation, arguments: PythonValues
) -> PythonValues:
    return _presented(functions.evaluator(interpreter).call(op, _plain(arguments)), returned(op))


def _functions_for(
    ops: Iterable[type[Operation]], callable_op: type[Operation]
) -> type[_Functions]:
    # The interpreter dispatches on the exact class, so each op needs an entry of its own.
    methods: dict[str, Any] = {
        op.name: impl(op)(_run_op) for op in ops if not op.has_trait(IsTerminator)
    }
    methods[callable_op.name] = impl_callable(callable_op)(lambda *args: _call_function(*args))
    return register_impls(type("Functions", (_Functions,), methods))


_OUR_OPS = {op for load in all_dialects().values() for op in load().operations}

NumpyFunctions = _functions_for(_OUR_OPS - {GraphOp}, GraphOp)
"""Every op of `ascend`, `ascir` and `tile`. Takes `bindings`, a value for each symbolic size."""

FuncFunctions = _functions_for([func.CallOp], func.FuncOp)
"""`func.func` and `func.call`, with the loops, branches and integers within a function.

Each value is freed after its last use, and a carried tensor is written in place.
"""


def routing_evaluator(
    backend: Backend,
    module: ModuleOp,
    functions: Sequence[InterpreterFunctions],
    listeners: Sequence[Interpreter.Listener],
    analyses: Analyses,
) -> Evaluator:
    """An evaluator that lets `functions` replace ops, and shows every op to `listeners`."""
    interpreter = Interpreter(module, listeners=tuple(listeners))
    evaluator = _RoutingEvaluator(backend, interpreter, analyses)
    interpreter.set_data(_Functions, "evaluator", evaluator)
    for implementations in (NumpyFunctions(), FuncFunctions(), *functions):
        interpreter.register_implementations(implementations, override=True)
    return evaluator
