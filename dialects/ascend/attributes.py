"""Attributes that all three dialects use, and the syntax of sizes and numbers."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Data, Operation
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ...numerics.architectures import DEFAULT_ARCHITECTURE, Architecture, as_architecture
from ...numerics.errors import AscendError, unknown_name
from ...numerics.limits import NESTING
from .sizes import FUNCTIONS, INFIX, LOOKUPS, Shape, Size, apply, symbol, total

ARCHITECTURE_KEY = "ascend.arch"


def architecture_of(op: Operation) -> Architecture:
    """The architecture that the nearest enclosing module names."""
    enclosing: Operation | None = op
    while enclosing is not None:
        if (attribute := enclosing.attributes.get(ARCHITECTURE_KEY)) is not None:
            name = attribute.data if isinstance(attribute, StringAttr) else str(attribute)
            return as_architecture(name.removesuffix(" : i64"))
        enclosing = enclosing.parent_op()
    return DEFAULT_ARCHITECTURE


def flushes_subnormals(op: Operation) -> bool:
    """Whether the chip's exponential, logarithm, root and division lack subnormals."""
    return architecture_of(op).generation > 1


def set_architecture(module: Operation, architecture: Architecture | str | int) -> None:
    """Name the architecture on `module`, in the place of any that it or its ops name."""
    for op in module.walk():
        op.attributes.pop(ARCHITECTURE_KEY, None)
    module.attributes[ARCHITECTURE_KEY] = StringAttr(as_architecture(architecture).name)


def parse_size(parser: AttrParser) -> Size:
    """`+`, `-`, then `*` and the `INFIX` operators, then atoms and `name(arguments)`."""
    start = parser.pos
    try:
        return _parse_sum(parser, 0)
    except AscendError as error:
        parser.raise_error(error.cause, start, parser.pos)


def _parse_sum(parser: AttrParser, depth: int) -> Size:
    terms = [_parse_term(parser, depth)]
    while sign := parser.parse_optional_punctuation("+") or parser.parse_optional_punctuation("-"):
        terms.append(_parse_term(parser, depth) * (1 if sign == "+" else -1))
    return total(terms)


def _parse_term(parser: AttrParser, depth: int) -> Size:
    term = _parse_atom(parser, depth)
    while op := (
        parser.parse_optional_punctuation("*")
        or parser.parse_optional_punctuation("/")
        or parser.parse_optional_keyword_in(INFIX)
    ):
        depth += 1
        term = apply(op, term, _parse_atom(parser, depth))
    return term


def _parse_atom(parser: AttrParser, depth: int) -> Size:
    if depth:
        NESTING.check(depth, "the size")
    if parser.parse_optional_punctuation("-"):
        return -_parse_atom(parser, depth + 1)
    if (number := parser.parse_optional_integer(allow_boolean=False)) is not None:
        return number
    if parser.parse_optional_punctuation("("):
        inner = _parse_sum(parser, depth + 1)
        parser.parse_punctuation(")")
        return inner
    name = parser.expect(parser.parse_optional_identifier_or_str_literal, "expected a size")
    arguments = parser.parse_optional_comma_separated_list(
        parser.Delimiter.PAREN, lambda: _parse_sum(parser, depth + 1)
    )
    if arguments is None:
        return symbol(name)
    if name not in FUNCTIONS and name not in LOOKUPS:
        raise AscendError(unknown_name("size function", name, filter(str.isalpha, FUNCTIONS)))
    return apply(name, *arguments)


def parse_sizes(parser: AttrParser) -> Shape:
    return tuple(
        parser.parse_comma_separated_list(parser.Delimiter.SQUARE, lambda: parse_size(parser))
    )


def format_list(items: Iterable[object]) -> str:
    return f"[{', '.join('?' if item is None else str(item) for item in items)}]"


def parse_number(parser: AttrParser) -> int | float:
    """An integer or a float, which may be `inf`, `nan` or `-0.0`."""
    sign = -1 if parser.parse_optional_punctuation("-") else 1
    if word := parser.parse_optional_keyword_in(("inf", "nan")):
        return sign * float(word)
    return sign * parser.expect(parser.parse_optional_number, "expected a number")


def format_number(value: int | float) -> str:
    text = repr(value)
    # MLIR's lexer wants a point in every float.
    return text.replace("e", ".0e") if "e" in text and "." not in text else text


@irdl_attr_definition
class SizeAttr(Data[Size]):
    name = "ascend.size"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Size:
        with parser.in_angle_brackets():
            return parse_size(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_attr_definition
class SizesAttr(Data[Shape]):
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
        return int(self.data) if self.data.lstrip("-").isdecimal() else float(self.data)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return format_number(parse_number(parser))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")
