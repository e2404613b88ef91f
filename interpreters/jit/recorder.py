"""The part of the JIT's backend that records sizes, checks, loops and branches as effects."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from ...dialects.ascend.locations import OpError
from ...dialects.ascend.sizes import (
    Bindings,
    Expr,
    Shape,
    Size,
    Variable,
    at_most,
    interval,
    is_whole,
    variables_in,
)
from ...numerics.dtypes import I64, DType
from ...numerics.errors import AscendError
from ...numerics.limits import TENSOR_BYTES
from ..backend import Steps, Value
from ..sites import Site, literal
from ..symbolic_backend import Form, Joined, SymbolicBackend
from ..tracer.scalars import NotTraceable
from . import nodes
from .access import Bounded, Ints, Layout, actual
from .effects import Assign, Branch, Carried, Check, Keep, Load, Loop, Put, Region
from .nodes import Buffer, Memory, Mutable, Node

_WIDEST_ELEMENT = 8


class NotCompilable(NotTraceable):
    """A size is needed before the run, or has no bound, so no memory can be set aside for it."""


class _SureToFail(Exception):
    """The last check of the region never holds, so nothing after it runs."""


class Lazy(NamedTuple):
    """A tensor of the JIT: a node, and the dtype of the encodings that it holds."""

    node: Node
    dtype: DType

    def copied(self) -> Lazy:
        """Return the same elements in a node that does not share this one's memory."""
        return Lazy(nodes.Copy(self.node.shape, self.node.dtype, self.node), self.dtype)


