"""Affine maps from a loop nest to the elements of a tensor, and how they pass through views."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...dialects.ascend.sizes import Shape, Size

Ints = tuple[int, ...]


class Bounded(int):
    """An extent that is known only at run time. Its value as an integer is its capacity.

    Addresses are computed from the capacity, as if the tensor were padded, and only the loops end
    at `actual`. So a loop over such an extent is never split, cut, or merged into the loop outside
    it.
    """

    actual: Size

    def __new__(cls, capacity: int, actual: Size) -> Bounded:
        extent = super().__new__(cls, capacity)
        extent.actual = actual
        return extent

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bounded) and (int(self), self.actual) == (int(other), other.actual)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((int(self), self.actual))


def actual(extents: Sequence[int]) -> Shape:
    """Return `extents` with each `Bounded` one replaced by its run-time size."""
    return tuple(extent.actual if isinstance(extent, Bounded) else extent for extent in extents)


def is_static(extents: Sequence[int]) -> bool:
    """Return whether all `extents` are known before the run."""
    return not any(isinstance(extent, Bounded) for extent in extents)


def times(outer: int, inner: int) -> int:
    """Return the extent of two loops that are merged. Only the outer may be `Bounded`."""
    if isinstance(outer, Bounded):
        return Bounded(outer * inner, outer.actual * inner)
    return outer * inner


def row_major(shape: Sequence[int]) -> Ints:
    """Return the strides of a dense tensor of `shape`, with 0 for each axis of extent 1."""
    return tuple(math.prod(shape[axis + 1 :]) * (shape[axis] != 1) for axis in range(len(shape)))


class Access(NamedTuple):
    """Iteration `i` of a nest touches element `offset + sum(i * steps)`, in row-major order."""

    offset: Any
    """An integer, except that an offset in memory may be known only at run time."""
    steps: Ints

    def bounds(self, extents: Ints) -> tuple[int, int]:
        """Return the least and the greatest position that loops of these `extents` touch."""
        reaches = [step * (extent - 1) for step, extent in zip(self.steps, extents, strict=True)]
        return (
            self.offset + sum(reach for reach in reaches if reach < 0),
            self.offset + sum(reach for reach in reaches if reach > 0),
        )

    def split(self, loop: int, inner: int) -> Access:
        """Return the access after `loop` is split in two, of which the inner has extent `inner`."""
        step = self.steps[loop]
        return Access(self.offset, (*self.steps[:loop], step * inner, *self.steps[loop:]))

    def shifted(self, loop: int, start: int) -> Access:
        """Return the access for a nest in which `loop` starts at its iteration `start`."""
        return Access(self.offset + self.steps[loop] * start, self.steps)

    def picked(self, loops: Sequence[int | None]) -> Access:
        """Return the access for a nest of just these `loops`. `None` is a new loop, of step 0."""
        return Access(self.offset, tuple(0 if i is None else self.steps[i] for i in loops))


class Layout(NamedTuple):
    """A tensor of `shape` whose element `i` is element `offset + sum(i * strides)` of another."""

    shape: Ints
    offset: Any
    strides: Ints

    @classmethod
    def dense(cls, shape: Ints) -> Layout:
        return cls(shape, 0, row_major(shape))

    @property
    def access(self) -> Access:
        return Access(self.offset, self.strides)

    def coalesced(self) -> Layout:
        """Return the same map in the fewest dimensions."""
        shape: list[int] = []
        strides: list[int] = []
        for extent, stride in zip(self.shape, self.strides, strict=True):
            if extent == 1:
                continue
            if shape and strides[-1] == stride * extent:
                shape[-1], strides[-1] = shape[-1] * extent, stride
            else:
                shape.append(extent)
                strides.append(stride)
        return Layout(tuple(shape), self.offset, tuple(strides))

    @property
    def is_dense(self) -> bool:
        return self.offset == 0 and self.coalesced().strides in ((), (1,))

    def joined(self, following: Layout) -> Layout | None:
        """Return both layouts as one block if `following` continues this one, and else `None`."""
        if self.strides != following.strides:
            return None
        for axis, stride in enumerate(self.strides):
            before, after = self.shape[:axis], self.shape[axis + 1 :]
            own, added = self.shape[axis], following.shape[axis]
            is_next = following.offset == self.offset + own * stride
            if is_next and following.shape == (*before, added, *after):
                return self._replace(shape=(*before, own + added, *after))
        return None

    def compose(self, access: Access, extents: Ints) -> Access | None:
        """Turn an access to this view into one to its source, or `None` if that is not affine."""
        shape, offset, strides = self.coalesced()
        if (indices := coordinates(access, extents, shape)) is None:
            return None
        return combine(indices, strides, offset, len(extents))


def coordinates(access: Access, extents: Ints, shape: Ints) -> list[Access] | None:
    """Split a row-major `access` into one index for each dimension of `shape`.

    The result is `None` if an index would carry into the next within loops of these `extents`.
    """

    def digits(flat: int) -> list[int]:
        rest, found = abs(flat), []
        for extent in reversed(shape[1:]):
            rest, digit = divmod(rest, extent)
            found.append(digit)
        return [digit if flat > 0 else -digit for digit in (rest, *reversed(found))]

    if len(shape) <= 1:
        return [access][: len(shape)]
    steps = (step if extent > 1 else 0 for step, extent in zip(access.steps, extents, strict=True))
    columns = zip(digits(access.offset), *map(digits, steps), strict=True)
    indices = [Access(offset, tuple(steps)) for offset, *steps in columns]
    for index, extent in zip(indices, shape, strict=True):
        low, high = index.bounds(extents)
        if low < 0 or high >= extent:
            return None
    return indices


def combine(indices: Sequence[Access], strides: Sequence[int], offset: int, rank: int) -> Access:
    """Return the access `offset + sum(indices * strides)`, for a nest of `rank` loops."""
    pairs = list(zip(indices, strides, strict=True))
    return Access(
        offset + sum(index.offset * stride for index, stride in pairs),
        tuple(sum(index.steps[loop] * stride for index, stride in pairs) for loop in range(rank)),
    )


def helpful_split(access: Access, extents: Ints, shape: Ints) -> tuple[int, int] | None:
    """Return a loop that runs over two dimensions of `shape`, and the extent to split it at.

    The result is `None` if there is no such loop.
    """
    for boundary in filter(None, row_major(shape)):
        for loop, (step, extent) in enumerate(zip(access.steps, extents, strict=True)):
            if step and boundary % step == 0 and not isinstance(extent, Bounded):
                inner = boundary // abs(step)
                if 1 < inner < extent and extent % inner == 0:
                    return loop, inner
    return None
