"""The compiled engine: it makes a plan for each combination of shapes and sizes that it meets."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple, cast

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...dialects.ascend.functions import first_writers
from ...dialects.ascend.sizes import Bindings
from ...numerics.dtypes import DType, dtype_of
from ...numerics.element import Element
from ..signature import check_fills, is_addressable
from .access import Ints, Layout
from .allocation import allocator
from .fusion import fuse
from .nodes import Buffer, Map, Memory, Node
from .plan import Plan
from .reader import StaticLowering, read_nodes
from .traces import cached_trace

PLANS_KEPT = 256


class Planned(NamedTuple):
    plan: Plan
    results: list[tuple[Ints, DType]]


class JitEngine:
    def __init__(self, module: ModuleOp, function: Operation) -> None:
        self._function = function
        self._writers = first_writers(module, function)
        self._plans: dict[Hashable, Planned] = {}
        self.tensors_read: frozenset[str] = frozenset()
        """The bindings whose elements decide sizes, and so are part of a plan's key."""

    def run(
        self, inputs: Sequence[np.ndarray], out: Sequence[np.ndarray] | None, bindings: Bindings
    ) -> list[np.ndarray]:
        inputs = [each if is_addressable(each) else each.copy() for each in inputs]
        targets = out and [each if is_addressable(each) else each.copy() for each in out]
        plan, results = self.planned(inputs, targets, bindings)
        if targets is None:
            targets = [allocator(shape, dtype.sealed)() for shape, dtype in results]
        plan.run(*inputs, *targets)
        for given, target in zip(out or (), targets, strict=False):
            if given is not target:
                given[...] = target
        return list(out or targets)

    def planned(
        self, inputs: Sequence[np.ndarray], out: Sequence[np.ndarray] | None, bindings: Bindings
    ) -> Planned:
        planned = self._plans.get(self._key(inputs, out, bindings))
        if planned is None:
            planned = self._plan(inputs, out, bindings)
            if len(self._plans) >= PLANS_KEPT:
                self._plans = {}
            self._plans[self._key(inputs, out, bindings)] = planned
        return planned

    def _key(
        self, inputs: Sequence[np.ndarray], out: Sequence[np.ndarray] | None, bindings: Bindings
    ) -> Hashable:
        def bound(name: str, value: int | np.ndarray) -> Hashable:
            if isinstance(value, int):
                return value
            return value.shape, name in self.tensors_read and (value.dtype, value.tobytes())

        arrays = tuple((each.shape, each.strides) for each in (*inputs, *(out or ())))
        return arrays, frozenset((name, bound(name, value)) for name, value in bindings.items())

    def _plan(
        self, inputs: Sequence[np.ndarray], out: Sequence[np.ndarray] | None, bindings: Bindings
    ) -> Planned:
        lowering = StaticLowering(bindings)
        arrays = (*inputs, *(out or ()))
        memories = [_memory_of(each) for each in arrays]
        values = [lowering.argument(each.shape, dtype_of(each)) for each in arrays]
        destinations = zip(self._writers, values[len(inputs) :], strict=False)
        lowering.destinations = {writer: value for writer, value in destinations if writer}
        returned = lowering.invoke(self._function, values[: len(inputs)])
        self.tensors_read |= lowering.tensors_read
        nodes = read_nodes(lowering, memories, len(inputs))

        results = [(cast(Ints, lowering.shape(each)), lowering.dtype(each)) for each in returned]
        if out is None:
            memories += [Memory(Buffer(), Layout.dense(shape)) for shape, _ in results]
        outputs = memories[len(inputs) :]
        for position, ((shape, _), memory) in enumerate(zip(results, outputs, strict=True)):
            check_fills(position, shape, memory.layout.shape)
        steps = fuse([nodes[each] for each in returned], outputs)
        return Planned(Plan(steps, [each.buffer for each in memories]), results)


def _memory_of(array: np.ndarray) -> Memory:
    strides = tuple(stride // array.itemsize for stride in array.strides)
    return Memory(Buffer(), Layout(array.shape, 0, strides))


class CompiledElement:
    """One element function over arrays of encodings, with no graph around it."""

    def __init__(self, element: Element) -> None:
        self._function = cached_trace(element)
        self._plans: dict[Hashable, Plan] = {}

    def plan(self, x: np.ndarray, scalars: Sequence[np.ndarray], out: np.ndarray) -> Plan:
        """For these arrays, in this order. `x` and `out` have one shape, and do not overlap."""
        key = (x.shape, x.strides, out.strides)
        if (plan := self._plans.get(key)) is None:
            if len(self._plans) >= PLANS_KEPT:
                self._plans = {}
            plan = self._plans[key] = self._plan(x, scalars, out)
        return plan

    def _plan(self, x: np.ndarray, scalars: Sequence[np.ndarray], out: np.ndarray) -> Plan:
        repeated = Layout(x.shape, 0, (0,) * x.ndim)
        inputs = [_memory_of(x), *(Memory(Buffer(), repeated) for _ in scalars)]
        pairs = zip((x, *scalars), inputs, strict=True)
        operands = [Node(x.shape, array.dtype, memory=memory) for array, memory in pairs]
        result, output = Map(x.shape, out.dtype, self._function, operands), _memory_of(out)
        return Plan(fuse([result], [output]), [each.buffer for each in (*inputs, output)])