class Recorder(SymbolicBackend):
    """Appends checks, loops and branches to `region`, the one that is being recorded."""

    def __init__(self, bindings: Bindings) -> None:
        super().__init__(bindings)
        self.region = Region()
        self.tables: dict[str, Lazy] = {}
        """The tensors that `element` may look into, by name."""
        self.constants_read: set[str] = set()
        """The bindings whose elements have become part of the plan."""

    def shape(self, x: Lazy) -> Shape:
        return actual(x.node.shape)

    def dtype(self, x: Lazy) -> DType:
        return x.dtype

    def capacity(self, x: Lazy) -> Sequence[int]:
        return [int(extent) for extent in x.node.shape]

    # Sizes

    def size(self, size: Size) -> Size:
        if not is_whole(resolved := super().size(size)):
            raise NotCompilable
        return resolved

    def static_size(self, size: Size) -> int:
        if not isinstance(resolved := self.size(size), int):
            raise NotCompilable
        return resolved

    def constants(self, name: str) -> list[int | float]:
        self.constants_read.add(name)
        if isinstance(self.bindings.get(name), Variable):
            raise NotCompilable
        return super().constants(name)

    def _look_up(self, size: Expr, position: Shape) -> Size:
        table = self.tables.get(repr(size.args[0]).strip('"'))
        if size.op == "element" and table is not None:
            return self.element(table, position)
        if table is not None and variables_in(position):
            raise NotCompilable
        return super()._look_up(size, tuple(x if isinstance(x, int) else 0 for x in position))

    def capacities(self, shape: Shape, limits: Sequence[Any] = ()) -> Ints:
        """Return `shape` as a node has it, with a `Bounded` for each extent that varies.

        `limits` may bound the extents more tightly than their intervals do.
        """
        if not variables_in(shape):
            return shape  # pyright: ignore[reportReturnType]
        capacities = tuple(map(self._capacity, shape, limits or [math.inf] * len(shape)))
        if math.prod(capacities) * _WIDEST_ELEMENT > TENSOR_BYTES.value:
            raise NotCompilable
        return capacities

    def _capacity(self, extent: Size, limit: Any) -> int:
        if isinstance(extent, int):
            return extent
        self.require(at_most(0, extent), "has the negative extent {}", extent)
        proven = min(interval(extent)[1], self.region.known.get(extent, math.inf))
        if (capacity := min(proven, limit)) == math.inf:
            raise NotCompilable
        if capacity < proven:
            self.require(
                at_most(extent, capacity), "has the extent {}, but room for {}", extent, capacity
            )
            self.region.known[extent] = capacity
        if (name := self.compact_size(extent)) is not extent:
            self.region.known[name] = capacity
        return Bounded(capacity, name) if capacity > 0 else 0

    def size_value(self, size: Size) -> Lazy:
        if isinstance(size, int):
            return super().size_value(size)
        node = Node((), I64.storage, memory=Memory(Buffer(8), Layout.dense(())))
        self.region.effects.append(Put(node, size, self.site()))
        return Lazy(node, I64)

    def _element(self, x: Lazy, position: Shape) -> Size:
        """Return an element as a variable, the same on each read, so that its sizes are equal."""
        if (known := self.region.known.get(key := (x.node, position))) is not None:
            return known
        table = x.node.memory.buffer.constant if x.node.memory else None
        if table is not None and table.shape == x.node.shape and not variables_in(position):
            return int(table[position])  # pyright: ignore[reportCallIssue, reportArgumentType]
        low, high = x.dtype.integer_range
        self.region.known[key] = variable = self.variable((low, min(high, (1 << 63) - 1)))
        one = self._slice(x, position, (1,) * len(position))
        self.region.effects.append(Load(variable, one.node, self.site()))
        return variable

    def _define(self, variable: Variable, size: Size) -> None:
        self.region.effects.append(Assign([(variable, size)], self.site()))

    def require(self, condition: Size, message: str, *sizes: Size | Shape) -> None:
        if condition == 1:
            return
        shown = [size for item in sizes for size in (item if isinstance(item, tuple) else (item,))]
        if condition == 0 and not variables_in(shown):
            super().require(condition, message, *sizes)
        self.region.effects.append(Check(condition, message, sizes, self.site()))
        if condition == 0:
            raise _SureToFail

    def detached(self, x: Lazy, written: Lazy) -> Lazy:
        if (target := nodes.as_mutable(written.node)) is None:
            return x
        core = nodes.through_views(x.node)
        if isinstance(core, Mutable) and core.storage is target.storage:
            x = x.copied()
            core = x.node
        self.region.effects.append(Keep(core))
        return x

    # Regions

    def record(self, body: Callable[[], Sequence[Value]]) -> Region:
        """Record a whole function. An error that does not depend on the run is raised at once."""
        try:
            self.region.results = body()
        except _SureToFail:
            self.region.results = None
        return self.region

    def _record(
        self, forms: Sequence[Form], body: Callable[[Sequence[Value]], Sequence[Value]]
    ) -> Region:
        with self._inside(region := Region(known=self.region.known.new_child())):
            region.arguments = [self._stand_in(form) for form in forms]
            region.results = body(region.arguments)
        return region

    @contextmanager
    def _inside(self, region: Region) -> Iterator[None]:
        """Record into `region`. It may never run, so an error in it becomes a check that fails."""
        outer = self.region, self.op
        self.region = region
        try:
            yield
        except _SureToFail:
            pass
        except AscendError as error:
            if isinstance(error, OpError):
                op, cause = error.op, error.reason
            else:
                op, cause = self.op, str(error)
            message = literal(cause.partition(", in the iteration")[0])
            region.effects.append(Check(0, message, (), Site(op, tuple(self.iterations))))
        finally:
            self.region, self.op = outer

    def _stand_in(self, form: Form, previous: Mutable | None = None) -> Value:
        if not isinstance(form, Joined):
            return form
        node = Mutable(self.capacities(form.shape), form.dtype.storage, previous=previous)
        return Lazy(node, form.dtype)

    def _loop(
        self,
        steps: Steps,
        iterator: Variable,
        forms: Sequence[Form],
        initial: Sequence[Value],
        body: Region,
        owned: Sequence[bool],
    ) -> list[Value]:
        arguments = body.arguments[1:]
        following = arguments if body.results is None else body.results
        results, tensors = list[Value](forms), list[Carried]()
        for slot, form in enumerate(forms):
            if isinstance(form, Joined):
                first, argument, last = (
                    values[slot].node for values in (initial, arguments, following)
                )
                is_in_place = _lies_in(last, argument) and _same_capacity(last, argument)
                takes_over = owned[slot] and is_in_place and _same_capacity(first, argument)
                previous = nodes.as_mutable(first) if takes_over else None
                result = Mutable(argument.shape, argument.dtype, previous=previous)
                first.is_used = last.is_used = True
                tensors.append(Carried(first, argument, last, result, is_in_place))
                results[slot] = Lazy(result, form.dtype)
        before, after = (list(self.sizes_for(forms, values)) for values in (initial, following))
        self.region.effects.append(
            Loop(iterator, steps[1:], body, tensors, before, after, self.site())
        )
        return results

    def _branch(
        self, condition: Expr, forms: Sequence[Form], sides: Sequence[Region], owned: Sequence[bool]
    ) -> list[Value]:
        given = [side.results for side in sides if side.results is not None]
        results, tensors, taken = list[Value](forms), list[tuple[int, Mutable]](), set[Node]()
        for slot, form in enumerate(forms):
            if not isinstance(form, Joined):
                continue
            values = [side[slot].node for side in given]
            if values[0] is values[-1] and values[0].serial < sides[0].first_serial:
                results[slot] = given[0][slot]
                continue
            result = self._stand_in(form)
            values[0].is_used = values[-1].is_used = True
            for value in values if owned[slot] else ():
                before = _state_before(value, sides[0].first_serial)
                if before and before.storage not in taken and _same_capacity(value, result.node):
                    taken.add(before.storage)
                    result = self._stand_in(form, before)
                    break
            results[slot] = result
            tensors.append((slot, result.node))
        sizes = [
            list(self.sizes_for(forms, x.results)) if x.results is not None else [] for x in sides
        ]
        self.region.effects.append(Branch(condition, sides, tensors, sizes, self.site()))
        if not given:
            raise _SureToFail
        return results


def _same_capacity(a: Node, b: Node) -> bool:
    return list(map(int, a.shape)) == list(map(int, b.shape))


def _lies_in(node: Node, storage: Mutable) -> bool:
    mutable = nodes.as_mutable(node)
    return mutable is not None and mutable.storage is storage


def _state_before(node: Node, serial: int) -> Mutable | None:
    """Return the tensor, made before `serial`, whose memory `node` has taken over."""
    state = nodes.as_mutable(node)
    while state is not None and state.serial > serial:
        state = state.previous
    return state
