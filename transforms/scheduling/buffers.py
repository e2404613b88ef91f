"""How much of the on-core buffer a scheduled graph needs."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.locations import errors_at
from ...dialects.ascend.sizes import Bindings, Expr, Size, apply, evaluate, total
from ...dialects.ascir import elementwise, indexing, logic
from ...dialects.ascir.axes import AxisTable
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.loop_nest import Item, Loop, loop_nest, shared_length, walk
from ...dialects.ascir.memory import LoadLike, StoreOp
from ...dialects.ascir.scheduled_ops import (
    layout_of,
    reads_global_memory,
    schedule_of,
    tensors_among,
)
from ...dialects.ascir.tile_layouts import BLOCK_BYTES, tile_bytes, vector_axes
from ...dialects.ascir.types import tensor_of

_LEAST_SCRATCH = _SELECTION_BYTES = 8192
_GATHER_CACHE = 32768
_SELECTING = ("Select", "Where", "MaskedFill", "Eq", "Ne", "Lt", "Le", "Gt", "Ge", "Gather")
_WITH_CONSTANT = (elementwise.RsqrtOp, logic.LogicalNotOp)


class Part(NamedTuple):
    name: str
    size: Size
    """In bytes, of one copy."""
    copies: int = 1
    values: Sequence[SSAValue] = ()


@dataclass(frozen=True)
class BufferUse:
    parts: Sequence[Part]
    """Those of the loop nest that needs the most, or of each nest if the sizes leave that open."""
    expression: Size

    def in_bytes(self, bindings: Bindings | None = None) -> int:
        return evaluate(self.expression, bindings or {})


@dataclass(eq=False)
class Slot:
    """Memory that tiles use one after the other. A queue has two, to overlap copies with work."""

    kind: str
    values: list[SSAValue] = field(default_factory=list)

    @property
    def copies(self) -> int:
        return 1 if self.kind == "buffer" else 2


def largest(sizes: Iterable[Size]) -> Size:
    nested = (n.args if isinstance(n, Expr) and n.op == "max" else (n,) for n in sizes)
    distinct = dict.fromkeys(chain.from_iterable(nested))
    numbers = [each for each in distinct if isinstance(each, int)]
    symbolic = [each for each in distinct if not isinstance(each, int)]
    return apply("max", *symbolic, *([max(numbers, default=0)] if numbers or not symbolic else []))


def reserved_bytes(ops: Iterable[Operation]) -> int:
    """What upstream's library calls set aside, whatever the tiles."""
    kinds = {type(op): op for op in ops}.values()
    selects = any(type(op).__name__.removesuffix("Op") in _SELECTING for op in kinds)
    gathers = any(isinstance(op, indexing.GatherOp) for op in kinds)
    constants = sum(isinstance(op, _WITH_CONSTANT) for op in kinds)
    return selects * _SELECTION_BYTES + gathers * _GATHER_CACHE + constants * BLOCK_BYTES


def allocate(items: Sequence[Item], values: Iterable[SSAValue]) -> list[list[Slot]]:
    """Slots for the tiles of `values`, in groups that are never in use at the same time."""
    groups: list[list[Slot]] = []
    busy: list[tuple[int, int, Slot]] = []
    free: dict[str, dict[object, list[Slot]]] = {}
    lifetimes = sorted(_lifetimes(items, values), key=lambda each: each[0])
    for count, (start, end, value) in enumerate(lifetimes):
        while busy and busy[0][0] < start:
            slot = heapq.heappop(busy)[2]
            free.setdefault(slot.kind, {}).setdefault(slot.values[0].type, []).append(slot)
        if not busy:
            groups.append([])
            free.clear()
        if by_type := free.get(kind := _slot_kind(value)):
            key = value.type if value.type in by_type else next(iter(by_type))
            slot = by_type[key].pop()
            if not by_type[key]:
                del by_type[key]
        else:
            groups[-1].append(slot := Slot(kind))
        slot.values.append(value)
        heapq.heappush(busy, (end, count, slot))
    return groups


