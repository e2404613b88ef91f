"""What the clean-up passes ask about views and assembles, and how they run."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.traits import IsTerminator
from xdsl.transforms.dead_code_elimination import RemoveUnusedOperations

from ...dialects.ascend.shapes import swap_last_two
from ...dialects.ascend.sizes import Shape
from ...dialects.ascend.types import dtype_in, static_shape
from ...dialects.ascend.writes import is_continued, is_write
from ...dialects.tile.base import TileOp
from ...dialects.tile.extents import clamp, minus
from ...dialects.tile.views import AssembleOp, ContractOp, Memory, Reading, SliceOp, ViewOp, Writing
from ..base import rewrite

_CELLS_PER_PIECE = 16
"""Pieces that cut a tensor into more cells than this are too irregular to be worth a look."""


@dataclass
class BlockPattern(RewritePattern):
    """The base of the patterns that need the valid extents of values."""

    held: dict[SSAValue, Shape]
    """The valid extents of the values for which they are known."""

    def is_same_block(self, a: SSAValue, b: SSAValue) -> bool:
        """Return whether `a` and `b` have the same type, and the same known valid extents."""
        return a.type == b.type and a in self.held and self.held[a] == self.held.get(b)

    def extents_of_view(self, x: SSAValue, offsets: Shape, capacity: Sequence[int | None]) -> Shape:
        """Return the valid extents of a view of `x` that has no `valid` of its own."""
        return tuple(map(clamp, minus(self.held[x], offsets), capacity))

    def view_like(
        self, result: SSAValue, x: SSAValue, offsets: Shape, like: Reading | None = None
    ) -> Reading:
        """Return a view of `x` that has the type and the valid extents of `result`."""
        valid, flips = self.held[result], like is not None and like.transposes
        found = self.extents_of_view(x, offsets, swap_last_two(static_shape(result), flips))
        clauses = {
            **(like.clause_values() if like else {}),
            "at": offsets if any(offsets) else None,
            "valid": None if swap_last_two(found, flips) == valid else valid,
        }
        view = (type(like) if like else ViewOp)(x, type=result.type, **clauses)
        self.held[view.result] = valid
        return view

    def pieces_of(self, whole: SSAValue) -> list[Writing] | None:
        """Return the assembles that give `whole`, in order, if they fill it exactly, or `None`."""
        pieces: list[Writing] = []
        value: SSAValue | None = whole
        while value is not None:
            if not is_assemble(op := value.owner) or (pieces and not value.has_one_use()):
                return None
            pieces.append(cast(Writing, op))
            value = pieces[-1].into
        fits = whole in self.held and all(
            self.held.get(piece.x)
            == self.extents_of_view(whole, piece.offsets, static_shape(piece.x))
            for piece in pieces
        )
        return pieces[::-1] if fits and _cover(pieces, whole.type) else None


def _cover(pieces: Sequence[Writing], whole: Attribute) -> bool:
    """Return whether the pieces' blocks lie inside a tensor of that type and leave no gap."""
    capacity = static_shape(whole)
    blocks = [list(zip(piece.offsets, static_shape(piece.x), strict=True)) for piece in pieces]
    if not all(isinstance(n, int) for n in itertools.chain(capacity, *itertools.chain(*blocks))):
        return False
    # The edges of the blocks cut the tensor into cells, each of which some block must cover.
    spans = [[(at, at + n) for at, n in block] for block in cast(list[list[tuple]], blocks)]
    cuts = [sorted({edge for span in axis for edge in span}) for axis in zip(*spans, strict=True)]
    count = math.prod(len(edges) - 1 for edges in cuts)
    if [(edges[0], edges[-1]) for edges in cuts] != [(0, extent) for extent in capacity]:
        return False
    if count > _CELLS_PER_PIECE * len(pieces):
        return False
    numbers = [{edge: i for i, edge in enumerate(edges)} for edges in cuts]
    cells = (
        itertools.product(*(range(n[a], n[b]) for n, (a, b) in zip(numbers, block, strict=True)))
        for block in spans
    )
    return len(set(itertools.chain(*cells))) == count


def is_view(op: object) -> bool:
    """Return whether `op` is a view or a slice that keeps its operand's dtype."""
    return isinstance(op, ViewOp | SliceOp) and dtype_in(op.x) is dtype_in(op.result)


def is_assemble(op: object) -> bool:
    """Return whether `op` is an assemble or a contract that overwrites, and is not atomic."""
    return isinstance(op, AssembleOp | ContractOp) and op.atomic is None


def memory_of(value: SSAValue) -> Memory | None:
    """Return the memory that a view puts `value` in, or `None` if none is stated."""
    return value.owner.memory if isinstance(value.owner, Reading) else None


def is_output_or_overwritten(value: SSAValue) -> bool:
    """Return whether `value` is returned or written into, so that its memory matters."""
    return is_continued(value) or any(use.operation.has_trait(IsTerminator) for use in value.uses)


def forward(rewriter: PatternRewriter, op: Operation, x: SSAValue) -> None:
    """Replace `op` by `x`, unless an unwritten part of `x` would become part of an output."""
    may_be_unwritten = is_write(x.owner) or not isinstance(x.owner, TileOp)
    if not (may_be_unwritten and is_output_or_overwritten(op.results[0])):
        rewriter.replace(op, [], [x])


def remove_unused(module: ModuleOp) -> None:
    """Erase the ops of `module` whose results nothing uses."""
    rewrite(module, RemoveUnusedOperations(), reverse=True)
