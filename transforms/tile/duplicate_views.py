"""PyPTO's DuplicateOp."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects.tile.base import TileOp
from ...dialects.tile.index import GatherInL1Op
from ...dialects.tile.views import Memory, ViewOp
from ..base import AscendPass, insert, rewrite, set_operands


@dataclass(frozen=True)
class DuplicateViews(AscendPass):
    """Gives each op that computes its own copy of a view, so that the graph can be cut there."""

    name = "tile-duplicate-views"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite(op, TakeOwnViews(), reverse=True)


class TakeOwnViews(RewritePattern):
    """Gives an op its own clone of each shared view that it reads.

    Views into the cube's buffers stay shared, and so does a view that another view reads.
    """

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: TileOp, rewriter: PatternRewriter) -> None:
        for value in dict.fromkeys(op.operands):
            source = value.owner
            if isinstance(source, ViewOp):
                is_for_cube = source.memory in (Memory.L1, Memory.BT, Memory.FIX)
                stays = isinstance(op, ViewOp) or is_for_cube
            else:
                stays = not isinstance(source, GatherInL1Op)
            if stays or all(use.operation is op for use in value.uses):
                continue
            assert isinstance(source, TileOp)
            own = insert(rewriter, source.clone(), like=source).results[0]
            set_operands(
                rewriter, op, (own if operand is value else operand for operand in op.operands)
            )
