"""Ops that stand for work which is defined elsewhere, or not at all."""

from __future__ import annotations

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Attribute
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.traits import Pure

from ...numerics.dtypes import DType
from ..ascend.clauses import Clause, Text
from .base import AscirOp
from .graph import check_call
from .types import TensorType, tensor


class _Symbol(Clause[str]):
    """A clause that names a symbol: `@body`."""

    attribute = SymbolRefAttr

    def encode(self, value: str) -> Attribute:
        return SymbolRefAttr(value)

    def decode(self, attribute: SymbolRefAttr) -> str:
        return attribute.string_value()

    def parse(self, parser: Parser) -> str:
        return parser.parse_symbol_name().data

    def format(self, value: str) -> str:
        return str(SymbolRefAttr(value))


@irdl_op_definition
class VectorFuncOp(AscirOp):
    """`%y = ascir.vector_func %a, %b, @body : [s0, 8]` runs upstream's `sub_graph_name`.

    That graph gets each operand as a dense buffer, and stores each result densely.
    """

    name = "ascir.vector_func"
    inputs = var_operand_def(TensorType)
    outputs = var_result_def(TensorType)
    callee = _Symbol(bare=True)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        check_call(self, SymbolRefAttr(self.callee))


@irdl_op_definition
class UnsupportedOp(AscirOp):
    """A frontend's mark for what it could not translate. It does not run."""

    name = "ascir.unsupported"
    y = result_def(TensorType)
    error_msg = Text("")

    def type_of_bare_dtype(self, dtype: DType) -> Attribute:
        return tensor(dtype)


@irdl_op_definition
class FlashSoftmaxOp(AscirOp):
    """An op that upstream registers for no architecture and gives no kernel. It does not run."""

    name = "ascir.flash_softmax"
    x1 = operand_def(TensorType)
    x2 = operand_def(TensorType)
    x3 = operand_def(TensorType)
    y1 = result_def(TensorType)
    y2 = result_def(TensorType)
    y3 = result_def(TensorType)
    traits = traits_def(Pure())
