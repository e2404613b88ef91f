"""Finds the part of each tensor that a scheduled op works on, given its loops' indices."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import NamedTuple

from ....dialects.ascend.sizes import Shape, Size, all_of, at_most, maximum, minimum
from ....dialects.ascir.axes import Axis, AxisTable
from ....dialects.ascir.tile_layouts import merged_members
from ....dialects.ascir.types import TensorType


class Span(NamedTuple):
    """A run of indices on an axis."""

    start: Size
    extent: Size
    limit: int = sys.maxsize
    """An index that the run is known to stay below."""


_ALL, _FIRST = Span(0, sys.maxsize), Span(0, 1, 1)


class Box(NamedTuple):
    """The block of a tensor that an op works on in one step."""

    starts: Shape
    shape: Shape
    within: tuple[int, ...]
    """The tensor's shape, with the dimensions of a vectorised merged axis folded into the last."""


class Window(NamedTuple):
    """The indices that an op covers on each axis, in one step of its loops."""

    exists: Size
    """The condition that the loops are not past the end of a tail."""
    spans: Mapping[int, Span]
    folded: Sequence[Sequence[int]]
    """The members of each vectorised merged axis. All of them have the span of that axis."""

    def box(self, view: TensorType, shape: Sequence[int], produced: Sequence[int]) -> Box:
        """Return the block of a tensor that the window covers.

        An axis that the schedule omits stays at index 0 if it is among `produced`, and is taken
        whole otherwise.
        """
        within = list(shape)
        for members in self.folded:
            dims = [view.axes.index(axis) for axis in members if axis in view.axes]
            if dims := [dim for dim in dims if shape[dim] != 1]:
                for dim in dims:
                    within[dim] = prod(shape[dim] for dim in dims) if dim == dims[-1] else 1
        starts, extents = [], []
        for axis, capacity in zip(view.axes, within, strict=True):
            default = _FIRST if axis in produced else _ALL
            start, extent, limit = _FIRST if capacity == 1 else self.spans.get(axis, default)
            if limit > capacity:
                start = minimum(start, capacity)
                extent = minimum(extent, capacity - start)
            starts.append(start)
            extents.append(extent)
        return Box(tuple(starts), tuple(extents), tuple(within))


class Frame:
    """The loops and the vectorised axes of an op, with their sizes known."""

    def __init__(
        self,
        table: AxisTable,
        size: Callable[[Axis], int],
        loops: Sequence[str],
        vector: Sequence[str],
    ) -> None:
        self._table, self._size, self._loops = table, size, loops
        self._children_first = table.lineage([*loops, *vector])[::-1]
        self._vector = {
            name: Span(0, size(table[name])) if len(table[name].parents) == 1 else _ALL
            for name in vector
        }
        groups = (merged_members(table, name) for name in vector)
        self._folded = [[table.ids[name] for name in group] for group in groups if group[1:]]
        self._in_one_piece = {axis.name for axis in table.lineage(vector)}
        self._last: tuple[Shape, Window] | None = None

    def window(self, iterators: Shape) -> Window:
        """Return the window at these iterators. The last is kept for the step's other ops."""
        if self._last is None or self._last[0] != iterators:
            self._last = iterators, self._window(iterators)
        return self._last[1]

    def _window(self, iterators: Shape) -> Window:
        table, conditions = self._table, list[Size]()
        loops = zip(self._loops, iterators, strict=True)
        spans = {**{name: Span(i, 1, self._size(table[name])) for name, i in loops}, **self._vector}
        for axis in self._children_first:
            span = spans[axis.name]
            if halves := table.halves(axis.name):
                outer, inner = (spans.get(half.name, _FIRST) for half in halves)
                start = outer.start * self._size(halves[1]) + inner.start
                size = self._size(table[axis.parents[0]])
                conditions.append(at_most(start, size - 1))
                # Where the window exists, at least one index is left.
                extent = minimum(inner.extent, maximum(size - start, 1))
                spans.setdefault(axis.parents[0], Span(start, extent, size))
            elif len(axis.parents) == 1 or axis.name in self._in_one_piece:
                for parent in axis.parents:
                    spans.setdefault(parent, span)
            else:
                rest = span.start
                for parent in reversed(axis.parents):
                    size = self._size(table[parent])
                    spans.setdefault(parent, Span(rest % size, 1, size))
                    rest //= size
        by_id = {table.ids[name]: span for name, span in spans.items()}
        return Window(all_of(conditions), by_id, self._folded)
