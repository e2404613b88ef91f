"""AscIR's exponentials, logarithms, activations and circular functions."""

from xdsl.irdl import irdl_op_definition

from .pointwise import BinaryOp, UnaryOp


@irdl_op_definition
class ExpOp(UnaryOp):
    name = "ascir.exp"
    MATHS = "exp"
    FLUSHES = True


@irdl_op_definition
class Exp2Op(UnaryOp):
    name = "ascir.exp2"
    MATHS = "exp2"


@irdl_op_definition
class ExpmOp(UnaryOp):
    """`exp(x) - 1` in two rounded steps."""

    name = "ascir.expm"
    MATHS = "exp_minus_one"


@irdl_op_definition
class LnOp(UnaryOp):
    name = "ascir.ln"
    MATHS = "log"
    FLUSHES = True


@irdl_op_definition
class Log2Op(UnaryOp):
    name = "ascir.log2"
    MATHS = "log2"
    FLUSHES = True


@irdl_op_definition
class Log10Op(UnaryOp):
    name = "ascir.log10"
    MATHS = "log10"
    FLUSHES = True


@irdl_op_definition
class Log1pOp(UnaryOp):
    name = "ascir.log1p"
    MATHS = "log1p"


@irdl_op_definition
class SigmoidOp(UnaryOp):
    """2201 rounds each step of `1 / (1 + exp(-x))` to the dtype."""

    name = "ascir.sigmoid"
    MATHS = "sigmoid_by_arch"


@irdl_op_definition
class GeluOp(UnaryOp):
    """The tanh form."""

    name = "ascir.gelu"
    MATHS = "gelu"


@irdl_op_definition
class ErfOp(UnaryOp):
    name = "ascir.erf"
    MATHS = "erf"


@irdl_op_definition
class ErfcOp(UnaryOp):
    name = "ascir.erfc"
    MATHS = "erfc"


@irdl_op_definition
class SinOp(UnaryOp):
    name = "ascir.sin"
    MATHS = "sin"


@irdl_op_definition
class CosOp(UnaryOp):
    name = "ascir.cos"
    MATHS = "cos"


@irdl_op_definition
class TanOp(UnaryOp):
    name = "ascir.tan"
    MATHS = "tan"


@irdl_op_definition
class AsinOp(UnaryOp):
    name = "ascir.asin"
    MATHS = "asin"


@irdl_op_definition
class AcosOp(UnaryOp):
    name = "ascir.acos"
    MATHS = "acos"


@irdl_op_definition
class AtanOp(UnaryOp):
    name = "ascir.atan"
    MATHS = "atan"


@irdl_op_definition
class SinhOp(UnaryOp):
    name = "ascir.sinh"
    MATHS = "sinh"


@irdl_op_definition
class CoshOp(UnaryOp):
    name = "ascir.cosh"
    MATHS = "cosh"


@irdl_op_definition
class TanhOp(UnaryOp):
    name = "ascir.tanh"
    MATHS = "tanh"


@irdl_op_definition
class AsinhOp(UnaryOp):
    name = "ascir.asinh"
    MATHS = "asinh"


@irdl_op_definition
class AcoshOp(UnaryOp):
    name = "ascir.acosh"
    MATHS = "acosh"


@irdl_op_definition
class AtanhOp(UnaryOp):
    name = "ascir.atanh"
    MATHS = "atanh"


@irdl_op_definition
class Atan2Op(BinaryOp):
    name = "ascir.atan2"
    MATHS = "atan2"


@irdl_op_definition
class HypotOp(BinaryOp):
    name = "ascir.hypot"
    MATHS = "hypot"
