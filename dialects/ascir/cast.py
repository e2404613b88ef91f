"""Conversions between dtypes."""

from __future__ import annotations

from xdsl.irdl import irdl_op_definition, operand_def

from ...numerics.cast_rules import ascir_default
from ...numerics.modes import Mode
from ..ascend.attributes import architecture_of
from ..ascend.clauses import Choice, Flag
from ..ascend.families import CastLike
from .pointwise import Pointwise
from .types import TensorType


@irdl_op_definition
class CastOp(Pointwise, CastLike):
    """`%y = ascir.cast %x to i8 mode rint saturate`. A cast to the same dtype is a copy.

    Without `mode` or `saturate` it does what autofuse does for the pair on the architecture.
    """

    name = "ascir.cast"
    x = operand_def(TensorType)
    mode = Choice(Mode).optional()
    saturate = Flag().optional()

    def rounding(self) -> tuple[Mode, bool]:
        mode, saturate = ascir_default(self.source, self.target, architecture_of(self))
        return self.mode or mode, saturate if self.saturate is None else self.saturate

    def check_dtypes(self) -> None:
        self.check_mode()
