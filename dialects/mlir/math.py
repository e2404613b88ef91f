"""The `math` ops that xDSL lacks."""

from typing import Self

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import TensorType, i1
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure


@irdl_op_definition
class ErfcOp(math.FloatingPointLikeUnaryMathOperation):
    name = "math.erfc"
    traits = traits_def(Pure())


class _Classification(IRDLOperation):
    """`%b = math.isnan %x : f32` gives an `i1`, or a tensor of them."""

    operand = operand_def(arith.floatingPointLike)
    result = result_def(arith.boolLike)
    fastmath = opt_prop_def(arith.FastMathFlagsAttr)
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operand = parser.parse_unresolved_operand()
        parser.parse_punctuation(":")
        type_ = parser.parse_type()
        result = TensorType(i1, type_.shape) if isinstance(type_, TensorType) else i1
        return cls(operands=[parser.resolve_operand(operand, type_)], result_types=[result])

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.operand)
        printer.print_string(f" : {self.operand.type}")


@irdl_op_definition
class IsNanOp(_Classification):
    name = "math.isnan"


@irdl_op_definition
class IsInfOp(_Classification):
    name = "math.isinf"


@irdl_op_definition
class IsFiniteOp(_Classification):
    name = "math.isfinite"


OPS = [ErfcOp, IsNanOp, IsInfOp, IsFiniteOp]
