"""The tile framework's functions of one tensor."""

from xdsl.irdl import irdl_op_definition

from ..ascend.clauses import Int
from ..ascend.families import BITS
from .pointwise import Approximate, UnaryOp


@irdl_op_definition
class AbsOp(UnaryOp):
    name = "tile.abs"
    MATHS = "absolute"


@irdl_op_definition
class NegOp(UnaryOp):
    name = "tile.neg"
    MATHS = "negative"


@irdl_op_definition
class SignOp(UnaryOp):
    name = "tile.sign"
    MATHS = "sign"


@irdl_op_definition
class ReciprocalOp(UnaryOp, Approximate):
    name = "tile.reciprocal"
    MATHS = "reciprocal"


@irdl_op_definition
class SqrtOp(UnaryOp, Approximate):
    name = "tile.sqrt"
    MATHS = "sqrt"


@irdl_op_definition
class RsqrtOp(UnaryOp, Approximate):
    name = "tile.rsqrt"
    MATHS = "rsqrt"


@irdl_op_definition
class ReluOp(UnaryOp):
    name = "tile.relu"
    MATHS = "relu"


@irdl_op_definition
class FloorOp(UnaryOp):
    name = "tile.floor"
    MATHS = "tile_floor"


@irdl_op_definition
class CeilOp(UnaryOp):
    name = "tile.ceil"
    MATHS = "tile_ceil"


@irdl_op_definition
class TruncOp(UnaryOp):
    name = "tile.trunc"
    MATHS = "tile_trunc"


@irdl_op_definition
class RoundOp(UnaryOp):
    """To `decimals` places, with ties to even."""

    name = "tile.round"
    MATHS = "round_decimals"
    decimals = Int(0)


@irdl_op_definition
class BitwiseNotOp(UnaryOp):
    name = "tile.bitwisenot"
    MATHS = "bitwise_not"
    KINDS = BITS


@irdl_op_definition
class ExpOp(UnaryOp, Approximate):
    name = "tile.exp"
    MATHS = "exp"


@irdl_op_definition
class Exp2Op(UnaryOp):
    name = "tile.exp2"
    MATHS = "exp2"


@irdl_op_definition
class Expm1Op(UnaryOp):
    name = "tile.expm1"
    MATHS = "expm1"


@irdl_op_definition
class LnOp(UnaryOp, Approximate):
    name = "tile.ln"
    MATHS = "log"


@irdl_op_definition
class Log1pOp(UnaryOp):
    name = "tile.log1p"
    MATHS = "log1p"
    UPSTREAM = "Log1p"


@irdl_op_definition
class ErfOp(UnaryOp):
    name = "tile.erf"
    MATHS = "erf"


@irdl_op_definition
class ErfcOp(UnaryOp):
    name = "tile.erfc"
    MATHS = "erfc"


@irdl_op_definition
class SinOp(UnaryOp):
    name = "tile.sin"
    MATHS = "sin"


@irdl_op_definition
class CosOp(UnaryOp):
    name = "tile.cos"
    MATHS = "cos"


@irdl_op_definition
class TanOp(UnaryOp):
    name = "tile.tan"
    MATHS = "tan"


@irdl_op_definition
class AsinOp(UnaryOp):
    name = "tile.asin"
    MATHS = "asin"


@irdl_op_definition
class AcosOp(UnaryOp):
    name = "tile.acos"
    MATHS = "acos"


@irdl_op_definition
class AtanOp(UnaryOp):
    name = "tile.atan"
    MATHS = "atan"


@irdl_op_definition
class SinhOp(UnaryOp):
    name = "tile.sinh"
    MATHS = "sinh"


@irdl_op_definition
class CoshOp(UnaryOp):
    name = "tile.cosh"
    MATHS = "cosh"


@irdl_op_definition
class TanhOp(UnaryOp):
    name = "tile.tanh"
    MATHS = "tanh"


@irdl_op_definition
class AsinhOp(UnaryOp):
    name = "tile.asinh"
    MATHS = "asinh"


@irdl_op_definition
class AcoshOp(UnaryOp):
    name = "tile.acosh"
    MATHS = "acosh"


@irdl_op_definition
class AtanhOp(UnaryOp):
    name = "tile.atanh"
    MATHS = "atanh"
