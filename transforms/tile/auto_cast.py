"""PyPTO's AutoCast."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.clauses import Number
from ...dialects.ascend.types import dtype_in, static_shape, with_dtype
from ...dialects.tile.base import TileOp
from ...dialects.tile.cast import CastOp
from ...dialects.tile.logic import WhereOp
from ...dialects.tile.pointwise import Pointwise, ScalarOp
from ...numerics.casts.rules import is_exact
from ...numerics.dtypes import F16, F32, I32, DType
from ...numerics.modes import Mode
from ..base import BlockOrder, Contract, held_as, insert, rewrite
from .dtype_support import ReleasePass


@dataclass(frozen=True)
class AutoCast(ReleasePass):
    """Computes in f32 each op that the architecture lacks in bf16 or f16.

    Such an op reads another's result before it is rounded, unless `keep-rounding` is set. Casts
    that end up unused stay, as they do upstream.
    """

    name = "tile-auto-cast"
    keep_rounding: bool = False

    @property
    def contract(self) -> Contract:
        return Contract.EXACT if self.keep_rounding else Contract.EXCESS_PRECISION

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite(op, SplitIntegerToHalf(self.keep_rounding), Widen(self))


def _cast(
    rewriter: PatternRewriter, value: SSAValue, to: DType, served: TileOp, at: InsertPoint
) -> CastOp:
    """Insert a cast of `value` for the op `served`, with that op's tile shape."""
    rank = len(static_shape(value))
    vec = served.vec[-rank:] if served.vec and rank else None
    return insert(rewriter, CastOp(value, to=to, vec=vec, cube=served.cube), like=served, at=at)


def _name_after(twin: SSAValue, original: SSAValue) -> None:
    twin.name_hint = original.name_hint and f"{original.name_hint}_f32"


def _computes_in_f64(op: TileOp) -> bool:
    """Whether `op` is elementwise, and has an operand that f32 cannot hold, such as an i32."""
    return isinstance(op, Pointwise) and not all(is_exact(dtype_in(x), F32) for x in op.tensors)


def round_scalars(op: TileOp, dtype: DType) -> None:
    """Give the scalars of `op` the values that they have in `dtype`."""
    for name, value in op.clause_values().items():
        if isinstance(op.clauses()[name], Number):
            setattr(op, name, held_as(value, dtype))


@dataclass
class Widen(RewritePattern):
    """op(x) -> cast(op(twin of x)), where a twin is the same value in f32."""

    options: AutoCast
    twins: dict[tuple[Block | None, SSAValue], tuple[SSAValue, TileOp]] = field(
        default_factory=dict
    )
    """The twin of each value in each block, with the op for which it was made."""
    order: BlockOrder = field(default_factory=BlockOrder)

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: TileOp, rewriter: PatternRewriter) -> None:
        if not (lacking := self.options.lacking(op)):
            return
        if self.options.keep_rounding and _computes_in_f64(op):
            return  # A result in f32 would be one more rounding.
        for position, operand in enumerate(op.tensors):
            if dtype_in(operand) in lacking:
                op.operands[position] = self._twin(operand, op, rewriter)
                rewriter.notify_op_modified(op)
        for result in op.results:
            if (dtype := dtype_in(result)) not in lacking:
                continue
            wide = rewriter.replace_value_with_new_type(result, with_dtype(result.type, F32))
            uses = set(wide.uses)
            narrow = _cast(rewriter, wide, dtype, op, InsertPoint.after(op)).result
            rewriter.replace_uses_with_if(wide, narrow, uses.__contains__)
            narrow.name_hint = wide.name_hint
            _name_after(wide, narrow)
            if not self.options.keep_rounding:
                self.twins[op.parent, narrow] = wide, op
            elif isinstance(op, WhereOp) or (dtype is F16 and isinstance(op, ScalarOp)):
                round_scalars(op, dtype)  # In f32 they would keep more bits than they had.

    def _twin(self, value: SSAValue, op: TileOp, rewriter: PatternRewriter) -> SSAValue:
        twin, served = self.twins.get((op.parent, value), (None, op))
        if twin is None or not (served is op or self.order.precedes(served, op)):
            twin = _cast(rewriter, value, F32, op, InsertPoint.before(op)).result
            _name_after(twin, value)
            self.twins[op.parent, value] = twin, op
        return twin


@dataclass
class SplitIntegerToHalf(RewritePattern):
    """i32 -> f16 becomes i32 -> f32 -> f16 on the chips that lack the instruction."""

    keep_rounding: bool

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: CastOp, rewriter: PatternRewriter) -> None:
        if (op.source, op.target) != (I32, F16) or architecture_of(op).generation == 1:
            return
        wide = _cast(rewriter, op.x, F32, op, InsertPoint.before(op)).result
        _name_after(wide, op.x)
        op.operands[0] = wide
        if self.keep_rounding:
            op.mode = Mode.NONE  # The pair that it was ignores a mode, and the new one does not.
        rewriter.notify_op_modified(op)
