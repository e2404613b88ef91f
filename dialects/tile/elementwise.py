"""The tile framework's arithmetic on two tensors.

An `s_` op is the same maths on the scalar unit, and a `_brc` op is a tiled form that repeats an
operand along the last axis.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition
from xdsl.utils.exceptions import VerifyException

from ..ascend.attributes import format_list
from ..ascend.clauses import Number
from ..ascend.families import BITS, INTEGERS
from ..ascend.types import static_shape
from .base import shapes_agree
from .pointwise import Approximate, BinaryOp, Remainder
from .tiling import IterationSpace, axes_of, space


@irdl_op_definition
class AddOp(BinaryOp):
    name = "tile.add"
    MATHS = "add"


@irdl_op_definition
class SubOp(BinaryOp):
    name = "tile.sub"
    MATHS = "subtract"


@irdl_op_definition
class MulOp(BinaryOp):
    name = "tile.mul"
    MATHS = "multiply"


@irdl_op_definition
class DivOp(BinaryOp, Approximate):
    name = "tile.div"
    MATHS = "divide"


@irdl_op_definition
class MaximumOp(BinaryOp):
    name = "tile.maximum"
    MATHS = "maximum"


@irdl_op_definition
class MinimumOp(BinaryOp):
    name = "tile.minimum"
    MATHS = "minimum"


@irdl_op_definition
class PowOp(BinaryOp):
    name = "tile.pow"
    MATHS = "power"


@irdl_op_definition
class FloorDivOp(BinaryOp):
    """The floor of the rounded quotient."""

    name = "tile.floordiv"
    MATHS = "tile_floor_divide"


@irdl_op_definition
class ModOp(BinaryOp, Remainder):
    """`x - trunc(x / y) * y`, which has the sign of the dividend."""

    name = "tile.mod"
    MATHS = "tile_fmod"


@irdl_op_definition
class RemOp(BinaryOp, Remainder):
    """`x - floor(x / y) * y`, which has the sign of the divisor."""

    name = "tile.rem"
    MATHS = "tile_remainder"


@irdl_op_definition
class GcdOp(BinaryOp):
    name = "tile.gcd"
    MATHS = "gcd"
    KINDS = INTEGERS


@irdl_op_definition
class CopySignOp(BinaryOp):
    name = "tile.copysign"
    MATHS = "copysign"


@irdl_op_definition
class Atan2Op(BinaryOp):
    name = "tile.atan2"
    MATHS = "atan2"


@irdl_op_definition
class HypotOp(BinaryOp):
    name = "tile.hypot"
    MATHS = "hypot"


@irdl_op_definition
class ExpandExpDifOp(BinaryOp):
    """`exp(lhs - rhs)`"""

    name = "tile.expandexpdif"
    MATHS = "exp_of_difference"


@irdl_op_definition
class AxpyOp(BinaryOp):
    """`%z = tile.axpy %y, %x, 0.5` is `y + 0.5 * x`."""

    name = "tile.axpy"
    MATHS = "add_scaled"
    scalar = Number(bare=True)


@irdl_op_definition
class PreluOp(BinaryOp):
    """`lhs`, scaled below zero by `rhs`: one slope, or one for each position on axis 1."""

    name = "tile.prelu"
    MATHS = "prelu"

    def infer(self) -> Sequence[Attribute]:
        x, slopes = static_shape(self.lhs), static_shape(self.rhs)
        if not x or not (slopes == (1,) or (len(x) > 1 and shapes_agree(slopes, x[1:2]))):
            raise VerifyException(f"has slopes {format_list(slopes)} for {format_list(x)}")
        return [self.lhs.type]

    def iteration_space(self) -> IterationSpace:
        axes = axes_of(self)
        return space([axes, [1 if static_shape(self.rhs) != (1,) else None]], axes)


@irdl_op_definition
class BitwiseAndOp(BinaryOp):
    name = "tile.bitwiseand"
    MATHS = "bitwise_and"
    KINDS = BITS


@irdl_op_definition
class BitwiseOrOp(BinaryOp):
    name = "tile.bitwiseor"
    MATHS = "bitwise_or"
    KINDS = BITS


@irdl_op_definition
class BitwiseXorOp(BinaryOp):
    name = "tile.bitwisexor"
    MATHS = "bitwise_xor"
    KINDS = BITS


@irdl_op_definition
class BitwiseLeftShiftOp(BinaryOp):
    name = "tile.bitwiseleftshift"
    MATHS = "left_shift"
    KINDS = INTEGERS


@irdl_op_definition
class BitwiseRightShiftOp(BinaryOp):
    name = "tile.bitwiserightshift"
    MATHS = "right_shift"
    KINDS = INTEGERS


@irdl_op_definition
class SAddOp(BinaryOp):
    name = "tile.s_add"
    MATHS = "add"


@irdl_op_definition
class SSubOp(BinaryOp):
    name = "tile.s_sub"
    MATHS = "subtract"


@irdl_op_definition
class SMulOp(BinaryOp):
    name = "tile.s_mul"
    MATHS = "multiply"


@irdl_op_definition
class SDivOp(BinaryOp):
    name = "tile.s_div"
    MATHS = "divide"


@irdl_op_definition
class SMaxOp(BinaryOp):
    name = "tile.s_max"
    MATHS = "maximum"


@irdl_op_definition
class SMinOp(BinaryOp):
    name = "tile.s_min"
    MATHS = "minimum"


@irdl_op_definition
class AddBrcOp(BinaryOp):
    name = "tile.add_brc"
    MATHS = "add"


@irdl_op_definition
class SubBrcOp(BinaryOp):
    name = "tile.sub_brc"
    MATHS = "subtract"


@irdl_op_definition
class MulBrcOp(BinaryOp):
    name = "tile.mul_brc"
    MATHS = "multiply"


@irdl_op_definition
class DivBrcOp(BinaryOp, Approximate):
    name = "tile.div_brc"
    MATHS = "divide"


@irdl_op_definition
class MaxBrcOp(BinaryOp):
    name = "tile.max_brc"
    MATHS = "maximum"


@irdl_op_definition
class MinBrcOp(BinaryOp):
    name = "tile.min_brc"
    MATHS = "minimum"


@irdl_op_definition
class GcdBrcOp(BinaryOp):
    name = "tile.gcd_brc"
    MATHS = "gcd"
    KINDS = INTEGERS
