"""Locations as `mlir-opt` writes them: with ranges, and with aliases that are defined later."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cached_property

from xdsl.dialects.builtin import (
    CallSiteLoc,
    FileLineColLoc,
    FusedLoc,
    IntAttr,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnknownLoc,
)
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError
from xdsl.utils.hints import isa

from ...numerics.limits import NESTING

_DEFINITION = re.compile(r"^#([\w$.]+) *= *(loc\(.*)", re.MULTILINE)
_ALIAS = re.compile(r"#([\w$.]+)")
_ESCAPED = re.compile(r'"(?:[^"\\]*+\\.)++[^"\\]*+"')
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_LETTERS = {b"n": b"\n", b"t": b"\t"}


def parse_optional_text(parser: Parser) -> str | None:
    """Parse a string literal if one comes next, and decode its escaped bytes as UTF-8.

    `mlir-opt` escapes a Chinese name byte by byte, which xDSL would take for binary data.
    """
    if (text := Parser.parse_optional_str_literal(parser)) is not None:
        return text
    if literal := _ESCAPED.match(parser.lexer.input.content, parser.pos):
        with suppress(UnicodeDecodeError):
            text = _ESCAPE.sub(_unescaped, literal[0][1:-1].encode()).decode()
            parser.parse_optional_bytes_literal()
    return text


def _unescaped(escape: re.Match[bytes]) -> bytes:
    code = escape[1]
    return bytes([int(code, 16)]) if len(code) == 2 else _LETTERS.get(code, code)


class Locations:
    """Parses the locations of one file, and looks ahead in its text for their aliases."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._depth, self._max_depth = 0, NESTING.value

    @cached_property
    def _aliases(self) -> dict[str, LocationAttr | str | None]:
        """Each alias's location: at first the text of its definition, and `None` while that is
        read.
        """
        return dict(_DEFINITION.findall(self._text))

    def parse_optional(self, parser: Parser) -> LocationAttr | None:
        """Parse `loc(...)` if it comes next, and return the location."""
        if not parser.parse_optional_keyword("loc"):
            return None
        with parser.in_parens():
            return self._parse(parser)

    def _parse(self, parser: Parser) -> LocationAttr:
        self._depth += 1
        if self._depth > self._max_depth:
            NESTING.check(self._depth, "the text")
        if alias := _ALIAS.match(parser.lexer.input.content, parser.pos):
            found = self._parse_alias(parser, alias[1])
        elif (name := parse_optional_text(parser)) is not None:
            found = self._parse_named(parser, StringAttr(name))
        elif parser.parse_optional_keyword("callsite"):
            with parser.in_parens():
                callee = self._parse(parser)
                parser.parse_keyword("at")
                found = CallSiteLoc(callee, self._parse(parser))
        elif parser.parse_optional_keyword("fused"):
            found = self._parse_fused(parser)
        elif parser.parse_optional_keyword("unknown"):
            found = UnknownLoc()
        else:
            parser.raise_error("expected a location")
        self._depth -= 1
        return found

    def _parse_named(self, parser: Parser, name: StringAttr) -> LocationAttr:
        if parser.parse_optional_punctuation("("):
            inner = self._parse(parser)
            parser.parse_punctuation(")")
            return NameLoc(name, inner)
        if not parser.parse_optional_punctuation(":"):
            return NameLoc(name, NoneAttr())
        line = parser.parse_integer(allow_boolean=False, allow_negative=False)
        parser.parse_punctuation(":")
        column = parser.parse_integer(allow_boolean=False, allow_negative=False)
        if parser.parse_optional_keyword("to"):
            parser.parse_optional_integer()
            parser.parse_punctuation(":")
            parser.parse_integer()
        return FileLineColLoc(name, IntAttr(line), IntAttr(column))

    def _parse_fused(self, parser: Parser) -> LocationAttr:
        metadata = NoneAttr()
        if parser.parse_optional_punctuation("<"):
            metadata = parser.parse_attribute()
            parser.parse_punctuation(">")
        parts = parser.parse_comma_separated_list(
            parser.Delimiter.SQUARE, lambda: self._parse(parser)
        )
        return FusedLoc(tuple(parts), metadata)

    def _parse_alias(self, parser: Parser, name: str) -> LocationAttr:
        if f"#{name}" in parser.attribute_aliases or name not in self._aliases:
            if not isa(earlier := parser.parse_attribute(), LocationAttr):
                parser.raise_error(f"#{name} is no location")
            return earlier
        if isinstance(found := self._aliases[name], str):
            self._aliases[name] = None
            definition = Parser(parser.ctx, found)
            definition.attribute_aliases = parser.attribute_aliases
            try:
                found = self._aliases[name] = self.parse_optional(definition)
            except ParseError as error:
                parser.raise_error(error.msg)
        if found is None:
            parser.raise_error(f"the location #{name} is defined by itself")
        parser.parse_characters(f"#{name}")
        return found
