"""Along which axes the tiles of an op are independent, as `TileOp.iteration_space` says it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from ..ascend.base import AscendOp
from ..ascend.types import static_shape

Axes: TypeAlias = Sequence[int | None]
"""For each axis of a tensor, the loop that cuts it, or `None` if every tile has all of it."""


class IterationSpace(NamedTuple):
    """A loop for each entry of the `vec` tile shape. One that no result follows runs once."""

    depth: int
    operands: Sequence[Axes]
    results: Sequence[Axes]


def axes_of(op: AscendOp, *uncut: int) -> Axes:
    """A loop for each axis of the first result, except those `uncut`, where -1 is the last."""
    rank = len(static_shape(op.results[0]))
    return [None if axis in uncut or axis - rank in uncut else axis for axis in range(rank)]


def space(operands: Sequence[Axes], result: Axes) -> IterationSpace:
    return IterationSpace(len(result), operands, [result])


def alike(op: AscendOp, *uncut: int) -> IterationSpace:
    """All operands and results are cut in one way."""
    axes = axes_of(op, *uncut)
    return IterationSpace(len(axes), [axes] * len(op.tensors), [axes] * len(op.results))


def broadcasting(op: AscendOp, *uncut: int) -> IterationSpace:
    """As `alike`, but each tile takes an axis whole along which its operand is repeated."""
    axes, result = axes_of(op, *uncut), static_shape(op.results[0])
    operands = [
        [loop if m == n else None for loop, m, n in zip(axes, shape, result, strict=True)]
        for shape in map(static_shape, op.tensors)
    ]
    return IterationSpace(len(axes), operands, [axes] * len(op.results))
