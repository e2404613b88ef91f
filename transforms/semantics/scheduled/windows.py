"""From the indices of a scheduled op's loops to the part of each tensor that it works on."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import NamedTuple

from ....dialects.ascir.axes import Axis, AxisTable
from ....dialects.ascir.types import TensorType
from ...scheduling.layouts import merged_members

Span = tuple[int, int]
"""The first index on an axis, and how many follow."""

_ALL: Span = (0, sys.maxsize)
_FIRST: Span = (0, 1)


class Box(NamedTuple):
    starts: tuple[int, ...]
    shape: tuple[int, ...]
    within: tuple[int, ...]
    """The tensor's shape, with the dimensions of a vectorised merged axis folded into the last."""


class Window(NamedTuple):
    spans: Mapping[int, Span]
    folded: Sequence[Sequence[int]]
    """The members of each vectorised merged axis. All of them have the span of that axis."""

    def box(self, view: TensorType, shape: Sequence[int], produced: Sequence[int]) -> Box:
        """An axis that the schedule omits stays at index 0, unless it is not among `produced`."""
        within = list(shape)
        for members in self.folded:
            dims = [view.axes.index(axis) for axis in members if axis in view.axes]
            if dims := [dim for dim in dims if shape[dim] != 1]:
                for dim in dims:
                    within[dim] = prod(shape[each] for each in dims) if dim == dims[-1] else 1
        starts, extents = [], []
        for axis, room in zip(view.axes, within, strict=True):
            default = _FIRST if axis in produced else _ALL
            start, count = _FIRST if room == 1 else self.spans.get(axis, default)
            starts.append(min(start, room))
            extents.append(min(count, room - starts[-1]))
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
            name: (0, size(table[name])) if len(table[name].parents) == 1 else _ALL
            for name in vector
        }
        groups = (merged_members(table, name) for name in vector)
        self._folded = [[table.ids[name] for name in group] for group in groups if group[1:]]
        self._in_one_piece = {axis.name for axis in table.lineage(vector)}

    def window(self, indices: Mapping[str, int]) -> Window | None:
        """`None` past the end of a tail."""
        spans = {**{name: (indices[name], 1) for name in self._loops}, **self._vector}
        for axis in self._children_first:
            start, count = spans[axis.name]
            if halves := self._table.halves(axis.name):
                outer, inner = (spans.get(half.name, _FIRST) for half in halves)
                start = outer[0] * self._size(halves[1]) + inner[0]
                count = min(inner[1], self._size(self._table[axis.parents[0]]) - start)
                if count <= 0:
                    return None
                spans.setdefault(axis.parents[0], (start, count))
            elif len(axis.parents) == 1 or axis.name in self._in_one_piece:
                for parent in axis.parents:
                    spans.setdefault(parent, (start, count))
            else:
                for parent in reversed(axis.parents):
                    start, index = divmod(start, self._size(self._table[parent]))
                    spans.setdefault(parent, (index, 1))
        return Window({self._table.ids[name]: span for name, span in spans.items()}, self._folded)
