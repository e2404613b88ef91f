"""`prepare`, and the callable that it returns."""

from __future__ import annotations

import math
import operator
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.interpreter import Interpreter, InterpreterFunctions

from ..dialects.ascend.functions import entry_point, function_name, ops_needed_by
from ..dialects.ascend.locations import errors_at
from ..dialects.ascend.signatures import Signature
from ..dialects.ascend.sizes import Bindings
from ..dialects.ascend.writes import first_writers
from ..dialects.symbols import Symbols
from ..numerics.arrays import as_array, in_native_order, present
from ..numerics.errors import AscendError, unknown_name
from ..numerics.float_mode import default_float_mode, host_flushes_subnormals
from .backend import Backend
from .choice import Choice, Pace, TooSlow
from .definedness import MeetsUndefined, Outputs
from .evaluator import Analyses, Evaluator, Observer
from .jit.native import NoNativeCode
from .numpy_backend import NumpyBackend, encodings
from .numpy_engine import NumpyEngine
from .parameters import Parameter, check_apart
from .pickling import PickledModule
from .tracer.scalars import NotTraceable
from .undefined import Explaining, TrackingNumpy, UndefinedData
from .warm import WarmCalls, is_as_given
from .xdsl_functions import routing_evaluator

if TYPE_CHECKING:
    from .jit.engine import JitEngine, Planned

