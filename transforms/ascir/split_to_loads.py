"""`ascir-split-to-loads`: split(load) -> one load for each piece."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects.ascend.sizes import Size
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.layout import SplitOp
from ...dialects.ascir.memory import LoadLike
from ...dialects.ascir.types import tensor_of
from ..base import rewrite
from .graph_pass import GraphPass, NodeNames, erase_unused, is_outermost, variant
from .layouts import set_address


@dataclass(frozen=True)
class SplitToLoads(GraphPass):
    """Replace a split of a load by one load for each piece that is used."""

    name = "ascir-split-to-loads"

    any_dim: bool = False
    """Also take splits along an inner dimension, which give strided loads."""

    def rewrite_graph(self, graph: GraphOp) -> None:
        rewrite(graph, _LoadPieces(self.any_dim, NodeNames(graph)))


@dataclass
class _LoadPieces(RewritePattern):
    any_dim: bool
    names: NodeNames

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: SplitOp, rewriter: PatternRewriter) -> None:
        whole = op.x.owner
        if not isinstance(whole, LoadLike):
            return
        if not (self.any_dim or is_outermost(op.dim, whole.view.shape)):
            return
        strides = whole.actual_strides
        start: Size = 0
        for position, piece in enumerate(op.outputs):
            if piece.first_use:
                load = variant(whole, [whole.buffer], [piece.type])
                set_address(load, strides, whole.offset + start * strides[op.dim])
                self.names.insert(rewriter, load, op, f"{{}}_load_{position}")
                rewriter.replace_all_uses_with(piece, load.y)
            start += tensor_of(piece).shape[op.dim]
        erase_unused(rewriter, op)
