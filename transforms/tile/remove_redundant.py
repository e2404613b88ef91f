"""PyPTO's RemoveRedundantReshape and RemoveRedundantOp."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, op_type_rewrite_pattern

from ...dialects.ascend.sizes import product
from ...dialects.ascend.writes import is_continued
from ...dialects.tile.extents import minus
from ...dialects.tile.layout import ExpandOp
from ...dialects.tile.views import Reading, RegisterCopyOp, ReshapeOp, Writing
from ..base import AscendPass, rewrite, set_operands
from .blocks import (
    BlockPattern,
    forward,
    is_assemble,
    is_output_or_overwritten,
    is_view,
    memory_of,
    remove_unused,
)
from .merge_views import MergeViews
from .valid_shapes import valid_shapes


@dataclass(frozen=True)
class RemoveRedundantReshapes(AscendPass):
    """Drops reshapes that change nothing, and those that only another reshape reads."""

    name = "tile-remove-redundant-reshapes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite(op, SkipReshape(valid_shapes(op)))


@dataclass(frozen=True)
class RemoveRedundantOps(AscendPass):
    """Drops copies that change nothing, and tiles that are cut out only to be put together."""

    name = "tile-remove-redundant-ops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        remove_unused(op)
        held = valid_shapes(op)
        rewrite(op, DropCopy(held), SkipReshape(held), FoldRoundTrip(held))
        MergeViews().apply(ctx, op)


class SkipReshape(BlockPattern):
    """reshape(reshape(x)) -> reshape(x), and reshape(x) -> x if it has the shape of x."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ReshapeOp, rewriter: PatternRewriter) -> None:
        inner = op.x.owner
        if isinstance(inner, ReshapeOp) and self._keeps_all(inner) and self._keeps_all(op):
            set_operands(rewriter, op, [inner.x, *op.operands[1:]])
            if not inner.result.uses:
                rewriter.erase(inner)
        if self.is_same_block(op.x, op.result):
            forward(rewriter, op, op.x)

    def _keeps_all(self, op: ReshapeOp) -> bool:
        before, after = self.held.get(op.x), self.held.get(op.result)
        return before is not None and after is not None and product(before) == product(after)


class DropCopy(BlockPattern):
    """Replaces a view, assemble, expand or register copy of all of x, in its memory, by x."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if is_view(view := cast(Reading, op)):
            stays = view.memory in (None, memory_of(view.x))
            is_copy = stays and not view.transposes and not any(view.offsets)
        elif is_assemble(write := cast(Writing, op)):
            is_alone = write.into is None and not is_continued(write.result)
            needs_own = is_output_or_overwritten(write.result) and not write.x.has_one_use()
            is_copy = is_alone and not needs_own and not any(write.offsets)
        else:
            is_copy = isinstance(op, ExpandOp | RegisterCopyOp)
        if is_copy and self.is_same_block(op.operands[0], op.results[0]):
            forward(rewriter, op, op.operands[0])


class FoldRoundTrip(BlockPattern):
    """Replaces views of x that are assembled as they lay in x by one view of x."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: Writing, rewriter: PatternRewriter) -> None:
        if is_output_or_overwritten(op.result) or not (pieces := self.pieces_of(op.result)):
            return
        views = [cast(Reading, piece.x.owner) for piece in pieces]
        if not all(is_view(view) and not view.transposes and not view.memory for view in views):
            return
        origins = {
            (view.x, minus(view.offsets, piece.offsets))
            for view, piece in zip(views, pieces, strict=True)
        }
        x, offsets = origins.pop()
        if origins or x not in self.held:
            return
        view = self.view_like(op.result, x, offsets)
        rewriter.replace(op, view)
        if not any(offsets) and self.is_same_block(x, view.result):
            forward(rewriter, view, x)
