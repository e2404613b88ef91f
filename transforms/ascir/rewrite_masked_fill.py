"""`ascir-rewrite-masked-fill`: masked_fill(x, mask, value) -> select(mask, value, x)."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.logic import MaskedFillOp, SelectOp
from ..base import rewrite
from .graph_pass import GraphPass


@dataclass(frozen=True)
class RewriteMaskedFill(GraphPass):
    """Replace each masked fill by a select."""

    name = "ascir-rewrite-masked-fill"
    KEEPS_SCHEDULE = True

    def rewrite_graph(self, graph: GraphOp) -> None:
        rewrite(graph, _ToSelect())


class _ToSelect(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: MaskedFillOp, rewriter: PatternRewriter) -> None:
        select = SelectOp(op.mask, op.value, op.x, type=op.y.type, schedule=op.schedule)
        select.attributes.update(op.attributes)
        rewriter.replace(op, select)
