"""Our ops as functions of xDSL's `Interpreter`, on numpy arrays.

interpreter = Interpreter(module)
interpreter.register_implementations(NumpyFunctions(bindings={"s0": 64}))
interpreter.register_implementations(FuncFunctions())  # or xDSL's own, which frees nothing
(y,) = interpreter.call_op("graph", (x,))
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from xdsl.dialects import func
from xdsl.interpreter import (
    Interpreter,
    InterpreterFunctions,
    PythonValues,
    impl,
    impl_callable,
    register_impls,
)
from xdsl.ir import Operation
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import InterpretationError

from ..dialects import all_dialects
from ..dialects.ascend.places import OpError, blame
from ..dialects.ascend.sizes import Bindings
from ..dialects.ascir.graph import GraphOp
from ..numerics.arrays import present
from ..numerics.errors import AscendError
from ..numerics.float_mode import default_float_mode
from ..transforms.semantics import Backend
from .numpy_backend import NumpyBackend


class _InterpreterBackend(NumpyBackend):
    """Sends each op of a body through the interpreter, for its listeners and other functions."""

    interpreter: Interpreter

    def evaluate(self, op: Operation, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        try:
            return self.interpreter.run_op(op, operands)
        except InterpretationError as error:
            raise OpError(op, f"cannot be run: {str(error).lower()}") from None
        except AscendError as error:
            raise blame(op, error) from None


def _backend(interpreter: Interpreter) -> _InterpreterBackend:
    def start() -> _InterpreterBackend:
        backend = _InterpreterBackend({})
        backend.interpreter = interpreter
        return backend

    return interpreter.get_data(_Functions, "backend", start)


@dataclass
class _Functions(InterpreterFunctions):
    bindings: Bindings = field(default_factory=dict)
    destinations: Mapping[Operation, np.ndarray] = field(default_factory=dict)
    """The caller's own outputs, by the op that starts writing each."""

    _served: Backend | None = field(default=None, init=False, repr=False)

    def backend(self, interpreter: Interpreter) -> Backend:
        backend = _backend(interpreter)
        if self._served is not backend:
            self._served = backend
            backend.bindings = {**self.bindings, **backend.bindings}
            backend.destinations.update(self.destinations)
        return backend


@default_float_mode()
def _run_op(
    functions: _Functions, interpreter: Interpreter, op: Operation, operands: PythonValues
) -> PythonValues:
    return tuple(map(present, Backend.evaluate(functions.backend(interpreter), op, operands)))


def _call_function(
    functions: _Functions, interpreter: Interpreter, op: Operation, arguments: PythonValues
) -> PythonValues:
    return tuple(functions.backend(interpreter).invoke(op, arguments))


@cache
def functions_for(ops: Iterable[type[Operation]], *callables: type[Operation]) -> type[_Functions]:
    """Interpreter functions that run `ops` by their `meaning`."""
    # The interpreter dispatches on the exact class, so each op needs an entry of its own.
    methods: dict[str, Any] = {
        op.name: impl(op)(_run_op) for op in ops if not op.has_trait(IsTerminator)
    }
    for op in callables:
        methods[op.name] = impl_callable(op)(lambda *args: _call_function(*args))
    return register_impls(type("Functions", (_Functions,), methods))


OUR_OPS = frozenset(op for load in all_dialects().values() for op in load().operations)

NumpyFunctions = functions_for(OUR_OPS - {GraphOp}, GraphOp)
"""Every op of `ascend`, `ascir` and `tile`. Takes `bindings`, a value for each symbolic size."""

FuncFunctions = functions_for(frozenset([func.CallOp]), func.FuncOp)
"""`func.func` and `func.call`, freeing each value after its last use."""
