"""The one walk over a function's ops. Every engine, lowering and check is a backend of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue

from ..dialects.ascend.base import AscendOp
from ..dialects.ascend.functions import body_of, callee_name, function_name, functions_in
from ..dialects.ascend.index_operands import index_value, placeholder
from ..dialects.ascend.locations import OpError
from ..dialects.ascend.signatures import Signature
from ..numerics.errors import AscendError, CannotRun
from ..numerics.limits import NESTING
from .aliasing import Aliasing, is_scalar
from .backend import Backend, Tensor, Value
from .entry import arguments_for, outputs_from
from .registry import control, import_semantics_for, runnable_form

_T = TypeVar("_T")
Analyses = dict[Operation, Aliasing]
"""The alias analysis of each function. Evaluators may share it while the module is unchanged."""


def recursion_error(function: Operation) -> OpError:
    """Return the error for a function that calls itself, directly or through others."""
    return OpError(function, f"@{function_name(function)} calls itself, which is not supported")


class Observer:
    """Watches a run. It must not keep a tensor without copying it, since a write may change it."""

    def will_enter(self, block: Block, arguments: Sequence[Value]) -> None:
        """Called before each run of the body of a function, a loop or a branch."""

    def will_run(self, op: Operation, operands: Sequence[Value]) -> None:
        """Called before `op` runs."""

    def did_run(self, op: Operation, results: Mapping[SSAValue, Tensor]) -> None:
        """Called with the results of `op` that are tensors, if it has any."""


class Evaluator:
    """Runs functions on `backend`, and drops each value after its last use."""

    def __init__(
        self, backend: Backend, observers: Sequence[Observer] = (), analyses: Analyses | None = None
    ) -> None:
        self.backend = backend
        self.values: dict[SSAValue, Value] = {}
        """The live values of the function that is running."""
        self.aliasing: Aliasing
        """The analysis of that function."""
        self._observers, self._analyses = observers, {} if analyses is None else analyses
        self._callers: list[Operation] = []
        self._functions: dict[str, Operation] = {}
        self._index_names: dict[Operation, list[tuple[str, str]]] = {}
        self._run_in_body = self.run_op

    def run(self, function: Operation, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Run an entry point, and return its outputs. An integer is a tensor of rank 0 here."""
        b, signature = self.backend, self.on_behalf_of(function, Signature.of, function)
        arguments = self.on_behalf_of(function, arguments_for, b, signature, inputs)
        results = self.call(function, arguments)
        return outputs_from(b, signature, results)

    def call(
        self, function: Operation, arguments: Sequence[Value], form: Operation | None = None
    ) -> list[Value]:
        """Run a graph or a function, and return its results. A `form` is run in its place."""
        if function in self._callers:
            raise recursion_error(function)
        NESTING.check(len(self._callers), "the chain of calls")
        form = form or self.on_behalf_of(function, runnable_form, function, self.backend)
        if form is function and function not in self._analyses:
            import_semantics_for(function)
            self._analyses[function] = Aliasing(function)
        outer = self.values, getattr(self, "aliasing", None), self._run_in_body
        self.values = {}
        # The ops of a stand-in are not the user's, so no observer sees them.
        self.aliasing = self._analyses[function] if form is function else Aliasing(form)
        self._run_in_body = self.run_op if form is function else self._run_unseen
        self._callers.append(function)
        try:
            return self.run_block(body_of(form), arguments)
        finally:
            self._callers.pop()
            self.values, self.aliasing, self._run_in_body = outer  # pyright: ignore[reportAttributeAccessIssue]

    def callee(self, call: Operation) -> Operation:
        """The function that `call` names."""
        if not self._functions and isinstance(module := call.get_toplevel_object(), ModuleOp):
            self._functions = functions_in(module)
        if (function := self._functions.get(callee_name(call) or "")) is None:
            raise CannotRun(f"calls @{callee_name(call)}, which has no body here")
        return function

    def run_block(self, block: Block, arguments: Sequence[Value]) -> list[Value]:
        """Run a block of the current function, and return the operands of its terminator."""
        b, values, run_op, last = self.backend, self.values, self._run_in_body, block.last_op
        values.update(zip(block.args, arguments, strict=True))
        for observer in self._observers:
            observer.will_enter(block, arguments)
        operands: list[Value] = []
        for step in self.aliasing.steps[block]:
            for alias, tensor in step.detached:
                values[alias] = b.detached(values[alias], values[tensor])
            operands = [values[operand] for operand in step.operands]
            for position in step.copied:
                operands[position] = b.copy(operands[position])
            if step.op is not last:
                values.update(zip(step.op.results, run_op(step.op, operands), strict=True))
            for value in step.dying:
                del values[value]
        return operands

    def run_op(self, op: Operation, operands: Sequence[Value]) -> tuple[Value, ...]:
        """Run one op, and return its results. A write may change the tensor that it writes into."""
        for observer in self._observers:
            observer.will_run(op, operands)
        results = self.on_behalf_of(op, self.dispatch, op, operands)
        if self._observers:
            pairs = zip(op.results, results, strict=True)
            tensors: dict[SSAValue, Tensor] = {v: x for v, x in pairs if not is_scalar(v)}
            if tensors:
                for observer in self._observers:
                    observer.did_run(op, tensors)
        return results

    def _run_unseen(self, op: Operation, operands: Sequence[Value]) -> tuple[Value, ...]:
        b = self.backend
        outer, b.op = b.op, op
        results = control(op, self, *operands)
        b.op = outer
        return results

    def on_behalf_of(self, op: Operation, work: Callable[..., _T], *arguments: Any) -> _T:
        """Do `work`, and give any error the location of `op` and the current iteration."""
        b = self.backend
        outer, b.op = b.op, op
        try:
            result = work(*arguments)
        except AscendError as error:
            raise b.site().diagnostic_for(error) from None
        b.op = outer
        return result

    def dispatch(self, op: Operation, operands: Sequence[Value]) -> tuple[Value, ...]:
        """Hand `op` to its semantics, with the values of its index operands bound for its sizes."""
        if operands and isinstance(op, AscendOp) and is_scalar(op.operands[-1]):
            if (names := self._index_names.get(op)) is None:
                pairs = enumerate(op.index_operands)
                names = [(placeholder(n).name, index_value(value).name) for n, value in pairs]
                self._index_names[op] = names
            bindings, count = self.backend.bindings, len(operands) - len(names)
            for (by_position, by_value), size in zip(names, operands[count:], strict=True):
                bindings[by_position] = bindings[by_value] = size
            operands = operands[:count]
        return control(op, self, *operands)
