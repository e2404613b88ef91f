"""AscIR's comparisons, truth values, selection and bitwise ops. Truth is u8 or bool."""

from xdsl.irdl import irdl_op_definition, operand_def

from ...numerics.dtypes import BOOL, U8, DType
from ..ascend.families import BITS, INTEGERS, REALS, Elementwise
from ..ascend.types import dtype_in
from .pointwise import BinaryOp, Pointwise, TernaryOp, UnaryOp
from .types import TensorType


class Predicate(Pointwise, Elementwise):
    """The result is u8, or bool if it says `to bool`."""

    KINDS = REALS

    def result_dtype(self) -> DType:
        return U8

    def check_dtypes(self) -> None:
        self.check_same_dtype(*self.operand_types)
        self.check_result_dtype(U8, BOOL)


class UnaryPredicateOp(Predicate, UnaryOp):
    pass


class BinaryPredicateOp(Predicate, BinaryOp):
    pass


class SelectLike(TernaryOp):
    """`x2` where `x1` is true, else `x3`. True is 1 on 2201, and anything but 0 on 3510."""

    MATHS = "select_by_arch"
    KINDS = REALS

    def result_dtype(self) -> DType:
        return dtype_in(self.x2)

    def check_dtypes(self) -> None:
        self.check_same_dtype(self.x2.type, self.x3.type, self.y.type)


class BitwiseOp(BinaryOp):
    KINDS = BITS


class ShiftOp(BinaryOp):
    """The count `x2` may have any integer dtype. One out of range shifts every bit out."""

    KINDS = INTEGERS

    def check_dtypes(self) -> None:
        self.check_same_dtype(self.x1.type, self.y.type)


@irdl_op_definition
class EqOp(BinaryPredicateOp):
    name = "ascir.eq"
    MATHS = "equal"


@irdl_op_definition
class NeOp(BinaryPredicateOp):
    name = "ascir.ne"
    MATHS = "not_equal"


@irdl_op_definition
class LtOp(BinaryPredicateOp):
    name = "ascir.lt"
    MATHS = "less"


@irdl_op_definition
class LeOp(BinaryPredicateOp):
    name = "ascir.le"
    MATHS = "less_equal"


@irdl_op_definition
class GtOp(BinaryPredicateOp):
    name = "ascir.gt"
    MATHS = "greater"


@irdl_op_definition
class GeOp(BinaryPredicateOp):
    name = "ascir.ge"
    MATHS = "greater_equal"


@irdl_op_definition
class IsnanOp(UnaryPredicateOp):
    name = "ascir.isnan"
    MATHS = "isnan"


@irdl_op_definition
class IsInfOp(UnaryPredicateOp):
    name = "ascir.is_inf"
    MATHS = "isinf"


@irdl_op_definition
class IsFiniteOp(UnaryPredicateOp):
    name = "ascir.is_finite"
    MATHS = "isfinite"


@irdl_op_definition
class SignBitOp(UnaryPredicateOp):
    name = "ascir.sign_bit"
    MATHS = "signbit"


@irdl_op_definition
class LogicalAndOp(BinaryPredicateOp):
    """2201 takes the product in f16, which is a truth value only for 0 and 1."""

    name = "ascir.logical_and"
    MATHS = "logical_and_by_arch"


@irdl_op_definition
class LogicalOrOp(BinaryPredicateOp):
    """2201 takes the maximum in f16, which is a truth value only for 0 and 1."""

    name = "ascir.logical_or"
    MATHS = "logical_or_by_arch"


@irdl_op_definition
class LogicalXorOp(BinaryPredicateOp):
    name = "ascir.logical_xor"
    MATHS = "logical_xor"


@irdl_op_definition
class LogicalNotOp(UnaryPredicateOp):
    """2201 computes `1 - min(1, abs(x))` in f16, and gives it in the dtype of `x`."""

    name = "ascir.logical_not"
    MATHS = "logical_not_by_arch"

    def check_dtypes(self) -> None:
        self.check_result_dtype(U8, BOOL, dtype_in(self.x))


@irdl_op_definition
class SelectOp(SelectLike):
    name = "ascir.select"


@irdl_op_definition
class WhereOp(SelectLike):
    name = "ascir.where"


@irdl_op_definition
class MaskedFillOp(Pointwise, Elementwise):
    """`select(mask, value, x)`"""

    name = "ascir.masked_fill"
    MATHS = "masked_fill"
    KINDS = REALS
    x = operand_def(TensorType)
    mask = operand_def(TensorType)
    value = operand_def(TensorType)

    def check_dtypes(self) -> None:
        self.check_same_dtype(self.x.type, self.value.type, self.y.type)


@irdl_op_definition
class BitwiseNotOp(UnaryOp):
    name = "ascir.bitwise_not"
    MATHS = "bitwise_not"
    KINDS = BITS


@irdl_op_definition
class BitwiseAndOp(BitwiseOp):
    name = "ascir.bitwise_and"
    MATHS = "bitwise_and"


@irdl_op_definition
class BitwiseOrOp(BitwiseOp):
    name = "ascir.bitwise_or"
    MATHS = "bitwise_or"


@irdl_op_definition
class BitwiseXorOp(BitwiseOp):
    name = "ascir.bitwise_xor"
    MATHS = "bitwise_xor"


@irdl_op_definition
class XorOp(BitwiseOp):
    name = "ascir.xor"
    MATHS = "bitwise_xor"


@irdl_op_definition
class LShiftOp(ShiftOp):
    name = "ascir.l_shift"
    MATHS = "left_shift"


@irdl_op_definition
class RShiftOp(ShiftOp):
    name = "ascir.r_shift"
    MATHS = "right_shift"
