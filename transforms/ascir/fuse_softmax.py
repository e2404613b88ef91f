"""`ascir-fuse-softmax`: e / sum(e), with e = exp(x - max(x)), -> softmax(x)."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir.dtype_support import support
from ...dialects.ascir.elementwise import SubOp, TrueDivOp
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.layout import BroadcastOp
from ...dialects.ascir.reduce import MaxOp, ReduceOp, SoftmaxOp, SumOp
from ...dialects.ascir.transcendental import ExpOp
from ...dialects.ascir.types import tensor_of
from ...numerics.dtypes import BF16, F16, F32
from ..base import Contract, rewrite
from .graph_pass import GraphPass, NodeNames, erase_unused, same_layout


@dataclass(frozen=True)
class FuseSoftmax(GraphPass):
    """Fuses the ops of a softmax over the last dimension, on a chip that has Softmax."""

    name = "ascir-fuse-softmax"
    CONTRACT = Contract.EXCESS_PRECISION

    def rewrite_graph(self, graph: GraphOp) -> None:
        if support("Softmax", architecture_of(graph)):
            rewrite(graph, _FuseSoftmax(NodeNames(graph)))


@dataclass
class _FuseSoftmax(RewritePattern):
    names: NodeNames

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: TrueDivOp, rewriter: PatternRewriter) -> None:
        exp = op.x1.owner
        if not isinstance(exp, ExpOp) or not _reduces_rows(op.x2, SumOp, exp.y):
            return
        sub = exp.x.owner
        if not isinstance(sub, SubOp) or not _reduces_rows(sub.x2, MaxOp, sub.x1):
            return
        x = sub.x1
        if dtype_in(x) not in (F16, BF16, F32) or not _only_inner_users(sub, exp):
            return
        if not all(same_layout(x, step.y) for step in (sub, exp, op)):
            return
        softmax = self.names.insert(rewriter, SoftmaxOp(x, type=op.y.type), op, "{}_softmax")
        rewriter.replace_all_uses_with(op.y, softmax.y)
        erase_unused(rewriter, op)


def _reduces_rows(value: SSAValue, kind: type[ReduceOp], x: SSAValue) -> bool:
    """Return whether `value` has one user and is a `kind` of `x` over its last dimension."""
    if isinstance(value.owner, BroadcastOp) and value.has_one_use():
        value = value.owner.x
    reduce = value.owner
    return (
        isinstance(reduce, kind)
        and value.has_one_use()
        and reduce.x is x
        and reduce.dims == (tensor_of(x).rank - 1,)
    )


def _only_inner_users(sub: SubOp, exp: ExpOp) -> bool:
    return sub.y.has_one_use() and exp.y.uses.get_length() == 2
