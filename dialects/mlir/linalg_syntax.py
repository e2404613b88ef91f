"""The parts of the syntax that `linalg`'s ops share."""

from collections.abc import Sequence

from xdsl.dialects.builtin import DenseArrayBase, ShapedType, TensorType, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer

Operands = Sequence[SSAValue]


def parse_ins_and_outs(parser: Parser, *, needs_outs: bool = True) -> tuple[Operands, Operands]:
    """Parse `ins(...) outs(...)`, and return the inputs and the outputs."""

    def operands_after(keyword: str) -> Operands:
        if not parser.parse_optional_keyword(keyword):
            return ()
        start, plain = parser.pos, parser.Delimiter.NONE
        with parser.in_parens():
            names = parser.parse_comma_separated_list(plain, parser.parse_unresolved_operand)
            parser.parse_punctuation(":")
            types = parser.parse_comma_separated_list(plain, parser.parse_type)
        return parser.resolve_operands(names, types, start)

    inputs, outputs = operands_after("ins"), operands_after("outs")
    if needs_outs and not outputs:
        parser.raise_error("expected 'outs'")
    return inputs, outputs


def print_ins_and_outs(printer: Printer, inputs: Operands, outputs: Operands) -> None:
    """Print `ins(...) outs(...)`, without a group that is empty."""
    for keyword, operands in (("ins", inputs), ("outs", outputs)):
        if operands:
            printer.print_string(f" {keyword}(")
            printer.print_list(operands, printer.print_ssa_value)
            printer.print_string(f" : {', '.join(str(operand.type) for operand in operands)})")


def parse_results(parser: Parser) -> Sequence[Attribute]:
    """Parse the result types, if any: `-> a`, `-> (a, b)`, or xDSL's older `-> a, b`."""
    if not parser.parse_optional_punctuation("->"):
        return ()
    listed = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    if listed is None:
        return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    return listed


def print_results(printer: Printer, types: Sequence[Attribute]) -> None:
    """Print `-> types`, unless there are none."""
    if types:
        printer.print_string(f" -> {', '.join(map(str, types))}")


def parse_dimensions(parser: Parser) -> DenseArrayBase:
    """Parse `dimensions = [0, 1]`."""
    parser.parse_keyword("dimensions")
    parser.parse_punctuation("=")
    numbers = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
    return DenseArrayBase.from_list(i64, numbers)


def tensor_types(outputs: Operands) -> list[Attribute]:
    """The result types that `outs` implies. A memref is changed in place, and gives none."""
    return [output.type for output in outputs if isinstance(output.type, TensorType)]


def element_type(value: SSAValue) -> Attribute:
    """Return the element type of a tensor or a memref, and a scalar's own type."""
    return getattr(value.type, "element_type", value.type)


def rank_of(value: SSAValue) -> int:
    """Return the rank of a tensor or a memref, and 0 for a scalar."""
    return value.type.get_num_dims() if isinstance(value.type, ShapedType) else 0
