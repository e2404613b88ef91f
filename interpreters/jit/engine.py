"""The compiled engine: it makes a plan for each combination of shapes and sizes that it meets."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Operation

from ...dialects.ascend.functions import input_names
from ...dialects.ascend.intervals import INT64
from ...dialects.ascend.sizes import Bindings
from ...dialects.ascend.writes import Writers
from ...numerics.dtypes import DType, dtype_of
from ...numerics.typed_element import Element
from ..definedness import Outputs
from ..evaluator import Analyses, Evaluator
from ..numpy_backend import encodings
from ..parameters import check_fills, is_addressable
from .access import Ints, Layout, actual, is_static
from .allocation import allocator
from .backend import JitBackend
from .definedness import TrackingJit
from .effects import Region
from .nodes import Buffer, Map, Memory, Mutable, Node, reshaped
from .plan import Plan
from .planner import plan_steps
from .recorder import Lazy, NotCompilable
from .traces import cached_trace

PLANS_KEPT = 256


class Planned(NamedTuple):
    """A plan, with what its caller must know to run it."""

    plan: Plan
    results: list[tuple[Ints, DType]]
    """The capacities and dtype of each output. One that is not static gets its own buffer."""
    parameters: Sequence[str]
    """The sizes whose values the plan takes when it runs."""
    is_fixed: bool
    """Whether a run needs nothing but the inputs and the outputs."""


class JitEngine:
    """Runs one function, with a cached plan for each combination of layouts and sizes.

    A size is a constant of the plan until it takes a second value for the same layouts. From then
    on it is a parameter, so that a Python loop over offsets needs no plan for each.
    """

    def __init__(
        self, function: Operation, writers: Writers, analyses: Analyses, tracked: Outputs | None
    ) -> None:
        """The outputs that are `tracked` must not depend on undefined data."""
        self._tracked = tracked
        self._function, self._writers, self._analyses = function, writers, analyses
        self._plans: dict[Hashable, Planned] = {}
        self._first_sizes: dict[Hashable, dict[str, int]] = {}
        self._parameters: dict[Hashable, tuple[str, ...] | None] = {}
        """For each set of layouts, the sizes that are parameters, or `None` if none can be."""
        self._constants_read: frozenset[str] = frozenset()

    def run(
        self, inputs: Sequence[np.ndarray], out: Sequence[np.ndarray] | None, bindings: Bindings
    ) -> tuple[list[np.ndarray], Planned]:
        """Return the outputs, in `out` or else in new arrays, and the plan that gave them."""
        tables = _tables(inputs, bindings)
        arrays = [x if is_addressable(x) else x.copy() for x in (*inputs, *tables.values())]
        direct = out and [array if is_addressable(array) else array.copy() for array in out]
        planned = self._planned(arrays, direct, bindings, list(tables))
        made = [
            allocator(tuple(map(int, capacities)), dtype.sealed)()
            for capacities, dtype in planned.results
            if direct is None or not is_static(capacities)
        ]
        sizes = [bindings[name] for name in planned.parameters]
        value_of = planned.plan.run(*arrays, *(direct or ()), *made, parameters=sizes)
        results, padded = list(direct or made), iter(made)
        for position, (capacities, _) in enumerate(planned.results):
            whole = next(padded) if direct is None or not is_static(capacities) else None
            if whole is not None and not is_static(capacities):
                block = encodings(whole)[tuple(slice(value_of(n)) for n in actual(capacities))]
                results[position] = block.copy().view(whole.dtype)
        for position, (target, result) in enumerate(zip(out or (), results, strict=False)):
            if target is not result:
                check_fills(position, result.shape, target.shape)
                encodings(target)[...] = encodings(result).reshape(target.shape)
        return list(out or results), planned

    def _planned(
        self, arrays: Sequence[np.ndarray], out: Any, bindings: Bindings, tables: Sequence[str]
    ) -> Planned:
        """Return the cached plan for a call, or a new one.

        `arrays` are the inputs, and then the bound arrays whose names are `tables`.
        """
        sizes = {name: value for name, value in bindings.items() if isinstance(value, int)}
        layouts = (
            *((array.shape, array.strides) for array in (*arrays, *(out or ()))),
            *((name, bindings[name].dtype) for name in tables),
            frozenset(sizes),
        )
        parameters = self._parameters.get(layouts) or ()
        if not all(INT64[0] <= sizes[name] <= INT64[1] for name in parameters):
            raise NotCompilable
        if (planned := self._plans.get(self._key(layouts, bindings, parameters))) is not None:
            return planned
        if len(self._plans) >= PLANS_KEPT:
            self._plans, self._first_sizes, self._parameters = {}, {}, {}
        first = self._first_sizes.setdefault(layouts, sizes)
        varied = [
            name for name in sizes if sizes[name] != first[name] and abs(sizes[name]) < INT64[1]
        ]
        can_vary = self._parameters.get(layouts, ()) is not None
        parameters = tuple(sorted({*parameters, *varied})) if can_vary else ()
        try:
            planned = self._plan(arrays, out, bindings, tables, parameters)
            if parameters:
                self._parameters[layouts] = parameters
        except NotCompilable:
            if not parameters:
                raise
            self._parameters[layouts] = None
            planned = self._plan(arrays, out, bindings, tables, ())
        self._plans[self._key(layouts, bindings, planned.parameters)] = planned
        return planned

    def _key(self, layouts: Hashable, bindings: Bindings, parameters: Sequence[str]) -> Hashable:
        """Return the key of a plan, which holds the values of the bindings that it has built in."""

        def constant(name: str, value: int | np.ndarray) -> Hashable:
            if isinstance(value, int):
                return None if name in parameters else value
            return value.tobytes() if name in self._constants_read else None

        return layouts, frozenset((name, constant(name, x)) for name, x in bindings.items())

    def _plan(
        self,
        arrays: Sequence[np.ndarray],
        out: Sequence[np.ndarray] | None,
        bindings: Bindings,
        tables: Sequence[str],
        parameters: Sequence[str],
    ) -> Planned:
        b = TrackingJit(bindings, self._tracked) if self._tracked else JitBackend(bindings)
        variables = [b.variable() for _ in parameters]
        b.bindings.update(zip(parameters, variables, strict=True))
        given = [_tensor_of(array, Node) for array in arrays]
        inputs = given[: len(given) - len(tables)]
        b.tables = dict(zip(input_names(self._function), inputs, strict=False))
        b.tables.update(zip(tables, given[len(inputs) :], strict=True))
        targets = [_tensor_of(x, Mutable if x.flags.c_contiguous else Node) for x in out or ()]
        memories = [_memory(tensor) for tensor in (*given, *targets)]
        b.destinations = {op: targets[n] for op, n in self._writers.items() if targets}
        program = b.record(lambda: Evaluator(b, (), self._analyses).run(self._function, inputs))
        self._constants_read |= b.constants_read

        outputs, made = list[tuple[Node, Memory]](), list[Buffer]()
        for position, (node, _) in enumerate(program.results or ()):
            if out is not None and is_static(node.shape):
                memory = memories[len(given) + position]
                check_fills(position, node.shape, memory.layout.shape)
                node = reshaped(node, memory.layout.shape) if node.size else node
            else:
                made.append((memory := Memory(Buffer(), Layout.dense(node.shape))).buffer)
            outputs.append((node, memory))
        occupied = [_memory(target).buffer for target in targets if target.node.is_used]
        plan_steps(program, outputs, occupied)
        buffers = [*(memory.buffer for memory in memories), *made]
        results = [(node.shape, dtype) for node, dtype in program.results or ()]
        is_fixed = not (tables or parameters) and all(is_static(shape) for shape, _ in results)
        return Planned(Plan(program.steps, buffers, variables), results, parameters, is_fixed)


def _tables(inputs: Sequence[np.ndarray], bindings: Bindings) -> dict[str, np.ndarray]:
    """Return the bound arrays that are not inputs."""
    arrays = ((name, x) for name, x in bindings.items() if not isinstance(x, int))
    return {name: x for name, x in arrays if not any(x is array for array in inputs)}


def _memory_of(array: np.ndarray) -> Memory:
    strides = tuple(stride // array.itemsize for stride in array.strides)
    return Memory(Buffer(), Layout(array.shape, 0, strides))


def _tensor_of(array: np.ndarray, kind: type[Node]) -> Lazy:
    dtype = dtype_of(array)
    return Lazy(kind(array.shape, dtype.storage, memory=_memory_of(array)), dtype)


def _memory(x: Lazy) -> Memory:
    assert x.node.memory is not None
    return x.node.memory


class CompiledElement:
    """One element function over arrays of encodings, with no graph around it."""

    def __init__(self, element: Element) -> None:
        self._function = cached_trace(element)
        self._plans: dict[Hashable, Plan] = {}

    def plan(self, x: np.ndarray, scalars: Sequence[np.ndarray], out: np.ndarray) -> Plan:
        """Return a plan that is run on `x`, `*scalars` and `out`, in that order.

        `x` and `out` have one shape, and do not overlap.
        """
        key = (x.shape, x.strides, out.strides)
        if (plan := self._plans.get(key)) is None:
            if len(self._plans) >= PLANS_KEPT:
                self._plans = {}
            plan = self._plans[key] = self._plan(x, scalars, out)
        return plan

    def _plan(self, x: np.ndarray, scalars: Sequence[np.ndarray], out: np.ndarray) -> Plan:
        program, repeated = Region(), Layout(x.shape, 0, (0,) * x.ndim)
        inputs = [_memory_of(x), *(Memory(Buffer(), repeated) for _ in scalars)]
        pairs = zip((x, *scalars), inputs, strict=True)
        operands = [Node(x.shape, array.dtype, memory=memory) for array, memory in pairs]
        result, output = Map(x.shape, out.dtype, self._function, operands), _memory_of(out)
        plan_steps(program, [(result, output)])
        return Plan(program.steps, [memory.buffer for memory in (*inputs, output)])
