"""The casts, comparisons and `select` of `arith`, in the forms that xDSL refuses.

Those are the forms on tensors, and with flags. An op that xDSL can hold stays of xDSL's class,
since its interpreter goes by the exact one.
"""

from __future__ import annotations

from typing import Any, ClassVar

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, TensorType, i1, i32, i64
from xdsl.ir import Attribute, Block
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from .linalg_syntax import element_type

ROUNDINGS = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
"""The rounding modes of `arith.truncf`, indexed by its property `roundingmode`."""
_PERMISSIONS = ("fastmath", "overflowFlags")
"""Flags that only give a compiler more freedom, and so are dropped where xDSL lacks them."""
_PREDICATES = {
    "arith.cmpf": arith.CMPF_COMPARISON_OPERATIONS,
    "arith.cmpi": arith.CMPI_COMPARISON_OPERATIONS,
}


class _Elementwise(IRDLOperation):
    SCALAR: ClassVar[type[IRDLOperation]]

    @classmethod
    def create(cls, **parts: Any) -> Any:
        known = cls.SCALAR.get_irdl_definition().properties
        given = parts.get("properties", {}).items()
        parts["properties"] = {n: x for n, x in given if n in known or n not in _PERMISSIONS}
        is_on_tensors = any(isinstance(x.type, TensorType) for x in parts.get("operands", ()))
        is_refused = is_on_tensors or "roundingmode" in parts["properties"]
        return (super() if is_refused else cls.SCALAR).create(**parts)

    def verify_(self) -> None:
        """Verify the shapes, and then verify xDSL's op on one element of each operand."""
        values = (*self.operands, *self.results)
        if self.name == "arith.select" and self.operand_types[:1] == (i1,):
            values = values[1:]  # One condition may choose between whole tensors.
        if len({getattr(value.type, "shape", None) for value in values}) > 1:
            raise VerifyException("needs operands and a result of one shape")
        properties = dict(self.properties)
        rounding: Any = properties.get("roundingmode")
        if self.name == "arith.truncf" and rounding in _ROUNDING_ATTRIBUTES:
            del properties["roundingmode"]
        self.SCALAR.create(
            operands=Block(arg_types=map(element_type, self.operands)).args,
            result_types=[element_type(result) for result in self.results],
            properties=properties,
        ).verify()

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        start, plain, properties = parser.pos, parser.Delimiter.NONE, dict[str, Attribute]()
        if predicates := _PREDICATES.get(cls.name):
            predicate = parser.parse_keyword_in(predicates)
            properties["predicate"] = IntegerAttr(predicates.index(predicate), i64)
            parser.parse_punctuation(",")
        names = parser.parse_comma_separated_list(plain, parser.parse_unresolved_operand)
        if rounding := parser.parse_optional_keyword_in(ROUNDINGS):
            properties["roundingmode"] = _ROUNDING_ATTRIBUTES[ROUNDINGS.index(rounding)]
        if parser.parse_optional_keyword("fastmath"):
            flags = arith.FastMathFlagsAttr
            properties["fastmath"] = flags(flags.parse_parameter(parser))
        if parser.parse_optional_keyword("overflow"):
            arith.IntegerOverflowAttr.parse_parameter(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        *condition, type_ = parser.parse_comma_separated_list(plain, parser.parse_type)
        if predicates:
            types = [*condition, type_, type_]
            result = TensorType(i1, type_.shape) if isinstance(type_, TensorType) else i1
        elif cls.name == "arith.select":
            types, result = [*(condition or [i1]), type_, type_], type_
        else:
            parser.parse_keyword("to")
            types, result = [*condition, type_], parser.parse_type()
        operands = parser.resolve_operands(names, types, start)
        parts = {"properties": properties, "attributes": attributes}
        return cls.create(operands=operands, result_types=[result], **parts)

    def print(self, printer: Printer) -> None:
        given: dict[str, Any] = self.properties
        first, result = self.operand_types[0], self.result_types[0]
        printer.print_string(" ")
        if predicates := _PREDICATES.get(self.name):
            printer.print_string(f"{predicates[given['predicate'].value.data]}, ")
        printer.print_list(self.operands, printer.print_operand)
        if "roundingmode" in given:
            printer.print_string(f" {ROUNDINGS[given['roundingmode'].value.data]}")
        printer.print_op_attributes(self.attributes)
        if self.name == "arith.select":
            printer.print_string(f" : {result}" if first == i1 else f" : {first}, {result}")
        else:
            printer.print_string(f" : {first}" if predicates else f" : {first} to {result}")


_ROUNDING_ATTRIBUTES = [IntegerAttr(number, i32) for number in range(len(ROUNDINGS))]
_NAMES = "ExtF TruncF ExtSI ExtUI TruncI SIToFP UIToFP FPToSI FPToUI IndexCast Cmpf Cmpi Select"
ELEMENTWISE_OPS = [
    type(kind.__name__, (_Elementwise, kind), {"SCALAR": kind})
    for kind in (getattr(arith, f"{name}Op") for name in _NAMES.split())
]
