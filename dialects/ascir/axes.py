"""The axes of a graph."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ..ascend.attributes import parse_size
from ..ascend.sizes import Size, symbol


@dataclass(frozen=True)
class Axis:
    """One loop of a graph. Its id is its position in the graph's list."""

    name: str
    size: Size

    def __str__(self) -> str:
        return f"{symbol(self.name)} = {self.size}"


def parse_axes(parser: AttrParser) -> tuple[Axis, ...]:
    def parse_axis() -> Axis:
        name = parser.parse_identifier_or_str_literal()
        parser.parse_punctuation("=")
        return Axis(name, parse_size(parser))

    return tuple(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse_axis))


def format_axes(axes: tuple[Axis, ...]) -> str:
    return f"[{', '.join(map(str, axes))}]"


@irdl_attr_definition
class AxesAttr(Data[tuple[Axis, ...]]):
    name = "ascir.axes"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Axis, ...]:
        with parser.in_angle_brackets():
            return parse_axes(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{format_axes(self.data)}>")
