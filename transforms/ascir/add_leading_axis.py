"""`ascir-add-leading-axis` and `ascir-expand-scalars`: a first axis of size 1 to loop over."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter

from ...dialects.ascend.names import Names
from ...dialects.ascir.axes import Axis
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.memory import LoadOp, ScalarDataOp
from ...dialects.ascir.types import TensorType, tensor_of
from ..base import replace
from .graph_pass import GraphPass
from .layouts import REDUCES, Dim, is_rigid, lay_out_all, unchanged, views_of


@dataclass(frozen=True)
class AddLeadingAxis(GraphPass):
    """Add a first axis to a graph that reduces over all axes, so that the cores have one."""

    name = "ascir-add-leading-axis"

    def rewrite_graph(self, graph: GraphOp) -> None:
        ops = list(graph.body.ops)
        if any(map(is_rigid, ops)) or not any(map(_reduces_every_axis, ops)):
            return
        lay_out_all(ops, lambda view: _with_leading_axis(view) if view.rank else ())
        if graph.axes:
            _declare_leading_axis(graph)


@dataclass(frozen=True)
class ExpandScalars(GraphPass):
    """In a graph that computes on scalars alone, each value becomes a tensor of one element."""

    name = "ascir-expand-scalars"

    def rewrite_graph(self, graph: GraphOp) -> None:
        ops = [op for op in graph.body.ops if views_of(op)]
        if not ops or any(is_rigid(op) or any(view.rank for view in views_of(op)) for op in ops):
            return
        for op in ops:
            if isinstance(op, ScalarDataOp):
                # It has no view. A load of its buffer reads the same element.
                replace(
                    PatternRewriter(op), op, LoadOp(op.buffer, offset=op.offset, type=op.y.type)
                )
        lay_out_all(graph.body.ops, _with_leading_axis)
        _declare_leading_axis(graph)


def _reduces_every_axis(op: Operation) -> bool:
    return isinstance(op, REDUCES) and 0 < len(op.dims) == tensor_of(op.operands[0]).rank


def _with_leading_axis(view: TensorType) -> list[Dim]:
    return [Dim(0, 1), *(dim._replace(axis=dim.axis + 1) for dim in unchanged(view))]


def _declare_leading_axis(graph: GraphOp) -> None:
    name = Names(axis.name for axis in graph.axes).fresh("axis_1d")
    graph.axes = [Axis(name, 1), *graph.axes]
