"""PyPTO's MergeViewAssemble."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.pattern_rewriter import PatternRewriter, op_type_rewrite_pattern
from xdsl.transforms.dead_code_elimination import RemoveUnusedOperations

from ...dialects.ascend.sizes import apply
from ...dialects.ascend.types import static_shape
from ...dialects.tile.extents import plus
from ...dialects.tile.views import Reading, Writing
from ..base import AscendPass, rewrite
from .blocks import BlockPattern, is_assemble, is_view, remove_unused
from .valid_shapes import valid_shapes


@dataclass(frozen=True)
class MergeViews(AscendPass):
    """Makes one view of a chain of views, and one assemble of a chain of them. Drops dead ops."""

    name = "tile-merge-views"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        remove_unused(op)
        held = valid_shapes(op)
        rewrite(op, MergeViewOfView(held))
        # Backwards, so that the inner assembles are gone before their own turn comes.
        rewrite(op, RemoveUnusedOperations(), MergeAssembleOfAssembles(held), reverse=True)


class MergeViewOfView(BlockPattern):
    """view(view(x, a), b) -> view(x, a + b), unless the inner one goes to another memory."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: Reading, rewriter: PatternRewriter) -> None:
        inner = cast(Reading, op.x.owner)
        if not (is_view(op) and is_view(inner)) or inner.transposes:
            return
        if inner.memory not in (None, op.memory) or not {op.result, inner.x} <= self.held.keys():
            return
        # Unless the inner view is whole, the outer one may claim more than `x` has room for.
        if op.valid is not None and not inner.never_fails and not self._stays_inside(op):
            return
        offsets = plus(inner.offsets, op.offsets)
        rewriter.replace(op, self.view_like(op.result, inner.x, offsets, like=op))

    def _stays_inside(self, op: Reading) -> bool:
        """Return whether `op` reads nothing but the valid block of its operand."""
        if op.transposes or op.x not in self.held:
            return False
        held = self.held[op.result]
        found = self.extents_of_view(op.x, op.offsets, static_shape(op.result))
        return all(a == b or apply("le", a, b) == 1 for a, b in zip(held, found, strict=True))


class MergeAssembleOfAssembles(BlockPattern):
    """assemble(assemble(x, a), b) -> assemble(x, a + b), if the inner ones fill their tensor."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: Writing, rewriter: PatternRewriter) -> None:
        merged: list[Writing] = []
        into = op.into
        pending = [(op.x, op.offsets)] if is_assemble(op) else []
        while pending:
            x, offsets = pending.pop()
            if pieces := x.has_one_use() and self.pieces_of(x):
                pending += [(piece.x, plus(offsets, piece.offsets)) for piece in reversed(pieces)]
            elif x is not op.x:
                chain: dict[str, Any] = {"into": into} if into else {"valid": op.valid}
                at = offsets if any(offsets) else None
                merged.append(type(op)(x, at=at, type=op.result.type, **chain))
                into = merged[-1].result
        if merged:
            if op.result in self.held:
                self.held[merged[-1].result] = self.held[op.result]
            rewriter.replace(op, merged)
