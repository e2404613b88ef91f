"""What makes a well-formed schedule illegal: the device would not compute the hint graph."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import groupby

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.attributes import format_list
from ...dialects.ascend.locations import OpError, node_name
from ...dialects.ascend.shapes import dense_strides
from ...dialects.ascend.sizes import Bindings, Size, evaluate, symbols_in
from ...dialects.ascir.axes import AxisKind, AxisTable
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.loop_nest import Loop, loop_nest, shared_length, walk
from ...dialects.ascir.memory import Access, IndexExprOp, ScalarOp, StoreOp, WorkspaceOp
from ...dialects.ascir.reduce import ReduceOp
from ...dialects.ascir.reduce_params import Pattern
from ...dialects.ascir.schedule import Layout, Schedule
from ...dialects.ascir.scheduled_ops import (
    layout_of,
    reads_global_memory,
    reduced_axes,
    schedule_of,
    tensors_among,
    varying_extents,
    whole_axes,
    written_views,
)
from ...dialects.ascir.split_views import Dim, is_contiguous
from ...dialects.ascir.tile_layouts import (
    VectorAxis,
    aligned_strides,
    ids_behind,
    is_multi_step,
    vector_axes,
    vectorised_sides,
)
from ...dialects.ascir.types import TensorType, tensor_of
from ...numerics.errors import AscendError
from ...numerics.layout import is_one_to_one
from .buffers import buffer_use
from .ordering import tiled_ops
from .reduce_params import pattern_of, reduce_params
from .tiling import Target

_TRIALS = ((1, 2), (67, 2), (1021, -2))
"""The value of the first symbol, and the step to that of the next."""
_MOST_ADDRESSES = 1 << 20
"""Larger views are not searched for an address that they share."""


def problems(graph: GraphOp, target: Target) -> list[OpError]:
    """The first fault of each op, and those of the graph as a whole."""
    return [*schedule_problems(graph, target)] or [*_resource_problems(graph, target)]


def schedule_problems(graph: GraphOp, target: Target) -> Iterator[OpError]:
    """The faults that would change values."""
    bare = [op for op in tiled_ops(graph.body.ops) if not schedule_of(op)]
    if bare := [op for op in bare if not isinstance(op, ScalarOp | IndexExprOp)]:
        yield OpError(bare[0], "has no vectorised axes; ascir-auto-schedule gives a schedule")
        return
    checker = _Checker(graph, target)
    yield from (OpError(graph, cause) for cause in checker.axes())
    for op in checker.places:
        if schedule := schedule_of(op):
            try:
                cause = next(checker.op(op, schedule), None)
            except OpError as error:
                yield error
                continue
            except AscendError as error:
                cause = error.cause
            if cause:
                yield OpError(op, cause)


def _resource_problems(graph: GraphOp, target: Target) -> Iterator[OpError]:
    """A symbol without a value counts as 1 for the buffer, as it does upstream."""
    name = f"@{graph.sym_name.data}"
    for axis in graph.axes:
        blocks = _value(axis.size, target.sizes) if axis.kind is AxisKind.BLOCK_OUTER else None
        if blocks and blocks > target.cores:
            cause = f"{name} has {blocks} blocks on {axis.name}, for {target.cores} cores"
            yield OpError(graph, cause)
    use = buffer_use(graph).expression
    need = _value(use, {**dict.fromkeys(symbols_in([use]), 1), **target.sizes})
    if need and need > target.ub_bytes:
        cause = f"{name} needs {need} bytes of buffer, but there are {target.ub_bytes}"
        yield OpError(graph, cause)


def _value(size: Size, values: Bindings) -> int | None:
    """`None` if `values` lack a symbol, or are not ones that the size can have."""
    try:
        return evaluate(size, values)
    except AscendError:
        return None


def _stores_before(op: Access) -> Iterator[StoreOp]:
    """Those that have written the buffer which `op` reads or writes into, the latest first."""
    buffer = op.into if isinstance(op, StoreOp) else op.operands[0]
    while buffer is not None and isinstance(source := buffer.owner, StoreOp | WorkspaceOp):
        if isinstance(source, StoreOp):
            yield source
        buffer = source.into if isinstance(source, StoreOp) else _held_by(source)


def _held_by(workspace: WorkspaceOp) -> SSAValue | None:
    """The buffer that was last put under a workspace's label in its graph."""
    op: Operation | None = workspace
    while op is not None:
        if isinstance(op, WorkspaceOp) and op.label == workspace.label and op.x is not None:
            return op.x
        op = op.prev_op
    return None


def _are_apart(length: int, *sizes: int) -> bool:
    """Whether two views share no address. Each is its offset, its extents and its strides."""
    addresses: list[np.ndarray] = []
    for offset, *rest in (sizes[:length], sizes[length:]):
        extents, strides = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        if math.prod(extents) > _MOST_ADDRESSES:
            return True
        steps = (np.arange(n) * stride for n, stride in zip(extents, strides, strict=True))
        addresses.append(reduce(np.add.outer, steps, np.array(offset)))
    return not np.isin(addresses[0], addresses[1]).any()


