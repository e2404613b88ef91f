"""Attributes that all three dialects use, and the syntax of sizes and numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType, StringAttr
from xdsl.ir import Data, Operation, SSAValue
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer

from ...numerics.architectures import DEFAULT_ARCHITECTURE, Architecture, as_architecture
from ...numerics.errors import AscendError, unknown_name
from ...numerics.limits import NESTING
from .index_operands import index_value, placeholder
from .sizes import FUNCTIONS, INFIX, LOOKUPS, Shape, Size, apply, symbol, total

ARCHITECTURE_KEY = "ascend.arch"


def architecture_of(op: Operation) -> Architecture:
    """Return the architecture that `op` or the nearest op around it names, or the default."""
    enclosing: Operation | None = op
    while enclosing is not None:
        if (attribute := enclosing.attributes.get(ARCHITECTURE_KEY)) is not None:
            name = attribute.data if isinstance(attribute, StringAttr) else str(attribute)
            return as_architecture(name.removesuffix(" : i64"))
        enclosing = enclosing.parent_op()
    return DEFAULT_ARCHITECTURE


def flushes_subnormals(op: Operation) -> bool:
    """Whether exp, log, sqrt and division take subnormals as zero on the chip of `op`."""
    return architecture_of(op).generation > 1


def set_architecture(module: Operation, architecture: Architecture | str | int) -> None:
    """Name the architecture on `module`, in the place of any that it or its ops name."""
    for op in module.walk():
        op.attributes.pop(ARCHITECTURE_KEY, None)
    module.attributes[ARCHITECTURE_KEY] = StringAttr(as_architecture(architecture).name)


ValueParser = Callable[[], SSAValue | None]
"""Reads an SSA value if one comes next. Only an op's own sizes may name one."""


def parse_size(parser: AttrParser, value: ValueParser = lambda: None) -> Size:
    """Parse a size expression, such as `(s0 + 7) floordiv 8` or `min(%i, 4)`.

    `*` and the `INFIX` operators bind more tightly than `+` and `-`.
    """
    start = parser.pos
    try:
        return _SizeParser(parser, value).sum(0)
    except AscendError as error:
        parser.raise_error(error.cause, start, parser.pos)


class _SizeParser(NamedTuple):
    parser: AttrParser
    value: ValueParser

    def sum(self, depth: int) -> Size:
        take = self.parser.parse_optional_punctuation
        terms = [self._term(depth)]
        while sign := take("+") or take("-"):
            terms.append(self._term(depth) * (1 if sign == "+" else -1))
        return total(terms)

    def _term(self, depth: int) -> Size:
        take = self.parser.parse_optional_punctuation
        term = self._atom(depth)
        while op := take("*") or take("/") or self.parser.parse_optional_keyword_in(INFIX):
            depth += 1
            term = apply(op, term, self._atom(depth))
        return term

    def _atom(self, depth: int) -> Size:
        parser = self.parser
        if depth:
            NESTING.check(depth, "the size")
        if parser.parse_optional_punctuation("-"):
            return -self._atom(depth + 1)
        if (number := parser.parse_optional_integer(allow_boolean=False)) is not None:
            return number
        if parser.parse_optional_punctuation("("):
            inner = self.sum(depth + 1)
            parser.parse_punctuation(")")
            return inner
        if (value := self.value()) is not None:
            if not isinstance(value.type, IndexType):
                raise AscendError(f"a size can name a value of type index, but not {value.type}")
            return index_value(value)
        name = parser.expect(parser.parse_optional_identifier_or_str_literal, "expected a size")
        arguments = parser.parse_optional_comma_separated_list(
            parser.Delimiter.PAREN, lambda: self.sum(depth + 1)
        )
        if arguments is None:
            return symbol(name)
        if name == "operand" and len(arguments) == 1 and isinstance(arguments[0], int):
            return placeholder(arguments[0])
        if name not in FUNCTIONS and name not in LOOKUPS:
            raise AscendError(unknown_name("size function", name, filter(str.isalpha, FUNCTIONS)))
        return apply(name, *arguments)


def parse_sizes(parser: AttrParser, value: ValueParser = lambda: None) -> Shape:
    """Parse a list of sizes in square brackets."""
    square = parser.Delimiter.SQUARE
    return tuple(parser.parse_comma_separated_list(square, lambda: parse_size(parser, value)))


def parse_optional_value(parser: Parser) -> SSAValue | None:
    """Parse an SSA value if one comes next. It has no type, so it must be defined already."""
    if (operand := parser.parse_optional_unresolved_operand()) is None:
        return None
    values = parser.ssa_values.get(operand.operand_name, ())
    if operand.index >= len(values):
        known = (f"%{name}" for name in parser.ssa_values if name != operand.operand_name)
        parser.raise_error(unknown_name("value", operand.span.text, known), operand.span)
    return values[operand.index]


def format_list(items: Iterable[object]) -> str:
    """Return the items as `[a, b]`, with `?` for `None`."""
    return f"[{', '.join('?' if item is None else str(item) for item in items)}]"


def parse_number(parser: AttrParser) -> int | float:
    """Parse an integer or a float, which may be `inf`, `nan` or `-0.0`."""
    sign = -1 if parser.parse_optional_punctuation("-") else 1
    if word := parser.parse_optional_keyword_in(("inf", "nan")):
        return sign * float(word)
    return sign * parser.expect(parser.parse_optional_number, "expected a number")


def format_number(value: int | float) -> str:
    """Return the text from which `parse_number` reads `value` back exactly."""
    text = repr(value)
    # MLIR's lexer wants a point in every float.
    return text.replace("e", ".0e") if "e" in text and "." not in text else text


@irdl_attr_definition
class SizeAttr(Data[Size]):
    """One size expression: `#ascend.size<2 * s0>`."""

    name = "ascend.size"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Size:
        with parser.in_angle_brackets():
            return parse_size(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_attr_definition
class SizesAttr(Data[Shape]):
    """A list of size expressions: `#ascend.sizes<[s0, 4]>`."""

    name = "ascend.sizes"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Shape:
        with parser.in_angle_brackets():
            return parse_sizes(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{format_list(self.data)}>")


@irdl_attr_definition
class NumberAttr(Data[str]):
    """A constant, held as its text so that -0.0 differs from 0.0 and NaN equals NaN."""

    name = "ascend.number"

    @property
    def value(self) -> int | float:
        """The constant as a Python number."""
        return int(self.data) if self.data.lstrip("-").isdecimal() else float(self.data)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return format_number(parse_number(parser))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")
