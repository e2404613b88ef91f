"""Computing an op in a wider dtype, with casts around it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.types import dtype_in, with_dtype
from ...dialects.ascir.cast import CastOp
from ...dialects.ascir.dtype_support import support
from ...numerics.casts.rules import saturation_matters
from ...numerics.dtypes import DType
from ..base import set_operands
from .graph_pass import NodeNames, erase_unused, producer


def chip_casts(where: Operation, source: DType, target: DType) -> bool:
    """Return whether the chip that `where` runs on has this cast."""
    casts = support("Cast", architecture_of(where))
    return casts is not None and (source, target) in casts.combinations


def change_source(rewriter: PatternRewriter, cast: CastOp, value: SSAValue) -> None:
    """Make `cast` take `value`, of another dtype, and still round as it did.

    The default mode and saturation depend on the pair of dtypes, so they may need spelling out.
    """
    mode, saturate = cast.rounding()
    # A pair that cannot overflow clamps infinities whatever its flag says.
    saturate |= cast.target.is_integer and not saturation_matters(cast.source, cast.target)
    cast.operands = [value]
    if cast.rounding()[0] is not mode:
        cast.mode = mode
    if cast.rounding()[1] != saturate and saturation_matters(cast.source, cast.target):
        cast.saturate = saturate
    rewriter.notify_op_modified(cast)


@dataclass
class Widener:
    """Widens the ops of one graph, which must be given to it in order."""

    names: NodeNames
    keep_rounding: bool = False
    """If false, a widened op takes the float result of another as it is, unrounded."""
    _widened: dict[tuple[SSAValue, DType], SSAValue] = field(default_factory=dict, init=False)
    _narrowings: dict[SSAValue, CastOp] = field(default_factory=dict, init=False)

    def widen(self, op: Operation, wider: Mapping[DType, DType], rewriter: PatternRewriter) -> None:
        """Compute `op` in the `wider` dtypes. Its users still see the dtypes that they saw."""
        self.widen_operands(op, wider, rewriter)
        for result in op.results:
            if (dtype := dtype_in(result)) in wider:
                self._widen_result(result, dtype, wider[dtype], rewriter)

    def widen_operands(
        self, op: Operation, wider: Mapping[DType, DType], rewriter: PatternRewriter
    ) -> None:
        """Give `op` its operands in the `wider` dtypes, and leave its results as they are."""
        operands = list(op.operands)
        for position, operand in enumerate(operands):
            if (dtype := dtype_in(operand)) in wider:
                operands[position] = self.widened(operand, wider[dtype], rewriter)
        set_operands(rewriter, op, operands)

    def widened(self, value: SSAValue, dtype: DType, rewriter: PatternRewriter) -> SSAValue:
        """Return `value` as `dtype`, through one cast that all callers share."""
        return self.known_as(value, dtype) or self.share(self._cast(value, dtype, rewriter))

    def known_as(self, value: SSAValue, dtype: DType) -> SSAValue | None:
        """Return a value that already holds `value` as `dtype`, or `None`."""
        if (wide_value := self.unrounded(value)) and dtype_in(wide_value) is dtype:
            return wide_value
        return self._widened.get((value, dtype))

    def share(self, widening: CastOp) -> SSAValue:
        """Let later ops use the result of an exact cast, and return the shared value."""
        return self._widened.setdefault((widening.x, widening.target), widening.y)

    def see_through(self, narrowing: CastOp) -> None:
        """Let later ops skip the rounding of a cast."""
        self._narrowings[narrowing.y] = narrowing

    def unrounded(self, value: SSAValue) -> SSAValue | None:
        """Return the wide result that we narrowed to give `value`, if it may stand for `value`."""
        narrowing = self._narrowings.get(value)
        if narrowing and narrowing.target.is_float and not self.keep_rounding:
            return narrowing.x
        return None

    def erase_unused_narrowings(self, rewriter: PatternRewriter) -> None:
        """Erase the narrowing casts that every user has skipped."""
        erase_unused(rewriter, *self._narrowings.values())

    def _widen_result(
        self, result: SSAValue, dtype: DType, wide: DType, rewriter: PatternRewriter
    ) -> None:
        result = rewriter.replace_value_with_new_type(result, with_dtype(result.type, wide))
        narrowing = self._cast(result, dtype, rewriter)
        if dtype.is_integer and narrowing.rounding()[1]:
            narrowing.saturate = False  # The narrow op would have wrapped.
        rewriter.replace_uses_with_if(result, narrowing.y, lambda x: x.operation is not narrowing)
        self.see_through(narrowing)

    def _cast(self, value: SSAValue, dtype: DType, rewriter: PatternRewriter) -> CastOp:
        source = producer(value)
        pattern = f"{{}}_cast_to_{dtype}"
        cast = CastOp(value, to=dtype)
        return self.names.insert(rewriter, cast, source, pattern, InsertPoint.after(source))
