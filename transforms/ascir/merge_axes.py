"""`ascir-merge-axes`: neighbouring axes that every op walks as one become one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise

from xdsl.ir import Operation

from ...dialects.ascend.algebra import provably_equal
from ...dialects.ascend.names import Names
from ...dialects.ascir.axes import Axis
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.memory import Access, LoadLike
from ...dialects.ascir.reduce import SoftmaxOp
from ...dialects.ascir.types import TensorType, tensor_of
from .graph_pass import GraphPass, is_outermost, same_sizes
from .layouts import (
    JOINS,
    REDUCES,
    axis_ids,
    extents_of,
    lay_out_all,
    regrouped,
    rigid_axes,
    views_of,
)

_Pair = tuple[int, int]


@dataclass(frozen=True)
class MergeAxes(GraphPass):
    """Merge neighbouring axes that every op walks as one."""

    name = "ascir-merge-axes"

    def rewrite_graph(self, graph: GraphOp) -> None:
        # Pair by pair: with an extent of 1 in the middle, two pairs may merge but not all three.
        while pairs := _disjoint(_mergeable_pairs(graph)):
            _merge(graph, pairs)


def _mergeable_pairs(graph: GraphOp) -> list[_Pair]:
    """Return the pairs of axes that are neighbours in every view, and that no op keeps apart."""
    ops = list(graph.body.ops)
    rigid = rigid_axes(ops)
    following: dict[int, set[int | None]] = {}
    preceding: dict[int, set[int | None]] = {}
    for axes in {view.axes for op in ops for view in views_of(op)}:
        for before, axis, after in zip((None, *axes), axes, (*axes[1:], None), strict=False):
            preceding.setdefault(axis, set()).add(before)
            following.setdefault(axis, set()).add(after)
    neighbours = {
        (outer, inner)
        for inner, (outer, *others) in preceding.items()
        if outer is not None and not others and following[outer] == {inner}
        if outer not in rigid and inner not in rigid
    }
    if neighbours:
        neighbours.difference_update(*map(_pairs_kept_apart, ops))
    return sorted(neighbours)


def _pairs_kept_apart(op: Operation) -> Iterator[_Pair]:
    views = views_of(op)
    if isinstance(op, REDUCES):
        axes = tensor_of(op.operands[0]).axes
        for dim, pair in enumerate(pairwise(axes)):
            if (dim in op.dims) != (dim + 1 in op.dims):
                yield pair
        views = [tensor_of(operand) for operand in op.operands]
    elif isinstance(op, JOINS):
        if not is_outermost(op.dim, views[0].shape):
            yield views[0].axes[op.dim - 1], views[0].axes[op.dim]
        return
    elif isinstance(op, SoftmaxOp):
        yield from pairwise(views[0].axes[-2:])
    elif isinstance(op, Access):
        yield from _jumps(op)
    for first, second in combinations(set(views), 2):
        yield from _partly_repeated(first, second)


def _jumps(op: Access) -> Iterator[_Pair]:
    """Yield the pairs of axes that do not make one even walk through memory."""
    view, strides = op.view, op.actual_strides
    moving = [dim for dim, extent in enumerate(view.shape) if extent != 1]
    for outer, inner in pairwise(moving):
        # A load copies its innermost dimension element by element if that has gaps.
        is_strided = (
            isinstance(op, LoadLike) and inner == moving[-1] and strides[inner] not in (0, 1)
        )
        if inner == outer + 1 and (
            is_strided or not provably_equal(strides[outer], view.shape[inner] * strides[inner])
        ):
            yield view.axes[outer], view.axes[inner]


def _partly_repeated(first: TensorType, second: TensorType) -> Iterator[_Pair]:
    """Yield the pairs over which one view is broadcast along one axis but not the other."""
    extents = extents_of(second)
    for pair, own in zip(pairwise(first.axes), pairwise(first.shape), strict=True):
        other = tuple(extents.get(axis, 1) for axis in pair)
        if (1, 1) not in (own, other) and not same_sizes(own, other):
            yield pair


def _disjoint(pairs: list[_Pair]) -> list[_Pair]:
    taken: set[int] = set()
    chosen: list[_Pair] = []
    for pair in pairs:
        if taken.isdisjoint(pair):
            taken.update(pair)
            chosen.append(pair)
    return chosen


def _merge(graph: GraphOp, pairs: list[_Pair]) -> None:
    inner_of = dict(pairs)
    kept = sorted(set(axis_ids(graph)).difference(inner_of.values()))
    groups = {axis: position for position, axis in enumerate(kept)}
    lay_out_all(
        graph.body.ops, regrouped(groups | {inner: groups[outer] for outer, inner in pairs})
    )
    if old := graph.axes:
        names = Names(axis.name for axis in old)

        def merged(outer: Axis, inner: Axis) -> Axis:
            return Axis(names.fresh(outer.name + inner.name), outer.size * inner.size)

        graph.axes = [merged(old[i], old[inner_of[i]]) if i in inner_of else old[i] for i in kept]
