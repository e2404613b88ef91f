"""Conversions between dtypes."""

from __future__ import annotations

from typing import ClassVar

from xdsl.irdl import irdl_op_definition, operand_def
from xdsl.utils.exceptions import VerifyException

from ...numerics.casts.rules import ascir_default
from ...numerics.dtypes import I32, DType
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


class ToIntegerOp(Pointwise, CastLike):
    """A cast from float to integer, i32 by default, that has a mode of its own and clamps."""

    MODE: ClassVar[Mode]

    x = operand_def(TensorType)

    def result_dtype(self) -> DType:
        return I32

    def rounding(self) -> tuple[Mode, bool]:
        return self.MODE, True

    def check_dtypes(self) -> None:
        if not (self.source.is_float and self.target.is_integer):
            raise VerifyException(
                f"takes a float to an integer, not {self.source} to {self.target}"
            )


@irdl_op_definition
class RoundToIntOp(ToIntegerOp):
    name = "ascir.round_to_int"
    MODE = Mode.RINT


@irdl_op_definition
class TruncToIntOp(ToIntegerOp):
    name = "ascir.trunc_to_int"
    MODE = Mode.TRUNC


@irdl_op_definition
class FloorToIntOp(ToIntegerOp):
    name = "ascir.floor_to_int"
    MODE = Mode.FLOOR


@irdl_op_definition
class Ceil2IntOp(ToIntegerOp):
    name = "ascir.ceil2_int"
    MODE = Mode.CEIL

    def rounding(self) -> tuple[Mode, bool]:
        """Unlike its siblings, it saturates only where `ascir.cast` does by default."""
        return self.MODE, ascir_default(self.source, self.target, architecture_of(self))[1]