EngineName = Literal["auto", "numpy", "jit"]
ENGINES: tuple[str, ...] = get_args(EngineName)
OnUndefined = Literal["error", "zero"]
ON_UNDEFINED: tuple[str, ...] = get_args(OnUndefined)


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
        undefined: str,
    ) -> None:
        if not isinstance(module, ModuleOp):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise AscendError(
                f"expected a module, as from load(path), not a {type(module).__name__}"
            )
        if engine not in ENGINES:
            raise AscendError(unknown_name("engine", engine, ENGINES))
        if undefined not in ON_UNDEFINED:
            raise AscendError(unknown_name("treatment of undefined data", undefined, ON_UNDEFINED))
        self.module = module
        self.function = entry = entry_point(module, function)
        self.bindings = _checked(bindings)
        with errors_at(entry):
            signature = Signature.of(entry)
            self.inputs = [Parameter.of(x, "input", entry, self.bindings) for x in signature.inputs]
            self.outputs = [Parameter.of(x, "output", entry, {}) for x in signature.outputs]
        if engine == "jit" and (functions or listeners):
            raise AscendError("interpreter functions and listeners need the numpy engine")
        self.engine = "numpy" if functions or listeners else engine
        self.writers = first_writers(module, entry)
        # xDSL's interpreter hands on plain arrays, which cannot say what is undefined.
        is_tracked = undefined == "error" and not (functions or listeners)
        self._tracked = None
        if is_tracked and any(op.dialect_name() in ("tile", "tensor") for op in module.walk()):
            self._tracked = Outputs([output.name for output in self.outputs], self.writers)
        self._analyses: Analyses = {}
        evaluator_for: Callable[[Backend], Evaluator] = self.evaluator
        if functions or listeners:
            settings = {"functions": functions, "listeners": listeners, "analyses": self._analyses}
            evaluator_for = partial(routing_evaluator, module=module, **settings)
        self._numpy = NumpyEngine(entry, self.writers, evaluator_for)
        self._warm = WarmCalls()
        self._settings = engine, self.bindings, function, functions, listeners, undefined

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the module and the settings. The copy compiles its own code."""
        return Kernel, (PickledModule(self.module), *self._settings)

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(str, side)) for side in (self.inputs, self.outputs))
        return f"<Kernel {function_name(self.function)}({inputs}) -> ({outputs})>"

    def bind(self, bindings: Mapping[str, Any]) -> None:
        """Add to the bindings that every call has."""
        self.bindings.update(_checked(bindings))
        self._warm = WarmCalls()

    def evaluator(self, backend: Backend, observers: Sequence[Observer] = ()) -> Evaluator:
        """Return an evaluator for this kernel's module, which shares the kernel's analyses."""
        return Evaluator(backend, observers, self._analyses)

    @cached_property
    def symbols(self) -> Symbols:
        """The names that its sizes use."""
        return Symbols.of(ops_needed_by(self.module, self.function))

    @cached_property
    def _jit(self) -> JitEngine:
        from .jit.engine import JitEngine

        return JitEngine(self.function, self.writers, self._analyses, self._tracked)

    @cached_property
    def _choice(self) -> Choice:
        return Choice(self.module)

    def __call__(
        self,
        *inputs: Any,
        out: Any = None,
        bindings: Mapping[str, Any] | None = None,
    ) -> list[np.ndarray]:
        """Run the graph, and return its outputs in new arrays or in `out`.

        What the graph does not write of `out` is kept.
        """
        if host_flushes_subnormals():
            with default_float_mode():
                return self(*inputs, out=out, bindings=bindings)
        out = [out] if hasattr(out, "dtype") else out
        key = None
        if not bindings or all(type(value) is int for value in bindings.values()):
            key = (len(inputs), out is None, tuple(bindings.items()) if bindings else None)
            try:
                if results := self._warm.run(key, inputs, out):
                    return results
            except MeetsUndefined:
                pass  # The full call meets it again, and says where.
        results = self._run(inputs, out, bindings, key)
        return [present(result) for result in results] if out is None else list(out)

    @default_float_mode()
    def run(
        self,
        inputs: Sequence[Any],
        out: Sequence[np.ndarray] | None = None,
        bindings: Mapping[str, Any] | None = None,
    ) -> list[np.ndarray]:
        """Run the graph, and return `DType.sealed` arrays, which need no import of ml_dtypes."""
        return self._run(inputs, out, bindings, None)

    def _run(
        self,
        inputs: Sequence[Any],
        out: Sequence[np.ndarray] | None,
        bindings: Mapping[str, Any] | None,
        warm_key: Hashable,
    ) -> list[np.ndarray]:
        required = sum(not parameter.is_optional for parameter in self.inputs)
        if len(inputs) == required and required < len(self.inputs):
            inputs, warm_key = self._with_optional(inputs, out), None
        _check_count(inputs, self.inputs, "input")
        arrays = [
            parameter.accept(given) for parameter, given in zip(self.inputs, inputs, strict=True)
        ]
        targets = None
        if out is not None:
            _check_count(out, self.outputs, "output")
            targets = [
                parameter.accept_destination(x)
                for parameter, x in zip(self.outputs, out, strict=True)
            ]
            check_apart(targets)
            arrays = [_apart_from(targets, array) for array in arrays]
        # A size may look into an input, by its name.
        by_name = {
            parameter.name: array for parameter, array in zip(self.inputs, arrays, strict=True)
        }
        sizes = {**by_name, **self.bindings, **_checked(bindings or {})}
        if targets:
            sizes = {name: _apart_from(targets, value) for name, value in sizes.items()}
        try:
            results, planned = self._compute(arrays, targets, sizes)
        except MeetsUndefined:
            assert self._tracked is not None
            scratch = targets and [target.copy() for target in targets]
            self._numpy.run(Explaining(sizes, self._tracked), arrays, scratch)
            raise UndefinedData("an output depends on undefined data") from None
        pairs = zip((*inputs, *(out or ())), (*arrays, *(targets or ())), strict=True)
        if warm_key and planned and planned.is_fixed and all(is_as_given(*x) for x in pairs):
            self._warm.remember(warm_key, inputs, out, planned.plan, planned.results)
        return results

    def _with_optional(self, inputs: Sequence[Any], out: Sequence[Any] | None) -> list[Any]:
        """Return `inputs`, completed by each optional one's array in `out`, or else by zeros."""
        given = iter(inputs)
        earlier = dict(zip((output.name for output in self.outputs), out or (), strict=False))

        def content(parameter: Parameter) -> Any:
            if not parameter.is_optional:
                return next(given)
            return earlier[parameter.name] if parameter.name in earlier else parameter.zeros()

        return list(map(content, self.inputs))

    def _compute(
        self, arrays: Sequence[np.ndarray], targets: Sequence[np.ndarray] | None, sizes: Bindings
    ) -> tuple[list[np.ndarray], Planned | None]:
        """Return the outputs from the engine that is chosen, and their plan if that is the JIT."""
        if self.engine == "numpy":
            return self._numpy.run(self._backend(sizes), arrays, targets), None
        if self.engine == "auto" and not self._choice.prefers_jit(arrays, sizes):
            with suppress(TooSlow):
                return self._while_cheaper(arrays, targets, sizes), None
        try:
            return self._jit.run(arrays, targets, sizes)
        except (NotTraceable, NoNativeCode) as error:  # Planning has written nothing.
            if isinstance(error, NoNativeCode) and self.engine == "jit":
                raise
            self.engine = "numpy"
            return self._compute(arrays, targets, sizes)

    def _backend(self, sizes: Bindings) -> NumpyBackend:
        return TrackingNumpy(sizes, self._tracked) if self._tracked else NumpyBackend(sizes)

    def _while_cheaper(
        self, arrays: Sequence[np.ndarray], targets: Sequence[np.ndarray] | None, sizes: Bindings
    ) -> list[np.ndarray]:
        """Run on numpy. If a loop turns out too long for that, put `targets` back and give up."""
        backend, choice, start = self._backend(sizes), self._choice, time.perf_counter()
        backend.paced = Pace(choice.compiling()).steps
        earlier = [(x, backend.copy(x)) for x in targets or () if choice.has_loops]
        try:
            results = self._numpy.run(backend, arrays, targets)
        except TooSlow:
            for target, content in earlier:
                encodings(target)[...] = encodings(content)
            choice.record(arrays, math.inf)
            raise
        choice.record(arrays, time.perf_counter() - start)
        return results


