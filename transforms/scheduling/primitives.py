"""The steps of which a schedule is made: split, merge, reorder, vectorise, align.

    scheduler = Scheduler(graph)
    outer, inner = scheduler.tile_split("z0", 4)
    scheduler.block_split(outer, 2)
    scheduler.vectorize([inner, "z1"])

They do as they are told; `check.problems` says whether the outcome is legal.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from xdsl.ir import Operation

from ...dialects.ascend.attributes import format_list
from ...dialects.ascend.locations import OpError, errors_at
from ...dialects.ascend.names import Names
from ...dialects.ascend.shapes import dense_strides
from ...dialects.ascend.sizes import Size, apply, product, symbol
from ...dialects.ascir.axes import Axis, AxisKind, AxisTable
from ...dialects.ascir.base import AscirOp
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.memory import StoreOp
from ...dialects.ascir.reduce import ReduceOp
from ...dialects.ascir.reduce_params import Pattern
from ...dialects.ascir.schedule import Layout, Schedule
from ...dialects.ascir.scheduled_ops import (
    axes_in,
    layout_of,
    reduced_axes,
    schedule_of,
    written_views,
)
from ...dialects.ascir.tile_layouts import aligned_strides, dims_along, ids_behind, vector_axes
from ...dialects.ascir.types import TensorType, tensor_of
from ...numerics.errors import AscendError
from .ordering import Phase, phases, reorder_body, tiled_ops
from .reduce_params import pattern_of


class AxisMaker:
    """Derives axes, under upstream's names. It changes no graph."""

    def __init__(self, graph: GraphOp) -> None:
        axes = graph.axes or _implied_axes(graph)
        self._names = Names()
        self.table = AxisTable(replace(axis, name=self._names.fresh(axis.name)) for axis in axes)

    def _derive(self, name: str, size: Size, kind: AxisKind, *parents: str) -> str:
        return self.table.add(Axis(self._names.fresh(name), size, kind, parents)).name

    def split(self, name: str, size: Size | None, *, block: bool = False) -> tuple[str, str]:
        """The outer and the inner half. Without `size` the inner one gets a symbol of its own."""
        parent, (big, small) = self.table[name], "Bb" if block else "Tt"
        if size is None:
            size = 1 if parent.size == 1 else symbol(self._names.fresh(f"{name}{small}_size"))
        if isinstance(size, int) and size < 1:
            raise AscendError(f"cannot split {name} into parts of size {size}")
        outer_kind, inner_kind = (
            (AxisKind.BLOCK_OUTER, AxisKind.BLOCK_INNER)
            if block
            else (AxisKind.TILE_OUTER, AxisKind.TILE_INNER)
        )
        outer = self._derive(name + big, apply("ceildiv", parent.size, size), outer_kind, name)
        return outer, self._derive(name + small, size, inner_kind, name)

    def merge(self, names: Sequence[str]) -> str:
        size = product(self.table[name].size for name in names)
        return self._derive("".join(names), size, AxisKind.MERGED, *names)

    def resized(self, name: str, size: Size) -> str:
        """An axis for tensors whose extent on `name` is not its size."""
        if self.table[name].size == size:
            return name
        return self._derive(f"{name}r", size, AxisKind.MERGED, name)


def _implied_axes(graph: GraphOp) -> list[Axis]:
    sizes: dict[int, Size] = {}
    for op in graph.body.ops:
        for view in written_views(op):
            for axis, extent in zip(view.axes, view.shape, strict=True):
                if sizes.get(axis, 1) == 1:
                    sizes[axis] = extent
    return [Axis(f"z{axis}", sizes.get(axis, 1)) for axis in range(max(sizes, default=-1) + 1)]


