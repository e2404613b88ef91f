"""The two graphs of a step, and running them on the same input."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, partial
from typing import Any

import numpy as np
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.attributes import format_list
from ...dialects.ascend.base import AscendOp
from ...dialects.ascend.functions import blocks_of, function_name, ops_needed_by
from ...dialects.ascend.sizes import Bindings
from ...dialects.symbols import ARG_PREFIX
from ...dialects.tile.matmul import Matmul
from ...interpreters import Kernel, prepare
from ...interpreters.backend import Backend, Tensor
from ...interpreters.evaluator import Observer
from ...interpreters.parameters import Parameter
from ...numerics.dtypes import F64
from ...numerics.errors import AscendError
from ...numerics.layout import of_shape, without_repeats
from .rereading import Plain, Rereading

_ELEMENTS_SHOWN = 4
Note = Callable[[Operation, tuple[Tensor, ...]], None]
"""Is shown an op and the tensors that it gave."""


class Origin(Enum):
    """Where the sizes of a setting come from."""

    CHOSEN = auto()
    """The user gave them, or they were made up for a graph that stands alone."""
    REACHED = auto()
    """A run of the whole program comes to them."""
    UNREACHED = auto()
    """They fit the program, but no run was found that meets the body's conditions."""


@dataclass(frozen=True)
class Setting:
    """All that decides the shapes in a run. Inputs go by their names in the step's first graph."""

    bindings: Bindings
    shapes: dict[str, tuple[int, ...]]
    sizing: dict[str, np.ndarray] = field(default_factory=dict[str, np.ndarray])
    """The inputs whose elements become sizes, offsets or bounds."""
    origin: Origin = Origin.CHOSEN
    is_owed: bool = False
    """Whether it must be checked, however much work that takes."""
    shown: Collection[str] = ()
    """The names that matter to the two graphs, and so to a report."""

    @cached_property
    def key(self) -> Hashable:
        def described(x: Any) -> Hashable:
            return x if isinstance(x, int) else (x.shape, without_repeats(x).tobytes())

        values = sorted({**self.sizing, **self.bindings}.items())
        return tuple((name, described(x)) for name, x in values), tuple(self.shapes.items())

    def stand_ins(self) -> dict[str, np.ndarray]:
        """For each input, an array that sizes may look into."""
        return {name: of_shape(shape) for name, shape in self.shapes.items()} | self.sizing

    def where(self, opening: str = " at ", closing: str = "") -> str:
        sizes = ", ".join(f"{name}={x}" for name, x in self.sizes().items())
        return f"{opening}{sizes}{closing}" if sizes else ""

    def sizes(self) -> dict[str, int | str]:
        """For a report: each integer, each open shape, and the start of each table."""
        values = self.stand_ins() | dict(self.bindings)
        names = sorted({*self.shown, *self.sizing} & values.keys())
        return {name.removeprefix(ARG_PREFIX): _described(values[name]) for name in names}


def _described(x: Any) -> int | str:
    if not np.ndim(x):
        return int(x)
    if x.dtype == np.int8 and not any(x.strides):
        return format_list(x.shape)
    shown = [*map(str, x.ravel()[:_ELEMENTS_SHOWN].tolist()), *["..."] * (x.size > _ELEMENTS_SHOWN)]
    return f"{{{', '.join(shown)}}}"


@dataclass(frozen=True)
class Trial:
    """One input to try."""

    label: str
    inputs: dict[str, np.ndarray]
    setting: Setting
    junk: float = 0.0
    """What padding holds, and what the outputs hold before the run."""
    outputs: dict[Side, list[np.ndarray]] = field(default_factory=dict, init=False, repr=False)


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
        """A kernel that may use the JIT, for a graph with loops, which numpy is slow at.

        A graph with an f64 product gets none, for the reason in `Plain.matmul`.
        """
        has_blas = any(isinstance(op, Matmul) and op.accumulates_in is F64 for op in self.ops)
        if has_blas or not any(isinstance(op, scf.ForOp) for op in self.ops):
            return None
        return prepare(self.module, function=function_name(self.function), undefined="zero")

    @cached_property
    def structure(self) -> list[Any]:
        """Equal for two graphs that differ in nothing but names and places."""
        return structure_of(self.module, self.ops)


