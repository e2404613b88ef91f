"""`ascir-broadcast-scalars` and `ascir-broadcast-stored-scalars`."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects.ascend.types import dtype_in
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.layout import BroadcastOp
from ...dialects.ascir.memory import StoreOp
from ...dialects.ascir.pointwise import Pointwise
from ...dialects.ascir.scalars import is_scalar
from ...dialects.ascir.types import TensorType, tensor_of
from ..base import rewrite
from .graph_pass import GraphPass, NodeNames, producer


@dataclass(frozen=True)
class BroadcastScalars(GraphPass):
    """A scalar reaches each user through a broadcast, which users with one view share."""

    name = "ascir-broadcast-scalars"

    def rewrite_graph(self, graph: GraphOp) -> None:
        rewrite(graph, _BroadcastOperands(NodeNames(graph)))


@dataclass(frozen=True)
class BroadcastStoredScalars(GraphPass):
    """A store that a scalar feeds gets a broadcast of its own."""

    name = "ascir-broadcast-stored-scalars"

    def rewrite_graph(self, graph: GraphOp) -> None:
        rewrite(graph, _BroadcastStored(NodeNames(graph)))


def _feed(rewriter: PatternRewriter, store: StoreOp, whole: SSAValue) -> None:
    """Give `store` a tensor that has its view, so that it needs none of its own."""
    store.operands[0] = whole
    store.shape = store.axes = None
    rewriter.notify_op_modified(store)


@dataclass
class _BroadcastOperands(RewritePattern):
    names: NodeNames
    made: dict[tuple[SSAValue, TensorType], SSAValue] = field(default_factory=dict, init=False)

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: Pointwise | StoreOp, rewriter: PatternRewriter) -> None:
        view = op.view if isinstance(op, StoreOp) else tensor_of(op.y)
        if not view.rank:
            return
        for position, operand in enumerate(op.operands):
            if is_scalar(operand):
                whole = self._broadcast(operand, view.with_dtype(dtype_in(operand)), rewriter)
                if isinstance(op, StoreOp):
                    _feed(rewriter, op, whole)
                else:
                    op.operands[position] = whole
                    rewriter.notify_op_modified(op)

    def _broadcast(self, scalar: SSAValue, view: TensorType, rewriter: PatternRewriter) -> SSAValue:
        if (scalar, view) not in self.made:
            broadcast = BroadcastOp(scalar, type=view)
            self.names.insert(rewriter, broadcast, producer(scalar), "{}_broadcast")
            self.made[scalar, view] = broadcast.y
        return self.made[scalar, view]


@dataclass
class _BroadcastStored(RewritePattern):
    names: NodeNames

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: StoreOp, rewriter: PatternRewriter) -> None:
        if is_scalar(op.x):
            broadcast = BroadcastOp(op.x, type=op.view)
            _feed(rewriter, op, self.names.insert(rewriter, broadcast, op, "scalar_broadcast_{}").y)
