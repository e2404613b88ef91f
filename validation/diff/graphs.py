"""The two graphs of a step, and running them on the same input."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.base import AscendOp
from ...dialects.ascend.functions import blocks_of, function_name, ops_needed_by
from ...dialects.ascend.sizes import Bindings
from ...dialects.tile.matmul import Matmul
from ...interpreters import Kernel, prepare
from ...interpreters.evaluator import Observer
from ...interpreters.numpy_backend import NumpyBackend, encodings
from ...numerics.casts.rules import part_of
from ...numerics.dtypes import F64, DType, dtype_of
from ...numerics.errors import AscendError
from ..compare.differences import differing

Note = Callable[[Operation, tuple[np.ndarray, ...]], None]
"""Is shown an op and the tensors that it gave."""


@dataclass
class _Noting(Observer):
    backend: Plain
    note: Note

    def did_run(self, op: Operation, results: Mapping[SSAValue, np.ndarray]) -> None:
        self.note(op, tuple(results.values()))
        if unrounded := self.backend.unrounded(results):
            self.note(op, unrounded)


class Plain(NumpyBackend):
    """Runs a graph as it stands. Subclasses give it other readings."""

    def __init__(self) -> None:
        super().__init__({})

    def unrounded(self, values: Iterable[SSAValue]) -> tuple[np.ndarray, ...]:
        """What some of `values` were before they were rounded, if this reading keeps that."""
        return ()

    def matmul(self, a: Any, b: Any, accumulator: DType) -> Any:
        # In f64, BLAS picks its order of sums by the operands' strides, which no graph promises.
        return super().matmul(self.copy(a), self.copy(b), accumulator)


@dataclass(frozen=True)
class Trial:
    """One input to try. Trials with the same `key` hold the same values."""

    label: str
    inputs: dict[str, np.ndarray]
    bindings: Bindings
    key: Hashable = None


class Graph:
    def __init__(self, module: ModuleOp, function: str | None = None) -> None:
        self.module = module
        self.kernel = prepare(module, engine="numpy", function=function)
        self.function = self.kernel.function
        self.memo: dict[Hashable, Any] = {}
        """What one step found out about this graph, for the next step, which starts from it."""

    @cached_property
    def ops(self) -> list[Operation]:
        return ops_needed_by(self.module, self.function)

    @cached_property
    def compiled(self) -> Kernel | None:
        """For loops, which numpy is slow at. Not with an f64 product, for the reason in `Plain`."""
        if any(isinstance(op, Matmul) and op.accumulates_in is F64 for op in self.ops):
            return None
        has_loops = any(isinstance(op, scf.ForOp) for op in self.ops)
        if not has_loops:
            return None
        return prepare(self.module, function=function_name(self.function), undefined="zero")

    @cached_property
    def structure(self) -> list[Any]:
        """Equal for two graphs that differ in nothing but names and places."""
        numbers: dict[SSAValue, int] = {}
        rows: list[Any] = [self.module.attributes]
        for op in self.ops:
            arguments = [x for block in blocks_of(op) for x in block.args]
            defined = (*op.results, *arguments)
            operands = [numbers.get(each) for each in op.operands]
            # xDSL's own float attributes take 0.0 for -0.0, so those are compared as text.
            properties = op.properties if isinstance(op, AscendOp) else repr(op.properties)
            lengths = [len(block.ops) for block in blocks_of(op)]
            types = [each.type for each in defined]
            rows.append((op.name, operands, properties, op.attributes, types, lengths))
            for each in defined:
                numbers[each] = len(numbers)
        return rows


@dataclass(frozen=True)
class Side:
    """A graph, with its inputs and outputs under the names that the step's first graph uses."""

    graph: Graph
    input_names: tuple[str, ...]
    output_order: tuple[int, ...]

    def run(
        self, trial: Trial, backend: Plain | None = None, note: Note | None = None
    ) -> list[np.ndarray]:
        if backend is not None or trial.key is None:
            outputs = self._invoke(trial, backend or Plain(), note)
        elif (outputs := self.graph.memo.get(key := (trial.key, self.input_names))) is None:
            outputs = self.graph.memo[key] = self._invoke(trial, Plain())
        return [outputs[position] for position in self.output_order]

    def _invoke(self, trial: Trial, backend: Plain, note: Note | None = None) -> list[np.ndarray]:
        arrays = [trial.inputs[name] for name in self.input_names]
        if type(backend) is Plain and note is None and self.graph.compiled:
            return self.graph.compiled.run(arrays, None, trial.bindings)
        pairs = list(zip(self.graph.kernel.inputs, arrays, strict=True))
        backend.bindings = {**{each.name: x for each, x in pairs}, **trial.bindings}
        evaluator = self.graph.kernel.evaluator(backend, [_Noting(backend, note)] if note else [])
        with np.errstate(all="ignore"):
            return evaluator.run(self.graph.function, [each.accept(x) for each, x in pairs])


class Incomparable(AscendError):
    """Nothing can be said about the step."""


@dataclass
class Pair:
    before: Side
    after: Side
    output_names: list[str] = field(default_factory=list[str])

    @staticmethod
    def of(before: Graph, after: Graph) -> Pair:
        """Inputs and outputs go together by name where the names allow it, else by position."""
        old, new = (tuple(x.name for x in each.kernel.inputs) for each in (before, after))
        if len(set(old)) < len(old):
            old = tuple(f"{name}#{position}" for position, name in enumerate(old))
        if not set(new) <= set(old) or len(set(new)) < len(new):
            if len(new) != len(old):
                raise Incomparable(f"the inputs were {_listed(old)}, and are now {_listed(new)}")
            new = old
        was, now = ([x.name for x in each.kernel.outputs] for each in (before, after))
        if len(was) != len(now):
            raise Incomparable(f"the outputs were {_listed(was)}, and are now {_listed(now)}")
        in_place = tuple(range(len(was)))
        by_name = set(was) == set(now) and len(set(was)) == len(was)
        order = tuple(map(now.index, was)) if by_name else in_place
        inputs = dict(zip(old, before.kernel.inputs, strict=True))
        for one, other in zip(map(inputs.__getitem__, new), after.kernel.inputs, strict=True):
            if one.dtype is not other.dtype:
                raise Incomparable(f"the input {one} has become {other}")
        return Pair(Side(before, old, in_place), Side(after, new, order), was)


def _listed(names: Sequence[str]) -> str:
    return f"({', '.join(names)})"


def real(x: np.ndarray) -> np.ndarray:
    """A complex array as a real one with a last axis of 2."""
    part = part_of(dtype_of(x))
    return x if part is dtype_of(x) else Plain().copy(x)[..., None].view(part.sealed)


def aligned(*arrays: np.ndarray) -> list[np.ndarray]:
    """One output of several runs, in one shape. What a run has not written is zero."""
    b, parts = Plain(), list(map(real, arrays))
    if len({each.size for each in parts}) == 1:
        return [b.reshape(each, parts[0].shape) for each in parts]
    if len({each.ndim for each in parts}) > 1:
        parts = [b.reshape(each, (each.size,)) for each in parts]
    shape = tuple(map(max, *(each.shape for each in parts)))
    return [b.fit(each, shape) for each in parts]


def mismatch(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.asarray(differing(*aligned(one, other)))


def agree(ones: Sequence[np.ndarray], others: Sequence[np.ndarray]) -> bool:
    def same(one: np.ndarray, other: np.ndarray) -> bool:
        if one.dtype == other.dtype and encodings(one).tobytes() == encodings(other).tobytes():
            return True
        return not mismatch(one, other).any()

    return all(map(same, ones, others))
