"""`ascir-unify-dtypes`, upstream's dtype consistency: give each op the dtype that it runs in."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir.base import AscirOp
from ...dialects.ascir.cast import CastOp
from ...dialects.ascir.dtype_support import support_of
from ...dialects.ascir.elementwise import ReluOp, SignOp
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.logic import Predicate
from ...numerics.casts.rules import is_exact
from ..base import BlockOrder, Contract, rewrite, set_operands
from .graph_pass import GraphPass, NodeNames, erase_unused, same_layout
from .widening import Widener, chip_casts

_EXACT_THROUGH_FLOATS = (ReluOp, SignOp)
"""Other integer ops overflow, or divide by zero, in another way as floats."""


@dataclass(frozen=True)
class UnifyDtypes(GraphPass):
    """Put casts around the ops that the chip widens. Then fold, share and delete casts."""

    name = "ascir-unify-dtypes"

    keep_rounding: bool = False
    """Round between two widened ops too, which makes the pass exact."""
    allow_lossy: bool = False
    """Also compute integer sums, products and quotients as floats, where the chip does."""

    @property
    def contract(self) -> Contract:
        return Contract.EXACT if self.keep_rounding else Contract.EXCESS_PRECISION

    def rewrite_graph(self, graph: GraphOp) -> None:
        # Copies go first, so that they do not stand between two widened ops.
        rewrite(graph, _SimplifyCast())
        widener = Widener(NodeNames(graph), self.keep_rounding)
        rewrite(graph, _WidenOp(widener, self.allow_lossy))
        widener.erase_unused_narrowings(PatternRewriter(graph))
        rewrite(graph, _SimplifyCast())


@dataclass
class _WidenOp(RewritePattern):
    widener: Widener
    allow_lossy: bool

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: AscirOp, rewriter: PatternRewriter) -> None:
        if isinstance(op, CastOp):
            unrounded = self.widener.unrounded(op.x)
            if unrounded and unrounded.type == op.y.type:
                rewriter.replace(op, [], [unrounded])
            return
        supported = support_of(type(op), architecture_of(op))
        if not supported or not supported.computed_in:
            return
        dtype = dtype_in(op.operands[0])
        if (wide := supported.computed_in.get(dtype)) is None:
            return
        may_differ = wide.is_float != dtype.is_float and not isinstance(op, _EXACT_THROUGH_FLOATS)
        if may_differ and not self.allow_lossy:
            return
        if isinstance(op, Predicate):
            self.widener.widen_operands(op, {dtype: wide}, rewriter)
        else:
            self.widener.widen(op, {dtype: wide}, rewriter)


@dataclass
class _SimplifyCast(RewritePattern):
    """Deletes copies, takes two exact casts in one step, and shares equal casts of a value."""

    seen: dict[Hashable, CastOp] = field(default_factory=dict[Hashable, CastOp])
    order: BlockOrder = field(default_factory=BlockOrder)

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: CastOp, rewriter: PatternRewriter) -> None:
        inner = op.x.owner
        if isinstance(inner, CastOp) and not op.is_copy() and _are_one_widening(inner, op):
            set_operands(rewriter, op, [inner.x])
            erase_unused(rewriter, inner)
        if same := self._same_value(op):
            rewriter.replace(op, [], [same])

    def _same_value(self, op: CastOp) -> SSAValue | None:
        if op.x.type == op.y.type:
            return op.x
        key = (op.x, op.y.type, op.rounding())
        if (earlier := self.seen.get(key)) and self.order.precedes(earlier, op):
            return earlier.y
        self.seen[key] = op
        return None


def _are_one_widening(inner: CastOp, outer: CastOp) -> bool:
    return (
        is_exact(inner.source, inner.target)
        and is_exact(outer.source, outer.target)
        and same_layout(inner.x, inner.y)
        and chip_casts(outer, inner.source, outer.target)
    )