class Scheduler:
    """Changes the schedules of all the ops of a graph, or of `ops`, one step at a time."""

    def __init__(self, graph: GraphOp, ops: Iterable[Operation] | None = None) -> None:
        self.graph, self._maker = graph, AxisMaker(graph)
        self.table = self._maker.table
        self._ops = tiled_ops(graph.body.ops) if ops is None else tiled_ops(ops)
        self._hint = Schedule(self.table.names(sorted(axes_in(self._ops))))

    def tile_split(self, axis: str, size: Size | None = None) -> tuple[str, str]:
        """Cut `axis` into tiles of `size`, and return the outer and the inner axis."""
        self._require([axis])
        halves = self._maker.split(axis, size)
        self._substitute([axis], halves)
        return halves

    def block_split(self, axis: str, size: Size | None = None) -> tuple[str, str]:
        """Give each core `size` steps of `axis`, and return the outer and the inner axis."""
        self._require([axis])
        halves = self._maker.split(axis, size, block=True)
        self._substitute([axis], halves)
        return halves

    def merge(self, axes: Sequence[str]) -> str:
        """One axis that runs through `axes` in row-major order, in the place of the first."""
        if len(axes) < 2:
            raise AscendError(f"needs two or more axes to merge, found {format_list(axes)}")
        self._require(axes)
        merged = self._maker.merge(axes)
        self._substitute(axes, [merged])
        return merged

    def reorder(self, axes: Sequence[str]) -> None:
        """Put `axes` in this order, in the places that they have among the others."""
        self._require(axes, may_be_vectorised=True)

        def reordered(schedule: Schedule) -> Schedule:
            wanted = iter(axes)
            order = tuple(next(wanted) if name in axes else name for name in schedule.order)
            loop_axis = order[len(schedule.loops) - 1] if schedule.loops else schedule.loop_axis
            return replace(schedule, order=order, loop_axis=loop_axis)

        self._update(axes, reordered)

    def vectorize(self, axes: Sequence[str] = (), *, align: bool = True) -> None:
        """Hold `axes` in the buffer and loop over the rest. By default, all from the first tile."""
        for name in axes:
            self.table[name]
        orders = {op: (op.schedule or self._hint).order for op in self._ops}
        if not axes:
            tails = (self._from_first_tile(order) for order in dict.fromkeys(orders.values()))
            axes = [name for tail in tails for name in tail]
        reorder_body(
            self.graph, vectorize(self.table, orders, set(axes), list(self.graph.body.ops))
        )
        self.graph.axes = self.table.axes
        set_strides(self.table, self._ops, align=align)

    def _from_first_tile(self, order: Sequence[str]) -> Sequence[str]:
        kinds = [self.table[name].kind for name in order]
        looped = [
            i for i, kind in enumerate(kinds) if kind.is_outer or kind is AxisKind.BLOCK_INNER
        ]
        after = max(looped, default=-1) + 1
        tiles = (i for i in range(after, len(order)) if kinds[i] is AxisKind.TILE_INNER)
        return order[next(tiles, after) :]

    def _require(self, axes: Sequence[str], *, may_be_vectorised: bool = False) -> None:
        """Check before anything changes that each op has all of `axes` or none."""
        wanted = {self.table[name].name for name in axes}
        if len(wanted) != len(axes):
            raise AscendError(f"names an axis twice in {format_list(axes)}")
        found = False
        for op in self._ops:
            schedule = op.schedule or self._hint
            present = wanted.intersection(schedule.order)
            found |= bool(present)
            if present and present != wanted:
                raise OpError(op, f"has only some of {format_list(axes)} in its schedule")
            in_buffer = (name for layout in schedule.layouts for name in layout.axes)
            if not may_be_vectorised and not wanted.isdisjoint(in_buffer):
                raise OpError(op, f"is already vectorised on {format_list(axes)}; do that last")
        if not found:
            raise AscendError(f"has no op that is scheduled on {format_list(axes)}")

    def _substitute(self, old: Sequence[str], new: Sequence[str]) -> None:
        def substituted(schedule: Schedule) -> Schedule:
            def apply_to(names: Sequence[str]) -> tuple[str, ...]:
                first = next((name for name in names if name in old), None)
                parts = (new if name == first else () if name in old else [name] for name in names)
                return tuple(name for part in parts for name in part)

            loop_axis = apply_to(schedule.loops)[-1] if schedule.loops else schedule.loop_axis
            return replace(schedule, order=apply_to(schedule.order), loop_axis=loop_axis)

        self._update(old, substituted)

    def _update(self, axes: Sequence[str], change: Callable[[Schedule], Schedule]) -> None:
        self.graph.axes = self.table.axes
        for op in self._ops:
            schedule = op.schedule or self._hint
            op.schedule = change(schedule) if axes[0] in schedule.order else schedule
            op.properties.pop("params", None)


