"""`ascir-remove-scalar-broadcasts`: ops that can take a scalar take it unbroadcast."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascir import elementwise as arithmetic
from ...dialects.ascir import logic
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.layout import BroadcastOp
from ...dialects.ascir.scalars import broadcast_sources, is_scalar
from ...dialects.ascir.types import tensor_of
from ..base import rewrite, set_operands
from .graph_pass import GraphPass, erase_unused

_COMMUTATIVE = (
    *(arithmetic.AddOp, arithmetic.MulOp, arithmetic.MaximumOp, arithmetic.MinimumOp),
    *(logic.EqOp, logic.NeOp, logic.LogicalAndOp, logic.LogicalOrOp),
)
_SCALAR_POSITIONS: dict[type[Operation], set[int]] = {
    **{op: {1} for op in (*_COMMUTATIVE, logic.LtOp, logic.LeOp, logic.GtOp, logic.GeOp)},
    **{op: {0, 1} for op in (arithmetic.SubOp, arithmetic.DivOp, arithmetic.TrueDivOp)},
    **{op: {1, 2} for op in (logic.SelectOp, logic.WhereOp)},
    arithmetic.PowOp: {0, 1},
    arithmetic.ClipByValueOp: {0, 1, 2},
    logic.MaskedFillOp: {0, 2},
}
"""The operands that each op's kernel takes as scalars."""


@dataclass(frozen=True)
class RemoveScalarBroadcasts(GraphPass):
    """A broadcast of one element goes if all its users take a scalar, swapped if need be."""

    name = "ascir-remove-scalar-broadcasts"

    def rewrite_graph(self, graph: GraphOp) -> None:
        rewrite(
            graph, _RemoveBroadcast(architecture_of(graph).generation, broadcast_sources(graph))
        )


@dataclass
class _RemoveBroadcast(RewritePattern):
    generation: int
    sources: dict[SSAValue, SSAValue]

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: BroadcastOp, rewriter: PatternRewriter) -> None:
        source = self.sources[op.y]
        # 3510's vector functions take a scalar node, but no tensor of one element.
        if not (_has_one_element(source) and (self.generation == 1 or is_scalar(source))):
            return
        swaps = {use.operation: self._needs_swap(use.operation, op.y) for use in op.y.uses}
        if not swaps or None in swaps.values():
            return
        for user, needs_swap in swaps.items():
            if needs_swap:
                set_operands(rewriter, user, user.operands[::-1])
        rewriter.replace_all_uses_with(op.y, source)
        erase_unused(rewriter, op)

    def _needs_swap(self, user: Operation, value: SSAValue) -> bool | None:
        """Return whether `user` must swap its operands to take `value` as a scalar.

        The result is `None` if it cannot do so in either order.
        """
        if type(user) not in _SCALAR_POSITIONS:
            return None
        scalars = {i for i, x in enumerate(user.operands) if x is value or _has_one_element(x)}
        if isinstance(user, arithmetic.PowOp) and self.generation == 1 and len(scalars) == 2:
            return None
        if scalars <= _SCALAR_POSITIONS[type(user)]:
            return False
        return True if isinstance(user, _COMMUTATIVE) and scalars == {0} else None


def _has_one_element(value: SSAValue) -> bool:
    return all(extent == 1 for extent in tensor_of(value).shape)