def _slot_kind(value: SSAValue) -> str:
    if isinstance(value.owner, LoadLike) or reads_global_memory(value.owner):
        return "input queue"
    stored = any(isinstance(use.operation, StoreOp) for use in value.uses)
    return "output queue" if stored else "buffer"


def _lifetimes(
    items: Sequence[Item], values: Iterable[SSAValue]
) -> Iterator[tuple[int, int, SSAValue]]:
    """A tile that enters or leaves a loop is live for all of that loop."""
    places: dict[object, tuple[int, tuple[Loop, ...]]] = {}
    first: dict[Loop, int] = {}
    last: dict[Loop, int] = {}
    for position, (op, loops) in enumerate(walk(items)):
        places[op] = position, loops
        for loop in loops:
            first.setdefault(loop, position)
            last[loop] = position
    for value in values:
        start, own = places[value.owner]
        end = start
        for position, loops in (places[use.operation] for use in value.uses):
            shared = shared_length(own, loops)
            start = min(start, first[own[shared]]) if own[shared:] else start
            end = max(end, last[loops[shared]] if loops[shared:] else position)
        yield start, end, value


def buffer_use(graph: GraphOp) -> BufferUse:
    """Tiles lie where their schedules say. The others share memory as their lifetimes allow."""
    table, items = AxisTable(graph.axes), loop_nest(graph)
    sizes: dict[SSAValue, Size] = {}
    for op, _ in walk(items):
        for value in tensors_among(op.results):
            if layout := layout_of(value):
                with errors_at(op):
                    axes = vector_axes(table, view := tensor_of(value), layout)
                extents, strides = [a.extent for a in axes], [a.stride for a in axes]
                sizes[value] = tile_bytes(extents, strides, view.dtype)
    fixed = list(_placed_parts(graph, sizes))
    if reserved := reserved_bytes(graph.body.ops):
        fixed.append(Part("reserved", reserved))
    unplaced = (value for value in sizes if (layout := layout_of(value)) and not layout.placement)
    nests: dict[Size, list[Part]] = {}
    for slots in allocate(items, unplaced):
        parts = [
            Part(s.kind, largest(map(sizes.__getitem__, s.values)), s.copies, s.values)
            for s in slots
        ]
        nests.setdefault(_sum(parts), parts)
    peak = largest(nests)
    shown = nests.get(peak) or [part for parts in nests.values() for part in parts]
    return BufferUse([*shown, *fixed], peak + _sum(fixed))


def _sum(parts: Iterable[Part]) -> Size:
    return total(part.size * part.copies for part in parts)


def _placed_parts(graph: GraphOp, sizes: dict[SSAValue, Size]) -> Iterator[Part]:
    """Each queue and buffer holds its largest group of tensors that lie side by side."""
    groups: dict[str, dict[object, list[Size]]] = defaultdict(lambda: defaultdict(list))
    values: dict[str, list[SSAValue]] = defaultdict(list)
    copies: dict[str, int] = defaultdict(lambda: 1)
    for value, size in sizes.items():
        place = layout.placement if (layout := layout_of(value)) else None
        if place and place.kind in ("queue", "buffer"):
            name = f"{place.kind} {place.id or 0}"
            groups[name][value if place.reuse is None else place.reuse].append(size)
            values[name].append(value)
            if place.kind == "queue":
                copies[name] = max(copies[name], place.buffers or 1)
    for op in graph.body.ops:
        needs: dict[int, Size] = defaultdict(int)
        for scratch in schedule.scratch if (schedule := schedule_of(op)) else ():
            if scratch.id is not None:
                needs[scratch.id] += scratch.size
        for id_, need in needs.items():
            groups[f"buffer {id_}"][op].append(largest([need, _LEAST_SCRATCH]))
    for name, sharing in groups.items():
        yield Part(name, largest(map(total, sharing.values())), copies[name], values[name])