def structure_of(module: ModuleOp, ops: Iterable[Operation]) -> list[Any]:
    """A description of some ops of `module` that leaves out only names and places."""
    numbers: dict[SSAValue, int] = {}
    rows: list[Any] = [module.attributes]
    for op in ops:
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
    keeps_unwritten: bool = True
    """If not, what the graph does not write of an output is undefined, as padding is."""

    @property
    def inputs(self) -> dict[str, Parameter]:
        return dict(zip(self.input_names, self.graph.kernel.inputs, strict=True))

    def arguments(self, b: Backend, inputs: Mapping[str, Tensor]) -> list[Tensor]:
        """What the graph takes, in its own order and shapes. A flat buffer may be given a shape."""
        pairs = ((inputs[name], each) for name, each in self.inputs.items())
        return [b.reshape(x, each.shaped(of_shape(b.shape(x))).shape) for x, each in pairs]

    def evaluate(
        self,
        backend: Rereading,
        inputs: Mapping[str, Tensor],
        setting: Setting,
        note: Note | None = None,
    ) -> list[Tensor]:
        kernel, arrays = self.graph.kernel, setting.stand_ins()
        own = {each.name: arrays[name] for name, each in self.inputs.items()}
        backend.bindings = {**own, **setting.bindings}
        writers = kernel.writers if self.keeps_unwritten else {}
        backend.output_of = {op: self.output_order.index(n) for op, n in writers.items()}
        evaluator = kernel.evaluator(backend, [_Noting(backend, note)] if note else [])
        with np.errstate(all="ignore"):
            outputs = evaluator.run(self.graph.function, self.arguments(backend, inputs))
        return [outputs[position] for position in self.output_order]

    def run(
        self, trial: Trial, backend: Plain | None = None, note: Note | None = None
    ) -> list[Tensor]:
        """The graph's outputs on one input.

        Without a `backend`, the graph is read as written, and the trial keeps the outputs.
        """
        if backend is not None:
            backend.junk = trial.junk
            return self.evaluate(backend, trial.inputs, trial.setting, note)
        if self not in trial.outputs:
            if trial.junk or not self.graph.compiled:
                trial.outputs[self] = self.run(trial, Plain())
            else:
                arrays = self.arguments(Plain(), trial.inputs)
                outputs = self.graph.compiled.run(arrays, None, trial.setting.bindings)
                trial.outputs[self] = [outputs[position] for position in self.output_order]
        return trial.outputs[self]


@dataclass
class _Noting(Observer):
    backend: Rereading
    note: Note

    def did_run(self, op: Operation, results: Mapping[SSAValue, Tensor]) -> None:
        self.note(op, tuple(results.values()))
        if self.backend.oracle and (unrounded := self.backend.oracle.unrounded(results)):
            self.note(op, unrounded)


class Incomparable(AscendError):
    """Nothing can be said about the step."""


@dataclass
class Pair:
    before: Side
    after: Side
    output_names: list[str] = field(default_factory=list[str])

    def inputs(self) -> list[tuple[Parameter, Parameter]]:
        """Each input that the later graph still has, after its namesake."""
        old = self.before.inputs
        return [(old[name], each) for name, each in self.after.inputs.items()]

    def open_names(self) -> set[str]:
        """The names of the symbols of both graphs, and of the inputs with dynamic extents."""
        pairs = self.before.inputs.items()
        symbols = (side.graph.kernel.symbols.names for side in (self.before, self.after))
        return {name for name, each in pairs if None in (each.shape or ())}.union(*symbols)

    def outputs(self) -> list[tuple[Parameter, Parameter]]:
        old, new = (side.graph.kernel.outputs for side in (self.before, self.after))
        return [(x, new[n]) for x, n in zip(old, self.after.output_order, strict=True)]

    def aligned(self, b: Rereading, position: int, *tensors: Tensor) -> list[Tensor]:
        """One output of several runs, in one shape. What a run has not written is as it was."""
        old, new = self.outputs()[position]
        shapes: list[Any] = [b.shape(each) for each in tensors]
        if len(set(shapes)) == 1:
            return list(tensors)
        if old.shape is None or old.shape != new.shape:
            counts = list(map(math.prod, shapes))
            shapes = [shapes[0] if len(set(counts)) == 1 else (count,) for count in counts]
        whole = tuple(map(max, zip(*shapes, strict=True)))
        blank = partial(b.earlier_content, position, whole, old.dtype)
        return [
            b.insert(blank(), b.reshape(x, shape), (0,) * len(shape))
            for x, shape in zip(tensors, shapes, strict=True)
        ]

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
        pair = Pair(Side(before, old, in_place), Side(after, new, order), was)
        for one, other in pair.inputs():
            if one.dtype is not other.dtype:
                raise Incomparable(f"the input {one} has become {other}")
        return pair


def _listed(names: Sequence[str]) -> str:
    return f"({', '.join(names)})"