def vectorize(
    table: AxisTable,
    orders: dict[AscirOp, tuple[str, ...]],
    vector: set[str],
    ops: Sequence[Operation],
) -> list[Operation]:
    """Give the ops of `orders` loop axes and vectorised axes, and return `ops` in running order.

    An op that does not vary along the loops of a reduction runs before them or after them.
    """
    reduced = {axis for op in orders if isinstance(op, ReduceOp) for axis in reduced_axes(op)}
    used = axes_in(orders)
    stepping: dict[str, set[int]] = {}
    for name in {name for order in set(orders.values()) for name in order} - vector:
        if (along := ids_behind(table, name) & used) <= reduced:
            stepping[name] = along
    phase = phases(ops, set().union(*stepping.values()))
    for op, order in orders.items():
        loops = [name for name in order if name not in vector]
        inner = [name for name in order if name in vector]
        running = list(loops)
        while running and running[-1] in stepping and phase[op] is not Phase.DURING:
            running.pop()
        layouts = tuple(_layout_on(table, view, inner) for view in written_views(op))
        op.schedule = Schedule((*loops, *inner), running[-1] if running else None, layouts)
    return sorted(ops, key=phase.__getitem__)


def _layout_on(table: AxisTable, view: TensorType, vector: Sequence[str]) -> Layout:
    dims = {name: along for name in vector if (along := dims_along(table, view, name))}
    return Layout(tuple(sorted(dims, key=dims.__getitem__)))


def set_strides(table: AxisTable, ops: Iterable[Operation], *, align: bool = True) -> None:
    """Make each tile row-major in the order of its vectorised axes, with rows aligned or dense."""
    for op in ops:
        if isinstance(op, AscirOp) and (schedule := schedule_of(op)):
            with errors_at(op):
                pairs = zip(written_views(op), schedule.layouts, strict=True)
                layouts = tuple(_with_strides(table, op, *pair, align) for pair in pairs)
            op.schedule = replace(schedule, layouts=layouts)
            op.properties.pop("params", None)


def _with_strides(
    table: AxisTable, op: Operation, view: TensorType, layout: Layout, align: bool
) -> Layout:
    source = layout_of(op.x) if isinstance(op, StoreOp | ReduceOp) else None
    if isinstance(op, StoreOp) and source and (source.axes, op.x.type) == (layout.axes, view):
        return replace(layout, strides=source.strides)
    axes = vector_axes(table, view, Layout(layout.axes))
    if isinstance(op, ReduceOp) and source and axes:
        # The instruction writes the result of each row right after that of the row before.
        align &= pattern_of(vector_axes(table, tensor_of(op.x), source), axes) is Pattern.RA
    extents = [axis.extent for axis in axes]
    strides = aligned_strides(extents, view.dtype) if align else dense_strides(extents)
    return replace(layout, strides=strides or None)


def align_strides(graph: GraphOp) -> None:
    set_strides(AxisTable(graph.axes), graph.body.ops)


def unschedule(graph: GraphOp) -> None:
    """Make `graph` a hint graph again."""
    axes, last_used = list(graph.axes), max(axes_in(graph.body.ops), default=-1)
    while len(axes) > last_used + 1 and axes[-1].parents:
        axes.pop()
    graph.axes = axes
    for op in graph.body.ops:
        op.properties.pop("schedule", None)
        op.properties.pop("params", None)
