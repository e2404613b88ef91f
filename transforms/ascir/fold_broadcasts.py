"""`ascir-fold-broadcasts`: broadcast(broadcast(x)) -> broadcast(x)."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.layout import BroadcastOp
from ..base import rewrite, set_operands
from .graph_pass import GraphPass


@dataclass(frozen=True)
class FoldBroadcasts(GraphPass):
    """Fold a chain of broadcasts into its last, where each of the others has one user."""

    name = "ascir-fold-broadcasts"

    def rewrite_graph(self, graph: GraphOp) -> None:
        rewrite(graph, _FoldBroadcast())


class _FoldBroadcast(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: BroadcastOp, rewriter: PatternRewriter) -> None:
        inner = op.x.owner
        if isinstance(inner, BroadcastOp) and inner.y.has_one_use():
            set_operands(rewriter, op, [inner.x])
            rewriter.erase(inner)