class _Checker:
    def __init__(self, graph: GraphOp, target: Target) -> None:
        self.table, self.sizes = AxisTable(graph.axes), target.sizes
        self.places: dict[Operation, tuple[Loop, ...]] = dict(walk(loop_nest(graph)))

    def holds(self, test: Callable[..., bool], *sizes: Size) -> bool:
        """Whether `test` passes. Symbols take trial values: one failure is proof enough."""
        names = sorted(symbols_in(sizes))
        for base, step in _TRIALS if names else _TRIALS[:1]:
            values = {name: self.sizes.get(name, base + step * i) for i, name in enumerate(names)}
            numbers = [_value(size, values) for size in sizes]
            if None not in numbers and not test(*numbers):
                return False
        return True

    def same(self, a: Sequence[Size], b: Sequence[Size]) -> bool:
        return a == b or all(self.holds(int.__eq__, *pair) for pair in zip(a, b, strict=True))

    def axes(self) -> Iterator[str]:
        for axis in self.table.axes:
            is_window = len(axis.parents) == 1 and not self.table.halves(axis.name)
            implied = None if is_window else self.table.implied_size(axis)
            if axis.kind.is_inner and isinstance(axis.size, int) and axis.size < 1:
                yield f"splits off the axis {axis.name} of size {axis.size}"
            elif implied is not None and not self.same([axis.size], [implied]):
                yield (
                    f"has the axis {axis.name} of size {axis.size}, but it takes {implied} "
                    f"to cover {', '.join(axis.parents)}"
                )

    def op(self, op: Operation, schedule: Schedule) -> Iterator[str]:
        if schedule.loop_axis and not schedule.loops:
            yield f"has the loop axis {schedule.loop_axis}, which is not among its loops"
        blocks = [self.table[name].kind is AxisKind.BLOCK_OUTER for name in schedule.order]
        if blocks != sorted(blocks, reverse=True):
            yield "has a loop outside that of its blocks"
        for view, layout in zip(written_views(op), schedule.layouts, strict=True):
            axes = vector_axes(self.table, view, layout)
            yield from self._coverage(view, schedule.loops, layout)
            yield from self._strides(layout, axes)
            if isinstance(op, Access):
                yield from self._contiguity(op, layout, axes)
        yield from self._wholeness(op, schedule)
        if isinstance(op, ReduceOp):
            yield from self._coverage(tensor_of(op.x), schedule.loops, schedule.layouts[0])
            yield from self._steps(op, schedule)
            yield from self._instruction(op, schedule)
        yield from self._operands(op, schedule)
        if isinstance(op, Access):
            yield from self._memory_order(op)

    def _memory_order(self, op: Access) -> Iterator[str]:
        """In a loop that they share, a later step of a store comes after an earlier one of `op`."""
        for store in _stores_before(op):
            shared = shared_length(self.places.get(store, ()), self.places[op])
            views = [(x.offset, *x.view.shape, *x.actual_strides) for x in (store, op)]
            is_same_view = views[0] == views[1] and store.view.axes == op.view.axes
            are_apart = partial(_are_apart, len(views[0]))
            if shared and not is_same_view and not self.holds(are_apart, *views[0], *views[1]):
                name, loop = node_name(store) or store.name, self.places[op][0].axis
                yield f"reaches elements that {name} writes in other steps of the loop over {loop}"

    def _wholeness(self, op: Operation, schedule: Schedule) -> Iterator[str]:
        whole = whole_axes(op)
        for name in (*schedule.loops, *schedule.layouts[0].axes):
            if cut := self.table.names(ids_behind(self.table, name) & whole):
                if name in schedule.loops:
                    yield f"needs all of {cut[0]} at once, but loops over {name}"
                elif name not in cut and self.table[name].parents[1:]:
                    yield f"needs {cut[0]} as an axis of its own, but vectorises {name}"

    def _coverage(self, view: TensorType, loops: Sequence[str], layout: Layout) -> Iterator[str]:
        """The loops and the vectorised axes must reach each element exactly once."""
        if both := [name for name in loops if name in layout.axes]:
            yield f"both loops over {both[0]} and vectorises it"
        reach: dict[str, Size] = {name: self.table[name].size for name in (*loops, *layout.axes)}
        for axis in reversed(self.table.lineage(reach)):
            halves = self.table.halves(axis.name)
            if axis.name not in reach or (
                halves and (axis is halves[0] or halves[0].name not in reach)
            ):
                continue
            for parent in axis.parents:
                if parent in reach:
                    yield f"runs through {parent} twice, once as part of {axis.name}"
                is_window = not halves and len(axis.parents) == 1
                reach[parent] = axis.size if is_window else self.table[parent].size
        for id_, extent in varying_extents(view).items():
            name = self.table.axes[id_].name
            if name not in reach:
                yield f"neither loops over nor vectorises all of {name}"
            elif name not in layout.axes and not self.holds(int.__le__, extent, reach[name]):
                yield f"has the extent {extent} on {name}, of which its loops reach {reach[name]}"

    def _strides(self, layout: Layout, axes: Sequence[VectorAxis]) -> Iterator[str]:
        def are_apart(*sizes: int) -> bool:
            extents, strides = sizes[: len(axes)], sizes[len(axes) :]
            return 0 in extents or (min(strides) >= 0 and is_one_to_one(extents, strides))

        extents = [axis.extent for axis in axes]
        if axes and layout.strides is None:
            yield "has no vectorised strides; ascir-align-strides gives them"
        elif axes and not self.holds(are_apart, *extents, *(axis.stride for axis in axes)):
            yield f"has the layout {layout}, in which a tile {format_list(extents)} overlaps itself"

    def _contiguity(self, op: Access, layout: Layout, axes: Sequence[VectorAxis]) -> Iterator[str]:
        shape, strides = op.view.shape, op.actual_strides
        for name, axis in zip(layout.axes, axes, strict=True):
            if not is_contiguous(Dim(name, shape[dim], strides[dim]) for dim in axis.dims):
                yield f"vectorises {name}, along which it has no single stride in memory"

    def _steps(self, op: ReduceOp, schedule: Schedule) -> Iterator[str]:
        reduced, kept = reduced_axes(op), varying_extents(tensor_of(op.y)).keys()
        for name in schedule.loops:
            along = ids_behind(self.table, name)
            if not along & reduced:
                repeats = name == schedule.loop_axis and self.table[name].size != 1
                if repeats and is_multi_step(self.table, op, name):
                    yield f"would merge the steps of {name}, along which it reduces nothing"
            elif any(self.table.axes[each].kind is AxisKind.BLOCK_OUTER for each in along):
                yield f"reduces along {name}, whose steps run on different cores"
            elif name != schedule.loop_axis:
                yield f"reduces along {name}, but merges only the steps of its loop axis"
            elif not along.isdisjoint(kept) or not is_multi_step(self.table, op, name):
                yield f"loops over {name}, which mixes kept and reduced axes"

    def _instruction(self, op: ReduceOp, schedule: Schedule) -> Iterator[str]:
        x, y = vectorised_sides(self.table, op)
        if [axis.dims for axis in x] != [axis.dims for axis in y]:
            yield "has other vectorised axes than its operand"
        groups = [
            key
            for key, _ in groupby(b.extent == 1 for a, b in zip(x, y, strict=True) if a.extent != 1)
        ]
        if len(groups) > 2:
            yield "has a tile in which kept and reduced axes alternate; loop over the outer ones"
        if any(groups):
            dtype, extents = tensor_of(op.x).dtype, [axis.extent for axis in y]
            is_dense = pattern_of(x, y) is Pattern.AR
            for role, axes, wanted in (
                ("operand", x, aligned_strides([axis.extent for axis in x], dtype)),
                (
                    "result",
                    y,
                    dense_strides(extents) if is_dense else aligned_strides(extents, dtype),
                ),
            ):
                if not self.same(found := tuple(axis.stride for axis in axes), wanted):
                    yield (
                        f"needs the strides {format_list(wanted)} on its {role}, "
                        f"not {format_list(found)}"
                    )
        if op.params and op.params != (derived := reduce_params(self.table, op)):
            yield f"has the parameters {op.params}, but its schedule gives {derived}"

    def _operands(self, op: Operation, schedule: Schedule) -> Iterator[str]:
        """A tile lives until its producer runs again."""
        for value in tensors_among(op.operands):
            source = value.owner
            if not isinstance(source, Operation) or (layout := layout_of(value)) is None:
                continue
            name, own = node_name(source) or source.name, self.places[source]
            shared = shared_length(own, self.places[op])
            varying = varying_extents(tensor_of(value)).keys()
            for loop in own if reads_global_memory(op) else own[shared:]:
                if not ids_behind(self.table, loop.axis).isdisjoint(varying):
                    yield f"takes {name}, but only its last tile outlives the loop over {loop.axis}"
            reduced = reduced_axes(source) if isinstance(source, ReduceOp) else set()
            for loop in own[:shared]:
                if ids_behind(self.table, loop.axis) & reduced:
                    yield f"takes {name} inside the loop over {loop.axis}, before it is complete"
            for axis, each in zip(
                vector_axes(self.table, tensor_of(value), layout), layout.axes, strict=True
            ):
                if axis.dims[1:] and axis.extent != 1 and each not in schedule.layouts[0].axes:
                    yield f"takes {name}, which is vectorised on {each}, and is not itself"
