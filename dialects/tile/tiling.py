"""Iteration spaces: the axes along which an op can be cut into independent tiles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from ..ascend.base import AscendOp
from ..ascend.types import static_shape

Axes: TypeAlias = Sequence[int | None]
"""For each axis of a tensor, the loop that cuts it, or `None` if every tile has all of it."""


class IterationSpace(NamedTuple):
    """The loops that cut an op into tiles, and the loop that each axis of each tensor follows.

    There is a loop for each entry of the `vec` tile shape. One that no result follows runs once.
    """

    depth: int
    operands: Sequence[Axes]
    results: Sequence[Axes]


def axes_of(op: AscendOp, *uncut: int) -> Axes:
    """Return a loop for each axis of the first result, but none for those `uncut` (-1 is last)."""
    rank = len(static_shape(op.results[0]))
    return [None if axis in uncut or axis - rank in uncut else axis for axis in range(rank)]


def space(operands: Sequence[Axes], result: Axes) -> IterationSpace:
    """Return the iteration space of an op with one result, which has a loop for each axis."""
    return IterationSpace(len(result), operands, [result])


def alike(op: AscendOp, *uncut: int) -> IterationSpace:
    """Return the iteration space in which all operands and results are cut in the same way."""
    axes = axes_of(op, *uncut)
    return IterationSpace(len(axes), [axes] * len(op.tensors), [axes] * len(op.results))


def broadcasting(op: AscendOp, *uncut: int) -> IterationSpace:
    """Return what `alike` does, but leave an operand uncut along an axis where it is repeated."""
    axes, result = axes_of(op, *uncut), static_shape(op.results[0])
    operands = [
        [loop if m == n else None for loop, m, n in zip(axes, shape, result, strict=True)]
        for shape in map(static_shape, op.tensors)
    ]
    return IterationSpace(len(axes), operands, [axes] * len(op.results))
