"""The tile framework's arithmetic on a tensor and a constant."""

from xdsl.irdl import irdl_op_definition

from ..ascend.families import BITS, INTEGERS
from .pointwise import Approximate, Remainder, ScalarOp


class ScalarFirstOp(ScalarOp):
    """The scalar is the left operand, with or without `reverse`."""


@irdl_op_definition
class AddsOp(ScalarOp):
    name = "tile.adds"
    MATHS = "add"


@irdl_op_definition
class SubsOp(ScalarOp):
    name = "tile.subs"
    MATHS = "subtract"


@irdl_op_definition
class MulsOp(ScalarOp):
    name = "tile.muls"
    MATHS = "multiply"


@irdl_op_definition
class DivsOp(ScalarOp, Approximate):
    name = "tile.divs"
    MATHS = "divide"


@irdl_op_definition
class MaxsOp(ScalarOp):
    name = "tile.maxs"
    MATHS = "maximum"


@irdl_op_definition
class MinsOp(ScalarOp):
    name = "tile.mins"
    MATHS = "minimum"


@irdl_op_definition
class PowsOp(ScalarOp):
    name = "tile.pows"
    MATHS = "power"


@irdl_op_definition
class FloorDivsOp(ScalarOp):
    name = "tile.floordivs"
    MATHS = "tile_floor_divide"


@irdl_op_definition
class ModsOp(ScalarOp, Remainder):
    name = "tile.mods"
    MATHS = "tile_fmod"


@irdl_op_definition
class RemsOp(ScalarOp, Remainder):
    name = "tile.rems"
    MATHS = "tile_remainder"


@irdl_op_definition
class RemrsOp(ScalarFirstOp, Remainder):
    name = "tile.remrs"
    MATHS = "tile_remainder"


@irdl_op_definition
class GcdsOp(ScalarOp):
    name = "tile.gcds"
    MATHS = "gcd"
    KINDS = INTEGERS


@irdl_op_definition
class LReluOp(ScalarOp):
    """The scalar is the slope below zero."""

    name = "tile.lrelu"
    MATHS = "prelu"
    UPSTREAM = "LReLU"


@irdl_op_definition
class BitwiseAndsOp(ScalarOp):
    name = "tile.bitwiseands"
    MATHS = "bitwise_and"
    KINDS = BITS


@irdl_op_definition
class BitwiseOrsOp(ScalarOp):
    name = "tile.bitwiseors"
    MATHS = "bitwise_or"
    KINDS = BITS


@irdl_op_definition
class BitwiseXorsOp(ScalarOp):
    name = "tile.bitwisexors"
    MATHS = "bitwise_xor"
    KINDS = BITS


@irdl_op_definition
class BitwiseLeftShiftsOp(ScalarOp):
    name = "tile.bitwiseleftshifts"
    MATHS = "left_shift"
    KINDS = INTEGERS


@irdl_op_definition
class BitwiseRightShiftsOp(ScalarOp):
    name = "tile.bitwiserightshifts"
    MATHS = "right_shift"
    KINDS = INTEGERS


@irdl_op_definition
class SBitwiseLeftShiftOp(ScalarFirstOp):
    name = "tile.sbitwiseleftshift"
    MATHS = "left_shift"
    KINDS = INTEGERS


@irdl_op_definition
class SBitwiseRightShiftOp(ScalarFirstOp):
    name = "tile.sbitwiserightshift"
    MATHS = "right_shift"
    KINDS = INTEGERS


@irdl_op_definition
class SAddsOp(ScalarOp):
    name = "tile.s_adds"
    MATHS = "add"


@irdl_op_definition
class SSubsOp(ScalarOp):
    name = "tile.s_subs"
    MATHS = "subtract"


@irdl_op_definition
class SMulsOp(ScalarOp):
    name = "tile.s_muls"
    MATHS = "multiply"


@irdl_op_definition
class SDivsOp(ScalarOp):
    name = "tile.s_divs"
    MATHS = "divide"


@irdl_op_definition
class SMaxsOp(ScalarOp):
    name = "tile.s_maxs"
    MATHS = "maximum"


@irdl_op_definition
class SMinsOp(ScalarOp):
    name = "tile.s_mins"
    MATHS = "minimum"
