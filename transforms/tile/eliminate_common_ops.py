"""PyPTO's CommonOperationEliminate."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.traits import IsTerminator, Pure

from ...dialects.ascend.functions import callee_name
from ...dialects.tile.base import TileOp
from ...dialects.tile.views import SliceOp, ViewOp, Writing
from ..base import AscendPass, BlockOrder, rewrite
from .blocks import is_output_or_overwritten, remove_unused


@dataclass(frozen=True)
class EliminateCommonOps(AscendPass):
    """Computes each value once. Unlike `cse` it merges assembled tensors, and keeps views apart."""

    name = "tile-eliminate-common-ops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite(op, ReuseEqualOp(output_writes(op)))
        remove_unused(op)


def output_writes(module: ModuleOp) -> set[SSAValue]:
    """Return the results of the writes that lead to an output, a loop, a branch or a call."""
    ends = (
        op for op in module.walk() if op.has_trait(IsTerminator) or op.regions or callee_name(op)
    )
    seen: set[SSAValue] = set()
    for value in (operand for op in ends for operand in op.operands):
        while value is not None and value not in seen and isinstance(value.owner, Writing):
            seen.add(value)
            value = value.owner.into
    return seen


@dataclass
class ReuseEqualOp(RewritePattern):
    """Replaces an op by an earlier one of its block with the same operands and clauses."""

    outputs: set[SSAValue]
    """The writes to outputs. These start from the caller's arrays, and so equal nothing else."""
    first_ops: dict[Hashable, Operation] = field(default_factory=dict)
    first_values: dict[SSAValue, SSAValue] = field(default_factory=dict)
    """For the result of an op that stays, the earliest value that equals it."""
    order: BlockOrder = field(default_factory=BlockOrder)

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: TileOp, rewriter: PatternRewriter) -> None:
        if not (op.has_trait(Pure) or isinstance(op, Writing)) or op.results[0] in self.outputs:
            return
        operands = tuple(self.first_values.get(operand, operand) for operand in op.operands)
        key = (op.parent, op.name, operands, op.result_types, frozenset(op.properties.items()))
        if not self.order.precedes(first := self.first_ops.setdefault(key, op), op):
            return
        # Each reader keeps its own view, and no chain of writes may fork.
        stays = isinstance(op, ViewOp | SliceOp) or op.name.startswith("tile.l1_to_l0")
        if stays or (
            isinstance(op, Writing)
            and any(map(is_output_or_overwritten, (op.result, first.results[0])))
        ):
            self.first_values.update(zip(op.results, first.results, strict=True))
        else:
            rewriter.replace(op, [], first.results)
