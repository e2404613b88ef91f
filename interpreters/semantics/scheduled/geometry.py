"""The sizes of a scheduled graph's loops and tiles in one run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod

from ....dialects.ascend.sizes import Size
from ....dialects.ascir.axes import Axis, AxisTable
from ....dialects.ascir.graph import GraphOp
from ....dialects.ascir.loop_nest import Item, walk
from ....dialects.ascir.schedule import Layout
from ....dialects.ascir.scheduled_ops import schedule_of, written_views
from ....dialects.ascir.tile_layouts import strides_by_dim, vector_axes
from ....dialects.ascir.types import TensorType
from ....numerics.errors import AscendError
from ....numerics.layout import is_one_to_one
from .windows import Frame

Ints = tuple[int, ...]


def has_loops(graph: GraphOp) -> bool:
    """Whether the graph's schedules are complete enough to be run.

    A dump from the middle of scheduling has split axes and tiles, but no loop axes yet.
    """
    schedules = list(filter(None, map(schedule_of, graph.body.ops)))
    if any(schedule.loop_axis for schedule in schedules):
        return True
    return bool(schedules) and not any(axis.kind.is_outer for axis in graph.axes)


class Geometry:
    """A scheduled graph's axes, with the numbers that their sizes have in one run."""

    def __init__(self, graph: GraphOp, value_of: Callable[[Size], int]) -> None:
        self.graph, self.table, self._value_of = graph, AxisTable(graph.axes), value_of
        self._sizes: dict[Size, int] = {}
        self._frames: dict[tuple[Sequence[str], Sequence[str]], Frame] = {}

    def size(self, size: Size) -> int:
        """Return the value of a size in this run."""
        if (known := self._sizes.get(size)) is None:
            known = self._sizes[size] = self._value_of(size)
        return known

    def sizes(self, sizes: Sequence[Size]) -> Ints:
        """Return the values of several sizes in this run."""
        return tuple(map(self.size, sizes))

    def _axis_size(self, axis: Axis) -> int:
        if (size := self.size(axis.size)) < 1:
            raise AscendError(f"is scheduled on the axis {axis.name}, of size {size}")
        return size

    def has_tiles(self) -> bool:
        """Whether every tensor of the graph has elements, so that there is something to tile."""
        views = {view for op in self.graph.body.ops for view in written_views(op)}
        return all(min(self.sizes(view.shape), default=1) > 0 for view in views)

    def steps(self, name: str) -> int:
        """The trip count of the loop along an axis."""
        axis = self.table[name]
        if axis.kind.is_inner and len(axis.parents) == 1:
            return min(self._axis_size(axis), self._axis_size(self.table[axis.parents[0]]))
        return self._axis_size(axis)

    def runs(self, items: Sequence[Item]) -> int:
        """Return how many times an op runs on a tile, summed over all the ops of `items`."""
        return sum(prod(self.steps(loop.axis) for loop in loops) for _, loops in walk(items))

    def frame(self, loops: Sequence[str], vector: Sequence[str]) -> Frame:
        """Return the `Frame` of these loops and vectorised axes, which ops that have them share."""
        if (loops, vector) not in self._frames:
            self._frames[loops, vector] = Frame(self.table, self._axis_size, loops, vector)
        return self._frames[loops, vector]

    def buffer_strides(self, view: TensorType, layout: Layout) -> Ints | None:
        """Return the strides of a layout in which elements overlap, or `None` for any other.

        Only such a layout can change values.
        """
        axes = vector_axes(self.table, view, layout)
        extents = self.sizes([axis.extent for axis in axes])
        if is_one_to_one(extents, self.sizes([axis.stride for axis in axes])):
            return None
        return self.sizes(strides_by_dim(axes, view.rank))
