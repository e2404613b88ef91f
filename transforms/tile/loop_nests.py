"""Along which axes the tiles of an op are independent of each other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from ...dialects.tile import create, elementwise, index, layout, logic, quant, reduce, sort, views
from ...dialects.tile.base import OnAxis, TileOp
from ...dialects.tile.pointwise import Pointwise
from .tiler import shape_of

Axes: TypeAlias = Sequence[int | None]
"""For each axis of a tensor, the loop that cuts it, or `None` if every tile has all of it."""


class LoopNest(NamedTuple):
    """A loop for each entry of the `vec` tile shape. One that no result follows runs once."""

    depth: int
    operands: Sequence[Axes]
    results: Sequence[Axes]


def loop_nest(op: TileOp) -> LoopNest | None:
    """`None` for an op that stays whole."""
    rank = len(shape_of(op.results[0]))
    loops = range(rank)
    match op:
        case elementwise.PreluOp():
            return LoopNest(rank, [loops, [1 if shape_of(op.rhs) != (1,) else None]], [loops])
        case logic.CompareOp(packed=True) | logic.WhereOp(packed=True):
            return _broadcasting(op, _but(rank, rank - 1))
        case Pointwise() | layout.ExpandOp() | reduce.Candidates() | reduce.ReduceAccOp():
            return _broadcasting(op, loops)
        case views.RegisterCopyOp() | layout.TriulOp() | layout.PadOp() | layout.FillPadOp():
            return LoopNest(rank, [loops], [loops])
        case create.VecDupOp() | create.Series():
            return LoopNest(rank, [], [loops])
        case layout.Reordering():
            return LoopNest(rank, [loops], [op.permutation()])
        case index.Take():
            end = op.dim + len(shape_of(op.indices))
            return LoopNest(
                rank, [[*loops[: op.dim], None, *loops[end:]], loops[op.dim : end]], [loops]
            )
        case index.GatherElementOp():
            return LoopNest(rank, [_but(rank, op.dim), loops], [loops])
        case index.Scatter():
            pairs = enumerate(zip(shape_of(op.x), shape_of(op.indices), strict=True))
            return _alike(op, _but(rank, op.dim, *(axis for axis, (m, n) in pairs if m != n)))
        case index.IndexAdd():
            return LoopNest(rank, [axes := _but(rank, op.dim), axes, [None]], [axes])
        case index.OneHotOp():
            return LoopNest(rank, [loops[:-1]], [_but(rank, rank - 1)])
        case index.PagedGather():
            return LoopNest(2, [[None, None], [None, 0], [None, None]], [[0, None]])
        case quant.RowScaled():
            axes = _but(rank, op.dim)
            rows = [each for each in axes if each is not None]
            scales = [axes if len(shape_of(each)) == rank else rows for each in op.tensors[1:]]
            return LoopNest(rank, [loops, *scales], [loops])
        case quant.QuantMxOp():
            return None if op.flat else _alike(op, _but(rank, op.dim, rank - 1))
        case reduce.OnlineSoftmaxOp() | reduce.OnlineSoftmaxUpdateOp():
            return _alike(op, [None, 1])
        case sort.Sort() | reduce.AlongAxis() | reduce.ArgReduction() | layout.ConcatOp():
            return _across(op)
        case (
            sort.OnPairs() | index.MaskedGather() | layout.Shuffle() | layout.DeinterleaveSingleOp()
        ):
            return _alike(op, _but(rank, rank - 1))
        case _:
            return None


def _but(rank: int, *uncut: int) -> Axes:
    return [None if axis in uncut else axis for axis in range(rank)]


def _alike(op: TileOp, axes: Axes) -> LoopNest:
    return LoopNest(len(axes), [axes] * len(op.tensors), [axes] * len(op.results))


def _across(op: OnAxis) -> LoopNest:
    return _alike(op, _but(len(shape_of(op.operands[0])), op.dim))


def _broadcasting(op: TileOp, axes: Axes) -> LoopNest:
    result = shape_of(op.results[0])
    operands = [
        [loop if m == n else None for loop, m, n in zip(axes, shape_of(each), result, strict=True)]
        for each in op.tensors
    ]
    return LoopNest(len(axes), operands, [axes] * len(op.results))