def prepare(
    module: ModuleOp,
    *,
    engine: EngineName = "auto",
    bindings: Mapping[str, Any] | None = None,
    function: str | None = None,
    functions: Sequence[InterpreterFunctions] = (),
    listeners: Sequence[Interpreter.Listener] = (),
    undefined: OnUndefined = "error",
) -> Kernel:
    """Make a graph of `module` callable. Do not change the module while you use the kernel.

    `bindings` gives each symbolic size an integer; `function` names the graph if there are several.
    `functions` and `listeners` go to xDSL's interpreter, and so need the numpy engine.
    An output that depends on padding, or on memory that nothing wrote, raises `UndefinedData`,
    unless `undefined` is "zero".
    """
    return Kernel(module, engine, bindings or {}, function, functions, listeners, undefined)


def _checked(bindings: Mapping[str, Any]) -> dict[str, Any]:
    """Return `bindings` with each value as an integer or an array, or raise an `AscendError`."""

    def value(name: str, given: Any) -> Any:
        if isinstance(given, list | tuple) or getattr(given, "ndim", 0):
            return in_native_order(as_array(given, f"'{name}'"))
        try:
            return operator.index(given)
        except TypeError:
            raise AscendError(f"the size '{name}' must be an integer, not {given!r}") from None

    return {name: value(name, given) for name, given in bindings.items()}


def _apart_from(targets: Sequence[np.ndarray], x: Any) -> Any:
    """Return `x`, or a copy if it is an array that writing to `targets` could change."""
    overlaps = isinstance(x, np.ndarray) and any(np.may_share_memory(x, y) for y in targets)
    return x.copy() if overlaps else x


def _check_count(given: Sequence[Any], parameters: Sequence[Parameter], role: str) -> None:
    if len(given) != len(parameters):
        raise AscendError(
            f"the graph has {len(parameters)} {role}{'s' * (len(parameters) != 1)} "
            f"({', '.join(map(str, parameters))}), but {len(given)} given"
        )
