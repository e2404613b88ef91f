"""A pass of your own: neg(neg(x)) -> x. Run it as `python fold_negations.py GRAPH`."""

import sys
from dataclasses import dataclass

from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ascend_xdsl.dialects import new_context
from ascend_xdsl.dialects.ascir.elementwise import NegOp
from ascend_xdsl.dialects.ascir.graph import GraphOp
from ascend_xdsl.formats import load
from ascend_xdsl.transforms.ascir.graph_pass import GraphPass, erase_unused
from ascend_xdsl.transforms.base import Contract, rewrite


class FoldNegation(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: NegOp, rewriter: PatternRewriter) -> None:
        inner = op.x.owner
        # The types differ if either op also broadcasts.
        if isinstance(inner, NegOp) and inner.x.type == op.y.type:
            rewriter.replace(op, [], [inner.x])
            erase_unused(rewriter, inner)


@dataclass(frozen=True)
class FoldNegations(GraphPass):
    name = "ascir-fold-negations"
    CONTRACT = Contract.EXACT

    def rewrite_graph(self, graph: GraphOp) -> None:
        rewrite(graph, FoldNegation())


if __name__ == "__main__":
    module = load(sys.argv[1])
    FoldNegations().apply(new_context(), module)
    print(module)
