"""xDSL's parser, with source lines, limits and the forms that it misreads.

It overrides public methods only.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerType, LocationAttr, UnknownLoc
from xdsl.ir import Attribute, Operation, Region, TypeAttribute
from xdsl.parser import Parser

from ...dialects.ascend.locations import location
from ...numerics.errors import AscendError
from ...numerics.limits import GRAPH_BYTES, NESTING, OPS
from .constants import Resources, parse_dense
from .locations import Locations, parse_optional_text

_REFERENCE = re.compile(r"[#!][\w$.-]+")
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]++|\\.)*+("?)|//.*')
_MAX_INTEGER_BITS = (1 << 24) - 1  # MLIR's own


class _WatchedAliases(dict[str, Attribute]):
    def __init__(self, on_definition: Callable[[str], None]) -> None:
        super().__init__()
        self._on_definition = on_definition

    def __setitem__(self, name: str, value: Attribute) -> None:
        self._on_definition(name)
        super().__setitem__(name, value)


class LocatingParser(Parser):
    """A parser that gives each op the location of its text, which xDSL's does not record."""

    def __init__(self, context: Context, text: str, name: str, first_line: int) -> None:
        self._name, self._first_line = name, first_line
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._ops = self._depth = self._end_of_previous = 0
        self._max_ops, self._max_depth = OPS.value, NESTING.value
        self.position = 0
        self._alias_lengths: dict[str, int] = {}
        self._resources = Resources(text)
        self._locations = Locations(text)
        for match in _STRING_OR_COMMENT.finditer(self._resources.rest):
            if match[1] == "":  # xDSL's lexer would try every way to read it, for hours.
                raise AscendError("the string has no closing quote", self.place(match.start()))
        super().__init__(context, self._resources.rest, name)
        self.attribute_aliases = _WatchedAliases(self._measure_alias)

    def line_and_column(self, position: int) -> tuple[int, int]:
        """Return the line and the column of an offset into the text, both counted from 1."""
        index = bisect_right(self._line_starts, position) - 1
        return index + self._first_line, position - self._line_starts[index] + 1

    def place(self, position: int) -> str:
        """Return `file:line:column` for an offset into the text."""
        return ":".join(map(str, (self._name, *self.line_and_column(position))))

    def parse_operation(self) -> Operation:
        self.position = start = self.pos
        self._ops += 1
        if self._ops > self._max_ops:
            OPS.check(self._ops, "the file", self.place(start))
        op = super().parse_operation()
        if isinstance(op.location, UnknownLoc):
            op.location = location(self._name, *self.line_and_column(start))
        self._end_of_previous = self.pos
        return op

    def _deeper(self) -> None:
        self._depth += 1
        if self._depth > self._max_depth:
            NESTING.check(self._depth, "the text", self.place(self.pos))

    def parse_optional_region(self, *args: object, **kwargs: object) -> Region | None:
        self._deeper()
        region = super().parse_optional_region(*args, **kwargs)  # pyright: ignore[reportArgumentType]
        self._depth -= 1
        return region

    def parse_optional_attribute(self) -> Attribute | None:
        if self.parse_optional_keyword("dense"):
            return parse_dense(self)
        if self.parse_optional_keyword("dense_resource"):
            return self._resources.parse_reference(self)
        self._deeper()
        attribute = super().parse_optional_attribute()
        self._depth -= 1
        return attribute

    def parse_optional_type(self) -> TypeAttribute | None:
        type_ = super().parse_optional_type()
        if isinstance(type_, IntegerType) and type_.bitwidth > _MAX_INTEGER_BITS:
            raise AscendError(f"an integer type has at most {_MAX_INTEGER_BITS} bits")
        return type_

    def parse_optional_location(self) -> LocationAttr | None:
        return self._locations.parse_optional(self)

    def parse_optional_str_literal(self) -> str | None:
        return parse_optional_text(self)

    def _measure_alias(self, name: str) -> None:
        """Refuse an alias that is too long when written out, as each may double the one before."""
        text = self.lexer.input.content[self._end_of_previous : self.pos]
        self.position = self._end_of_previous + text.find(name)
        used = (self._alias_lengths.get(alias, 0) for alias in _REFERENCE.findall(text))
        self._alias_lengths[name] = length = len(text) + sum(used)
        GRAPH_BYTES.check(length, f"{name}, written out,")
        self._end_of_previous = self.pos
