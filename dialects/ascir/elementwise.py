"""AscIR's arithmetic. Its other elementwise ops are in `transcendental`, `special` and `logic`."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, result_def, traits_def
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import F32, I32, DType
from ..ascend.clauses import Number
from ..ascend.types import dtype_in
from .base import AscirOp
from .pointwise import BinaryOp, TernaryOp, UnaryOp
from .types import TensorType, tensor_of


@irdl_op_definition
class AddOp(BinaryOp):
    name = "ascir.add"
    MATHS = "add"


@irdl_op_definition
class SubOp(BinaryOp):
    name = "ascir.sub"
    MATHS = "subtract"


@irdl_op_definition
class MulOp(BinaryOp):
    name = "ascir.mul"
    MATHS = "multiply"


@irdl_op_definition
class DivOp(BinaryOp):
    name = "ascir.div"
    MATHS = "divide"
    FLUSHES = True


@irdl_op_definition
class TrueDivOp(BinaryOp):
    """Integers are converted to f32, and so is the result."""

    name = "ascir.true_div"
    MATHS = "divide"
    FLUSHES = True

    def result_dtype(self) -> DType:
        return F32 if dtype_in(self.x1).is_integer else dtype_in(self.x1)

    def check_dtypes(self) -> None:
        self.check_same_dtype(*self.operand_types)
        self.check_result_dtype(self.result_dtype())


@irdl_op_definition
class FloorDivOp(BinaryOp):
    """2201 floors the rounded quotient; 3510 corrects that to Python's `//`."""

    name = "ascir.floor_div"
    MATHS = "floor_divide_by_arch"


@irdl_op_definition
class TruncDivOp(BinaryOp):
    """A zero divisor gives 0."""

    name = "ascir.trunc_div"
    MATHS = "trunc_divide"


@irdl_op_definition
class RemainderOp(BinaryOp):
    """`x1 - floor(x1 / x2) * x2`. 2201 rounds each step, and takes i32 through f32."""

    name = "ascir.remainder"
    MATHS = "remainder_by_arch"


@irdl_op_definition
class ModOp(BinaryOp):
    """C's `fmod`, with the sign of the dividend."""

    name = "ascir.mod"
    MATHS = "fmod"


@irdl_op_definition
class FmodOp(BinaryOp):
    name = "ascir.fmod"
    MATHS = "fmod"


@irdl_op_definition
class PowOp(BinaryOp):
    name = "ascir.pow"
    MATHS = "power"


@irdl_op_definition
class MaximumOp(BinaryOp):
    name = "ascir.maximum"
    MATHS = "maximum"


@irdl_op_definition
class MinimumOp(BinaryOp):
    name = "ascir.minimum"
    MATHS = "minimum"


@irdl_op_definition
class CopySignOp(BinaryOp):
    name = "ascir.copy_sign"
    MATHS = "copysign"


@irdl_op_definition
class AxpyOp(BinaryOp):
    """`x1 + alpha * x2`, with both steps in f32 for the narrower floats."""

    name = "ascir.axpy"
    MATHS = "axpy"
    alpha = Number()


@irdl_op_definition
class FmaOp(TernaryOp):
    """`x1 * x2 + x3`, with one rounding to f32."""

    name = "ascir.fma"
    MATHS = "fma"


@irdl_op_definition
class ClipByValueOp(TernaryOp):
    """`max(min(x1, x3), x2)`"""

    name = "ascir.clip_by_value"
    MATHS = "clip"


@irdl_op_definition
class AbsOp(UnaryOp):
    name = "ascir.abs"
    MATHS = "absolute"


@irdl_op_definition
class NegOp(UnaryOp):
    name = "ascir.neg"
    MATHS = "negative"


@irdl_op_definition
class SignOp(UnaryOp):
    name = "ascir.sign"
    MATHS = "sign"


@irdl_op_definition
class SquareOp(UnaryOp):
    name = "ascir.square"
    MATHS = "square"


@irdl_op_definition
class ReciprocalOp(UnaryOp):
    name = "ascir.reciprocal"
    MATHS = "reciprocal"
    FLUSHES = True


@irdl_op_definition
class SqrtOp(UnaryOp):
    name = "ascir.sqrt"
    MATHS = "sqrt"
    FLUSHES = True


@irdl_op_definition
class RsqrtOp(UnaryOp):
    name = "ascir.rsqrt"
    MATHS = "rsqrt"
    FLUSHES = True


@irdl_op_definition
class ReluOp(UnaryOp):
    name = "ascir.relu"
    MATHS = "relu"


@irdl_op_definition
class LeakyReluOp(UnaryOp):
    name = "ascir.leaky_relu"
    MATHS = "leaky_relu"
    negative_slope = Number()


@irdl_op_definition
class FloorOp(UnaryOp):
    name = "ascir.floor"
    MATHS = "floor"


@irdl_op_definition
class CeilOp(UnaryOp):
    name = "ascir.ceil"
    MATHS = "ceil"


@irdl_op_definition
class TruncOp(UnaryOp):
    name = "ascir.trunc"
    MATHS = "trunc"


@irdl_op_definition
class RoundOp(UnaryOp):
    """Ties go to even."""

    name = "ascir.round"
    MATHS = "rint"


@irdl_op_definition
class FrexpOp(AscirOp):
    """`x = mantissa * 2^exponent`, with the mantissa's magnitude in [0.5, 1)."""

    name = "ascir.frexp"
    x = operand_def(TensorType)
    mantissa = result_def(TensorType)
    exponent = result_def(TensorType)
    traits = traits_def(Pure())

    def infer(self) -> Sequence[Attribute]:
        x = tensor_of(self.x)
        if not x.dtype.is_float:
            raise VerifyException(f"cannot take {x.dtype} operands")
        return [x, x.with_dtype(I32)]

    def verify_(self) -> None:
        self.check_result_is_inferred()
