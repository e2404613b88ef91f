"""AscIR's elementwise ops."""

from xdsl.irdl import irdl_op_definition

from .pointwise import BinaryOp, UnaryOp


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


@irdl_op_definition
class AbsOp(UnaryOp):
    name = "ascir.abs"
    MATHS = "absolute"


@irdl_op_definition
class ExpOp(UnaryOp):
    name = "ascir.exp"
    MATHS = "exp"


@irdl_op_definition
class ReluOp(UnaryOp):
    name = "ascir.relu"
    MATHS = "relu"


@irdl_op_definition
class SigmoidOp(UnaryOp):
    name = "ascir.sigmoid"
    MATHS = "sigmoid"
