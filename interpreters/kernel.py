"""`prepare`, and the callable that it returns."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.interpreter import Interpreter, InterpreterFunctions

from ..dialects.ascend.functions import body_of, entry_point, input_names, output_names, returned
from ..dialects.ascend.places import blaming
from ..dialects.ascend.sizes import Bindings
from ..numerics.arrays import present
from ..numerics.errors import AscendError, unknown_name
from .reference import ReferenceEngine
from .signature import Parameter

EngineName = Literal["auto", "numpy", "jit"]
ENGINES: tuple[str, ...] = get_args(EngineName)


class Kernel:
    """A graph that is ready to run. Call it with one array per input."""

    def __init__(
        self,
        module: ModuleOp,
        engine: str,
        bindings: Mapping[str, Any],
        function: str | None,
        functions: Sequence[InterpreterFunctions],
        listeners: Sequence[Interpreter.Listener],
    ) -> None:
        if engine not in ENGINES:
            raise AscendError(unknown_name("engine", engine, ENGINES))
        self.module = module
        self.function = entry = entry_point(module, function)
        with blaming(entry):
            named_inputs = zip(input_names(entry), body_of(entry).args, strict=True)
            named_outputs = zip(output_names(entry), returned(entry), strict=True)
            self.inputs = [Parameter.of(*each, "input") for each in named_inputs]
            self.outputs = [Parameter.of(*each, "output") for each in named_outputs]
        self.bindings = _checked(bindings)
        self._reference = ReferenceEngine(module, entry, functions, listeners)

    def __call__(
        self,
        *inputs: Any,
        out: Sequence[np.ndarray] | np.ndarray | None = None,
        bindings: Mapping[str, Any] | None = None,
    ) -> list[np.ndarray]:
        """The outputs, in new arrays or in `out`, where what the graph does not write is kept."""
        out = [out] if isinstance(out, np.ndarray) else out
        results = self.run(inputs, out, bindings)
        return [present(each) for each in results] if out is None else list(out)

    def run(
        self,
        inputs: Sequence[Any],
        out: Sequence[np.ndarray] | None = None,
        bindings: Mapping[str, Any] | None = None,
    ) -> list[np.ndarray]:
        """A call whose results are `DType.carrier` arrays, so that it never imports ml_dtypes."""
        _check_count(inputs, self.inputs, "input")
        arrays = [each.accept(given) for each, given in zip(self.inputs, inputs, strict=True)]
        if out is not None:
            _check_count(out, self.outputs, "output")
            out = [
                each.accept_destination(given)
                for each, given in zip(self.outputs, out, strict=True)
            ]
            arrays = [
                a.copy() if any(np.may_share_memory(a, o) for o in out) else a for a in arrays
            ]
        # A size may look into an input, by its name.
        by_name = {each.name: array for each, array in zip(self.inputs, arrays, strict=True)}
        return self._reference.run(
            arrays, out, {**by_name, **self.bindings, **_checked(bindings or {})}
        )


def prepare(
    module: ModuleOp,
    *,
    engine: EngineName = "auto",
    bindings: Mapping[str, Any] | None = None,
    function: str | None = None,
    functions: Sequence[InterpreterFunctions] = (),
    listeners: Sequence[Interpreter.Listener] = (),
) -> Kernel:
    """Make a graph of `module` callable. Do not change the module while you use the kernel.

    `bindings` gives each symbolic size an integer; `function` names the graph if there are several.
    `functions` and `listeners` go to xDSL's interpreter, and so need the numpy engine.
    """
    return Kernel(module, engine, bindings or {}, function, functions, listeners)


def _checked(bindings: Mapping[str, Any]) -> Bindings:
    def value(name: str, given: Any) -> Any:
        if isinstance(given, list | tuple) or getattr(given, "ndim", 0):
            return np.asarray(given)
        try:
            return operator.index(given)
        except TypeError:
            raise AscendError(f"the size '{name}' must be an integer, not {given!r}") from None

    return {name: value(name, given) for name, given in bindings.items()}


def _check_count(given: Sequence[Any], parameters: Sequence[Parameter], role: str) -> None:
    if len(given) != len(parameters):
        raise AscendError(
            f"the graph has {len(parameters)} {role}{'s' * (len(parameters) != 1)} "
            f"({', '.join(map(str, parameters))}), but {len(given)} given"
        )
