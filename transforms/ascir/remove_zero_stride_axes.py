"""`ascir-remove-zero-stride-axes`: drop the axes along which no view moves."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.ir import Operation

from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.reduce import SoftmaxOp
from ...dialects.ascir.types import tensor_of
from .graph_pass import GraphPass
from .layouts import (
    JOINS,
    REDUCES,
    axis_ids,
    extents_of,
    lay_out_all,
    reduced_axes,
    regrouped,
    rigid_axes,
    views_of,
)


@dataclass(frozen=True)
class RemoveZeroStrideAxes(GraphPass):
    """An axis goes if its extent is 1 in every view, unless that holds for all axes."""

    name = "ascir-remove-zero-stride-axes"

    def rewrite_graph(self, graph: GraphOp) -> None:
        ops = list(graph.body.ops)
        views = {view for op in ops for view in views_of(op)}
        moving = {axis for view in views for axis, n in extents_of(view).items() if n != 1}
        kept = sorted(moving.union(rigid_axes(ops), *(_needed(op, moving) for op in ops)))
        if moving and len(kept) < len(axis_ids(graph)):
            lay_out_all(
                graph.body.ops, regrouped({axis: position for position, axis in enumerate(kept)})
            )
            if graph.axes:
                graph.axes = [graph.axes[axis] for axis in kept]


def _needed(op: Operation, moving: set[int]) -> Iterator[int]:
    """Yield the axes that `op` must keep even if their extent is 1."""
    if isinstance(op, REDUCES):
        # The first axis is the one that is spread over the cores.
        yield from tensor_of(op.operands[0]).axes[:1]
        if moving.isdisjoint(reduced := reduced_axes(op)):
            yield from reduced
    elif isinstance(op, JOINS):
        yield tensor_of(op.operands[0]).axes[op.dim]
    elif isinstance(op, SoftmaxOp):
        yield tensor_of(op.x).axes[-1]
