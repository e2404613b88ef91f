"""The tile framework's elementwise ops."""

from xdsl.irdl import irdl_op_definition

from .pointwise import BinaryOp, ScalarOp, UnaryOp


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
class DivOp(BinaryOp):
    name = "tile.div"
    MATHS = "divide"


@irdl_op_definition
class AbsOp(UnaryOp):
    name = "tile.abs"
    MATHS = "absolute"


@irdl_op_definition
class ExpOp(UnaryOp):
    name = "tile.exp"
    MATHS = "exp"


@irdl_op_definition
class AddsOp(ScalarOp):
    name = "tile.adds"
    MATHS = "add"


@irdl_op_definition
class MulsOp(ScalarOp):
    name = "tile.muls"
    MATHS = "multiply"
