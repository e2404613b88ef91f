"""Every intermediate value of a run: its range, what it lost, and which ops add the most error."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.families import CastLike
from ...dialects.ascend.functions import callee_name
from ...dialects.ascend.locations import node_name, place_of
from ...dialects.ascend.operators import CastOp
from ...dialects.ascend.sizes import Shape, Size
from ...dialects.ascend.writes import destination_of, is_continued, is_write
from ...formats.tensors import type_text
from ...interpreters.evaluator import Observer
from ...interpreters.numpy_backend import NumpyBackend
from ...interpreters.registry import is_control
from ...numerics.casts.rules import part_of, value_range
from ...numerics.dtypes import DType, dtype_of
from ...numerics.modes import Mode
from ...numerics.typed_element import Element
from ..values import values_of
from . import Run
from .trace_report import Intermediate, Trace
from .wide import WideBackend, unwrapped, widened

SAMPLE = 1 << 14
"""Of a larger value, only this many elements of the f64 run are kept to measure its error."""
_RUNS_SAMPLED = 256


@dataclass
class _RelativeError:
    """The norm of an error over the norm of the exact value, among finite elements."""

    noise: float = 0.0
    signal: float = 0.0

    def add(self, actual: np.ndarray, exact: np.ndarray) -> None:
        finite = np.isfinite(actual) & np.isfinite(exact)
        self.noise += float(np.square(actual - exact).sum(where=finite))
        self.signal += float(np.square(exact).sum(where=finite))

    @property
    def value(self) -> float:
        if self.signal:
            return math.sqrt(self.noise / self.signal)
        return math.inf if self.noise else 0


def trace(run: Run, *, keep_values: bool = False, against_f64: bool = False) -> Trace:
    """Run on the numpy engine, and describe each value. `against_f64` fills in the total errors."""
    sampler, backend = _Sampler(), _Watched({})
    if against_f64:
        run.wide_outputs([sampler])
    tracer = _Tracer(backend, keep_values, sampler.samples)
    run.observe(backend, tracer)
    return Trace(list(tracer.intermediates.values()), tracer.values)


def _is_traced(op: Operation) -> bool:
    """Return False for a call, which only passes values on, and for an unfinished write."""
    return not callee_name(op) and not (is_write(op) and is_continued(op.results[0]))


def _sample(array: np.ndarray) -> np.ndarray:
    is_small = array.size <= SAMPLE
    at = slice(None) if is_small else np.random.default_rng(0).integers(0, array.size, SAMPLE)
    return _numbers(array.flat[at])


def _numbers(array: np.ndarray) -> np.ndarray:
    """Return `array` as f64, with each complex number as its magnitude."""
    values = values_of(array)
    return (np.abs(values) if values.dtype.kind == "c" else values).astype(np.float64, copy=False)


class _Sampler(Observer):
    """Keeps some elements of each value, from the first runs of its op."""

    def __init__(self) -> None:
        self.samples = defaultdict[SSAValue, deque[np.ndarray]](deque)

    def did_run(self, op: Operation, results: Mapping[SSAValue, np.ndarray]) -> None:
        for value, array in results.items() if _is_traced(op) else ():
            if len(self.samples[value]) < _RUNS_SAMPLED:
                self.samples[value].append(_sample(array))


class _Watched(NumpyBackend):
    """Notes whether an op computes, or only moves data."""

    has_computed = False

    def _constant(self, encoding: np.ndarray, dtype: DType) -> np.ndarray:
        self.has_computed = True
        return super()._constant(encoding, dtype)

    def _map(self, element: Element, operands: Sequence[np.ndarray], shape: Shape) -> np.ndarray:
        self.has_computed = True
        return super()._map(element, operands, shape)

    def _read(self, flat: np.ndarray, offset: Size, shape: Shape, strides: Shape) -> np.ndarray:
        return NumpyBackend({})._read(flat, offset, shape, strides)

    def call(self, *args: Any, **options: Any) -> np.ndarray:
        self.has_computed = True
        return super().call(*args, **options)


class _Tracer(Observer):
    def __init__(
        self, backend: _Watched, keep_values: bool, wide_samples: dict[SSAValue, deque[np.ndarray]]
    ) -> None:
        self.intermediates: dict[SSAValue, Intermediate] = {}
        self.values: dict[str, np.ndarray] = {}
        self._backend, self._keep_values, self._wide_samples = backend, keep_values, wide_samples
        self._own = defaultdict[SSAValue, _RelativeError](_RelativeError)
        self._total = defaultdict[SSAValue, _RelativeError](_RelativeError)
        self._names, self._runs = Counter[str](), Counter[str]()
        self._operands: list[np.ndarray] = []

    def will_run(self, op: Operation, operands: Sequence[Any]) -> None:
        self._backend.has_computed = False
        self._operands = [operand for operand in operands if isinstance(operand, np.ndarray)]
        if destination_of(op) and _is_traced(op):  # The op may overwrite what we need afterwards.
            self._operands[-1] = self._backend.copy(self._operands[-1])

    @np.errstate(all="ignore")
    def did_run(self, op: Operation, results: Mapping[SSAValue, np.ndarray]) -> None:
        if not _is_traced(op):
            return
        self._backend.has_computed &= not is_control(type(op))
        given = tuple(self._operands)
        exact = self._exact(op, given) if self._backend.has_computed else {}
        for value, array in results.items():
            self._record(op, value, array)
            if value in exact:
                self._record_losses(value, array, exact[value], given)
            if samples := self._wide_samples.get(value):
                self._record_total(op, value, array, samples.popleft())

    def _exact(self, op: Operation, operands: tuple[Any, ...]) -> dict[SSAValue, np.ndarray]:
        results = _Unclamped(self._backend.bindings).compute(op, tuple(map(widened, operands)))
        if not isinstance(op, CastLike | CastOp):
            results = unwrapped(op, operands, results, self._backend.bindings)
        if isinstance(op, CastLike | CastOp) and dtype_of(results[0]).is_integer:
            # To round to an integer is the cast's job, and no error. To clamp or wrap is one.
            source, result = _numbers(operands[0]), _numbers(results[0])
            if source.shape == result.shape:
                results = (np.where(np.abs(source - result) < 1, result, source),)
        return dict(zip(op.results, results, strict=True))

    def _record(self, op: Operation, value: SSAValue, array: np.ndarray) -> None:
        if value not in self.intermediates:
            name = value.name_hint or node_name(op) or op.name
            self._names[name] += 1
            name += f"({self._names[name]})" if self._names[name] > 1 else ""
            described = type_text(dtype_of(array), array.shape)
            self.intermediates[value] = Intermediate(name, op.name, place_of(op), described)
        row, numbers = self.intermediates[value], _numbers(array)
        finite = np.isfinite(numbers)
        row.least = float(numbers.min(where=finite, initial=row.least))
        row.greatest = float(numbers.max(where=finite, initial=row.greatest))
        row.nans += int(np.isnan(numbers).sum())
        row.infinities += int(np.isinf(numbers).sum())
        if self._keep_values:
            earlier = self._runs[row.name]
            key = f"{row.name}#{earlier}" if earlier else row.name
            self.values[key] = self._backend.copy(array)
            self._runs[row.name] += 1

    def _record_losses(
        self, value: SSAValue, array: np.ndarray, wide: np.ndarray, operands: tuple[Any, ...]
    ) -> None:
        row, dtype = self.intermediates[value], dtype_of(array)
        actual, exact = _numbers(array), _numbers(wide)
        least, greatest = value_range(part_of(dtype))
        beyond = (exact < least) | (exact > greatest)
        # An infinity that was handed to the op is not of its making.
        if beyond.any() and any(np.isinf(_numbers(operand)).any() for operand in operands):
            beyond &= np.isfinite(exact)
        row.overflows += int(beyond.sum())
        row.underflows += int(((actual == 0) & (np.abs(exact) > 0) & ~beyond).sum())
        self._own[value].add(actual, exact)
        row.own_error = self._own[value].value

    def _record_total(
        self, op: Operation, value: SSAValue, array: np.ndarray, wide: np.ndarray
    ) -> None:
        row = self.intermediates[value]
        if (own := _sample(array)).shape == wide.shape:  # In f64 a loop may take another course.
            self._total[value].add(own, wide)
        row.total_error = self._total[value].value
        # What only moves data adds nothing, even if it picks out the worst part of its operand.
        inherited = (
            self._total[operand].value for operand in op.operands if operand in self._total
        )
        row.operand_error = (
            max(inherited, default=0.0) if self._backend.has_computed else row.total_error
        )


class _Unclamped(WideBackend):
    """A `WideBackend` that never saturates a float, so that saturation shows as overflow."""

    def cast(self, x: Any, to: DType, mode: Mode = Mode.NONE, saturate: bool = False) -> Any:
        return super().cast(x, to, mode, saturate and not to.is_float)
