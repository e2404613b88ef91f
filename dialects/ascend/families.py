"""What the elementwise ops and the casts of all dialects have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from xdsl.irdl import traits_def
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.traits import HasCanonicalizationPatternsTrait
from xdsl.utils.exceptions import VerifyException

from ...numerics.casts.rules import check_mode, is_exact
from ...numerics.dtypes import DType, Kind
from ...numerics.modes import Mode
from .attributes import flushes_subnormals
from .base import AscendOp
from .locations import OpError
from .types import dtype_in

INTEGERS: tuple[Kind, ...] = ("signed", "unsigned")
NUMBERS: tuple[Kind, ...] = (*INTEGERS, "float")
BITS: tuple[Kind, ...] = (*INTEGERS, "bool")
REALS: tuple[Kind, ...] = (*NUMBERS, "bool")


class Elementwise(AscendOp):
    """Each result element is a function of the operands' elements at the same position."""

    MATHS: ClassVar[str | Callable[..., Any]]
    """The element function: a name in `numerics.maths`, or the function itself."""

    KINDS: ClassVar[tuple[Kind, ...]] = NUMBERS
    """The kinds of operand for which that function has a meaning."""

    FLUSHES: ClassVar[bool] = False
    """Whether its instruction on Ascend 950 takes subnormal operands and results as zero."""

    def flushes(self) -> bool:
        """Whether this op takes subnormals as zero, on the chip that its module names."""
        return self.FLUSHES and flushes_subnormals(self)

    def verify(self, verify_nested_ops: bool = True) -> None:
        super().verify(verify_nested_ops)
        for dtype in map(dtype_in, self.tensors):
            if dtype.kind not in self.KINDS:
                raise OpError(self, f"cannot take {dtype} operands")


class _CastPatterns(HasCanonicalizationPatternsTrait):
    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        return (FoldExactCasts(),)


class CastLike(AscendOp):
    """A conversion of one operand to the result's dtype."""

    traits = traits_def(_CastPatterns())

    @property
    def source(self) -> DType:
        """The dtype of the operand."""
        return dtype_in(self.operands[0])

    @property
    def target(self) -> DType:
        """The dtype of the result."""
        return dtype_in(self.results[0])

    def rounding(self) -> tuple[Mode, bool]:
        """Return the rounding mode and whether to saturate, with the defaults filled in."""
        raise NotImplementedError

    def is_copy(self) -> bool:
        """Whether the cast leaves every element as it is."""
        return self.source is self.target

    def resizes(self) -> bool:
        """Whether the result may hold other positions than the operand does."""
        return False

    def undoes(self, inner: CastLike) -> bool:
        """Whether this cast, applied to `inner`'s result, gives back every input of `inner`."""
        if self.target is not inner.source or not is_exact(inner.source, inner.target):
            return False
        if inner.source is inner.target:
            return inner.is_copy() and self.is_copy()
        # Saturation turns inf and NaN into numbers, and hybrid rounding moves exact values.
        roundings = (inner.rounding(), self.rounding())
        saturates = self.target.is_float and any(saturate for _, saturate in roundings)
        return not saturates and all(mode is not Mode.HYBRID for mode, _ in roundings)

    def always_names_dtype(self) -> bool:
        return True

    def check_real(self) -> None:
        """Raise `VerifyException` if the operand or the result is complex."""
        if "complex" in (self.source.kind, self.target.kind):
            raise VerifyException("cannot convert complex numbers; 'ascend.cast' can")

    def check_mode(self) -> None:
        """Raise unless both dtypes are real and the rounding mode applies to the pair."""
        self.check_real()
        check_mode(self.source, self.target, self.rounding()[0])


class FoldExactCasts(RewritePattern):
    """cast(x) -> x if it is a copy, and cast(cast(x)) -> x if the round trip is exact."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: CastLike, rewriter: PatternRewriter) -> None:
        value = op.operands[0]
        if op.resizes():
            return
        if not op.is_copy():
            inner = value.owner
            if not isinstance(inner, CastLike) or inner.resizes() or not op.undoes(inner):
                return
            value = inner.operands[0]
        if value.type == op.results[0].type:
            rewriter.replace(op, [], [value])
