"""The parts of a tensor that nothing has written, while they are a few boxes at fixed places."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

Box = tuple[tuple[int, Any], ...]
"""A start and an end on each axis. An end may lie beyond the tensor, and may be infinite."""


class Holes(NamedTuple):
    """The undefined elements of a tensor, as boxes."""

    boxes: tuple[Box, ...]

    @classmethod
    def everywhere(cls, rank: int) -> Holes:
        """Return the holes of a tensor of which nothing has been written."""
        return cls((((0, math.inf),) * rank,))

    def within(self, offsets: Sequence[int], extents: Sequence[Any]) -> Holes:
        """Return the holes that lie in a block, with positions relative to that block."""
        moved = (
            tuple(
                (max(start - at, 0), min(end - at, extent))
                for (start, end), at, extent in zip(box, offsets, extents, strict=True)
            )
            for box in self.boxes
        )
        return Holes(tuple(filter(_has_elements, moved)))

    def transposed(self, order: Sequence[int]) -> Holes:
        """Return the holes of the tensor after a transpose by `order`."""
        return Holes(tuple(tuple(box[axis] for axis in order) for box in self.boxes))

    def overwritten(self, offsets: Sequence[int], extents: Sequence[int], new: Holes) -> Holes:
        """Return the holes that are left once a block, which has the holes `new`, is written."""
        block = tuple((at, at + extent) for at, extent in zip(offsets, extents, strict=True))
        kept = (part for box in self.boxes for part in _outside(box, block))
        added = new.within([0] * len(block), extents).within(
            [-at for at in offsets], [math.inf] * len(block)
        )
        return Holes((*kept, *added.boxes))


NO_HOLES = Holes(())


def _has_elements(box: Box) -> bool:
    return all(start < end for start, end in box)


def _outside(box: Box, block: Box) -> Iterator[Box]:
    """The parts of `box` that `block` leaves. Tiles in row-major order leave one for each axis."""
    common = tuple((max(a, c), min(b, d)) for (a, b), (c, d) in zip(box, block, strict=True))
    if not _has_elements(common):
        yield box
        return
    for axis, ((start, end), (first, last)) in enumerate(zip(box, common, strict=True)):
        for side in ((start, first), (last, end)):
            if side[0] < side[1]:
                yield (*common[:axis], side, *box[axis + 1 :])
