"""Running a graph as it is scheduled: block by block, and tile by tile.

A value is the last tile that its op gave, as on the device. So an illegal schedule still runs, and
gives wrong values; `ascir-check-schedule` says why.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple, cast

from xdsl.ir import Operation, OpResult, SSAValue

from ....dialects.ascend.attributes import architecture_of
from ....dialects.ascend.functions import returned
from ....dialects.ascend.places import blaming
from ....dialects.ascend.sizes import Size, span
from ....dialects.ascir.axes import Axis, AxisTable
from ....dialects.ascir.graph import GraphOp
from ....dialects.ascir.memory import Access, LoadLike, StoreOp
from ....dialects.ascir.reduce import ReduceOp
from ....dialects.ascir.schedule import Layout, Schedule
from ....dialects.ascir.split_views import Dim, is_contiguous
from ....dialects.ascir.types import TensorType, tensor_of
from ....numerics.errors import AscendError
from ....numerics.layout import is_one_to_one
from ....numerics.limits import TILE_STEPS
from ...scheduling.layouts import strides_by_dim, vector_axes
from ...scheduling.nest import Item, Loop, loop_nest, walk
from ...scheduling.nodes import (
    layout_of,
    reads_global_memory,
    schedule_of,
    written_views,
)
from ..ascir.layout import aligned
from ..ascir.memory import blank_buffer
from ..backend import Backend, Tensor
from ..meaning import function_meaning
from .ops import TileOps
from .reduce import SteppedReduce
from .windows import Box, Frame, Window

Ints = tuple[int, ...]


@function_meaning.register
def _graph(graph: GraphOp, b: Backend, arguments: Sequence[Tensor]) -> list[Tensor]:
    if _is_ready(graph):
        with blaming(graph):
            run = _Run(graph, b, arguments)
            if run.has_tiles():
                return run.outputs()
    return function_meaning.dispatch(Operation)(graph, b, arguments)


def _is_ready(graph: GraphOp) -> bool:
    """A dump from the middle of scheduling has split axes and tiles, but no loop axes yet."""
    schedules = list(filter(None, map(schedule_of, graph.body.ops)))
    if any(schedule.loop_axis for schedule in schedules):
        return True
    return bool(schedules) and not any(axis.kind.is_outer for axis in graph.axes)


class _Tile(NamedTuple):
    value: Tensor
    starts: Ints


class _Node:
    """What stays the same from one run of an op to the next."""

    def __init__(self, run: _Run, op: Operation, schedule: Schedule) -> None:
        self.op, self.views = op, written_views(op)
        self.loop_axis = schedule.loop_axis if schedule.loops else None
        self.produced = [axis for view in self.views for axis in view.axes]
        layouts = [*schedule.layouts]
        self.buffer_strides = [
            run.buffer_strides(*pair) for pair in zip(self.views, layouts, strict=True)
        ]
        if isinstance(op, ReduceOp):
            self.reduce = SteppedReduce(run.b, run.table, op, self.loop_axis)
            layouts += filter(None, [layout_of(op.x)])
        vector = sorted({name for layout in layouts for name in layout.axes})
        self.frame = run.frame(schedule.loops, tuple(vector))
        if isinstance(op, Access):
            self.offset, self.strides = run.size(op.offset), run.sizes(op.actual_strides)
            shape = run.sizes(op.view.shape)
            for axis in vector_axes(run.table, op.view, layouts[0]):
                if not is_contiguous(Dim("", shape[i], self.strides[i]) for i in axis.dims):
                    raise AscendError("has no single stride in memory along a merged axis")
        self.whole_results: tuple[Tensor, ...] | None = None


class _Run:
    def __init__(self, graph: GraphOp, b: Backend, arguments: Sequence[Tensor]) -> None:
        self.graph, self.b, self.table = graph, b, AxisTable(graph.axes)
        self._ops = TileOps(b, architecture_of(graph))
        self._whole: dict[SSAValue, Tensor] = dict(
            zip(graph.body.block.args, arguments, strict=True)
        )
        self._tiles: dict[SSAValue, _Tile] = {}
        self._memory: dict[SSAValue, SSAValue] = {}
        """For a buffer that a later store fills in place, the first value of its chain."""
        self._sizes: dict[Size, int] = {}
        self._indices: dict[str, int] = {}
        self._nodes: dict[Operation, _Node] = {}
        self._frames: dict[tuple[Sequence[str], Sequence[str]], Frame] = {}
        self._windows: dict[Frame, Window | None] = {}

    def size(self, size: Size) -> int:
        if (known := self._sizes.get(size)) is None:
            if not isinstance(known := self.b.size(size), int):
                raise AscendError(
                    f"@{self.graph.sym_name.data} is scheduled, so it needs a value for the size "
                    f"{size}; bind it, or drop the schedule with ascir-unschedule"
                )
            self._sizes[size] = known
        return known

    def sizes(self, sizes: Sequence[Size]) -> Ints:
        return tuple(map(self.size, sizes))

    def _axis_size(self, axis: Axis) -> int:
        if (size := self.size(axis.size)) < 1:
            raise AscendError(f"is scheduled on the axis {axis.name}, of size {size}")
        return size

    def has_tiles(self) -> bool:
        views = {view for op in self.graph.body.ops for view in written_views(op)}
        return all(min(self.sizes(view.shape), default=1) > 0 for view in views)

    def frame(self, loops: Sequence[str], vector: Sequence[str]) -> Frame:
        if (loops, vector) not in self._frames:
            self._frames[loops, vector] = Frame(self.table, self._axis_size, loops, vector)
        return self._frames[loops, vector]

    def buffer_strides(self, view: TensorType, layout: Layout) -> Ints | None:
        """The strides of a layout in which elements share a place. Any other changes nothing."""
        axes = vector_axes(self.table, view, layout)
        extents = self.sizes([axis.extent for axis in axes])
        if is_one_to_one(extents, self.sizes([axis.stride for axis in axes])):
            return None
        return self.sizes(strides_by_dim(axes, view.rank))

    def _steps(self, name: str) -> int:
        axis = self.table[name]
        if axis.kind.is_inner and len(axis.parents) == 1:
            return min(self._axis_size(axis), self._axis_size(self.table[axis.parents[0]]))
        return self._axis_size(axis)

    def outputs(self) -> list[Tensor]:
        items, results = loop_nest(self.graph), returned(self.graph)
        runs = (prod(self._steps(loop.axis) for loop in loops) for _, loops in walk(items))
        TILE_STEPS.check(sum(runs), "has a schedule that")
        last_item: dict[SSAValue, int] = {}
        for position, item in enumerate(items):
            for op, _ in walk([item]):
                if isinstance(op, StoreOp) and self._continues(op):
                    self._memory[op.buffer] = self._home(op.operands[1])
                last_item.update(
                    (self._home(each), position) for each in (*op.operands, *op.results)
                )
        last_item.update((self._home(each), len(items)) for each in results)
        dying: list[list[SSAValue]] = [[] for _ in range(len(items) + 1)]
        for value, position in last_item.items():
            dying[position].append(value)
        for item, values in zip(items, dying, strict=False):
            self._run(item)
            self._nodes.clear()
            for value in values:
                self._whole.pop(value, None)
                self._tiles.pop(value, None)
        return [self._held(each) for each in results]

    @staticmethod
    def _continues(op: StoreOp) -> bool:
        into = op.into
        return isinstance(into, OpResult) and into.has_one_use() and isinstance(into.op, StoreOp)

    def _home(self, value: SSAValue) -> SSAValue:
        return self._memory.get(value, value)

    def _held(self, value: SSAValue) -> Tensor:
        if (home := self._home(value)) not in self._whole:
            raise AscendError("uses a value before it is defined")
        return self._whole[home]

    def _run(self, item: Item) -> None:
        if isinstance(item, Loop):
            for index in range(self._steps(item.axis)):
                self._indices[item.axis] = index
                self._windows.clear()
                for each in item.body:
                    self._run(each)
            self._windows.clear()
            return
        with blaming(item):
            if (node := self._nodes.get(item)) is None:
                if (schedule := schedule_of(item)) is None:
                    results = self.b.evaluate(item, tuple(map(self._held, item.operands)))
                    self._whole.update(zip(map(self._home, item.results), results, strict=True))
                    return
                node = self._nodes[item] = _Node(self, item, schedule)
            if node.frame not in self._windows:
                self._windows[node.frame] = node.frame.window(self._indices)
            if window := self._windows[node.frame]:
                self._run_tile(node, window)

    def _box(self, node: _Node, window: Window, view: TensorType) -> Box:
        return window.box(view, self.sizes(view.shape), node.produced)

    def _run_tile(self, node: _Node, window: Window) -> None:
        b, op = self.b, node.op
        boxes = [self._box(node, window, view) for view in node.views]
        if isinstance(op, StoreOp):
            self._store(node, op, self._operand(node, window, op.x), boxes[0])
            return
        if isinstance(op, LoadLike):
            start = self._address(node, boxes[0])
            results = [b.read(self._held(op.buffer), start, boxes[0].shape, node.strides)]
        elif reads_global_memory(op):
            results = map(self._part, self._whole_results(node), boxes)
        else:
            operands = [self._operand(node, window, each) for each in op.operands]
            if isinstance(op, ReduceOp):
                index = self._indices[node.loop_axis] if node.loop_axis else 0
                results = [node.reduce.step(operands[0], index)]
            else:
                results = self._ops.apply(op, operands, lambda v: self._box(node, window, v).shape)
        for value, x, box, strides in zip(
            op.results, results, boxes, node.buffer_strides, strict=True
        ):
            self._tiles[value] = _Tile(self._as_laid_out(b.fit(x, box.shape), strides), box.starts)

    def _as_laid_out(self, x: Tensor, strides: Ints | None) -> Tensor:
        if strides is None:
            return x
        b, shape = self.b, self.b.shape(x)
        memory = b.write(b.zeros((span(shape, strides),), b.dtype(x)), x, 0, strides)
        return b.read(memory, 0, shape, strides)

    def _part(self, whole: Tensor, box: Box) -> Tensor:
        return self.b.slice(self.b.reshape(whole, box.within), box.starts, box.shape)

    def _operand(self, node: _Node, window: Window, value: SSAValue) -> Tensor:
        return self._fetch(value, self._box(node, window, tensor_of(value)))

    def _fetch(self, value: SSAValue, box: Box) -> Tensor:
        """`box` of `value` if the last tile holds it, and else whatever that tile holds."""
        if (tile := self._tiles.get(value)) is None:
            return self._part(self._held(value), box)
        held = cast(Ints, self.b.shape(tile.value))
        offsets = tuple(a - b for a, b in zip(box.starts, tile.starts, strict=True))
        if all(0 <= o <= n - m for o, m, n in zip(offsets, box.shape, held, strict=True)):
            return self.b.slice(tile.value, offsets, box.shape)
        return self.b.fit(tile.value, box.shape)

    def _whole_results(self, node: _Node) -> tuple[Tensor, ...]:
        operands = node.op.operands
        if node.whole_results is None or any(map(layout_of, operands)):
            shapes = [self.sizes(tensor_of(each).shape) for each in operands]
            boxes = (Box((0,) * len(shape), shape, shape) for shape in shapes)
            node.whole_results = self.b.evaluate(node.op, tuple(map(self._fetch, operands, boxes)))
        return node.whole_results

    @staticmethod
    def _address(node: _Node, box: Box) -> int:
        return node.offset + sum(i * s for i, s in zip(box.starts, node.strides, strict=True))

    def _store(self, node: _Node, op: StoreOp, x: Tensor, box: Box) -> None:
        b, home = self.b, self._home(op.buffer)
        if home not in self._whole:
            self._whole[home] = (
                b.copy(self._held(op.into)) if op.into else blank_buffer(b, op, b.dtype(x))
            )
        x = b.broadcast(aligned(b, x, tensor_of(op.x), op.view), box.shape)
        x = self._as_laid_out(x, node.buffer_strides[0])
        self._whole[home] = b.write(self._whole[home], x, self._address(node, box), node.strides)
