"""Conversions between dtypes."""

from __future__ import annotations

from xdsl.dialects.builtin import TensorType
from xdsl.irdl import irdl_op_definition, operand_def

from ...numerics.casts.rules import tile_always_clamps, tile_mode
from ...numerics.dtypes import F32
from ...numerics.modes import Mode
from ..ascend.attributes import architecture_of
from ..ascend.clauses import Choice, Flag
from ..ascend.families import CastLike
from .base import TileOp
from .pointwise import Pointwise


@irdl_op_definition
class CastOp(Pointwise, CastLike):
    """`%y = tile.cast %x to i8 mode rint saturate`

    No mode means `trunc` from float to integer, `round` to HiFloat8 and `rint` otherwise. From f32
    to f32, a mode rounds to a whole number. Without `saturate`, integers overflow as PyPTO's kernel
    for the pair and the architecture does.
    """

    name = "tile.cast"
    x = operand_def(TensorType)
    mode = Choice(Mode, Mode.NONE)
    saturate = Flag()

    def rounding(self) -> tuple[Mode, bool]:
        saturate = self.saturate or tile_always_clamps(
            self.source, self.target, architecture_of(self)
        )
        return tile_mode(self.source, self.target, self.mode), saturate

    def is_copy(self) -> bool:
        return self.source is self.target and (self.source is not F32 or self.mode is Mode.NONE)

    def resizes(self) -> bool:
        source = self.x.owner
        inherited = source.valid if isinstance(source, TileOp) else None
        return self.valid not in (None, inherited)

    def verify_(self) -> None:
        super().verify_()
        self.check_real()
