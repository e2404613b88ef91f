"""The `arith` ops that xDSL lacks or misprints."""

from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, DenseIntOrFPElementsAttr, i1
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from .elementwise import ELEMENTWISE_OPS

_LONGEST_LIST = 100


class ConstantOp(arith.ConstantOp):
    """Only a constant that xDSL would misprint is of this class.

    The others stay xDSL's own, since its interpreter goes by an op's exact class.
    """

    @classmethod
    def create(cls, **parts: Any) -> Any:
        is_misprinted = _is_misprinted(parts.get("properties", {}).get("value"))
        return (super() if is_misprinted else arith.ConstantOp).create(**parts)

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        op = arith.ConstantOp.parse(parser)
        if not _is_misprinted(op.value):
            return op
        parts = {"properties": op.properties, "attributes": op.attributes}
        return cls.create(result_types=op.result_types, **parts)

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        dense: Any = self.value
        printer.print_string(f" dense<{_literal(dense)}> : {dense.type}")


def _is_misprinted(dense: Any) -> bool:
    """Whether xDSL's text for this constant would not read back as the same one.

    xDSL takes `[0.0, -0.0]` for a splat, and MLIR 22 cannot read the bytes that it gives for `i1`.
    """
    if not isinstance(dense, DenseIntOrFPElementsAttr):
        return False
    data, type_ = dense.data.data, dense.get_element_type()
    if data == data[: type_.compile_time_size] * len(dense):
        return False
    if type_ == i1:
        return len(data) > _LONGEST_LIST
    return isinstance(type_, AnyFloat) and not any(dense.iter_values())


def _literal(dense: DenseIntOrFPElementsAttr[Any]) -> str:
    is_truth = dense.get_element_type() == i1
    texts = [str(bool(x)).lower() if is_truth else str(x) for x in dense.get_values()]
    for extent in reversed(dense.get_shape()):
        texts = [f"[{', '.join(texts[n : n + extent])}]" for n in range(0, len(texts), extent)]
    return texts[0]


@irdl_op_definition
class RemfOp(arith.FloatingPointLikeBinaryOperation):
    name = "arith.remf"
    traits = traits_def(Pure())


@irdl_op_definition
class IndexCastUIOp(IRDLOperation):
    name = "arith.index_castui"
    input = operand_def()
    result = result_def()
    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"


OPS = [ConstantOp, RemfOp, IndexCastUIOp, *ELEMENTWISE_OPS]
