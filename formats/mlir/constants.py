"""Tensor constants: `dense<...>`, and `dense_resource<...>` with the blobs at the end of a file.

xDSL takes a float's hex digits for its value, and knows nothing of packed `i1`. It keeps the blobs
of all files in one table, in which a second file's weights may be taken for the first's.
"""

from __future__ import annotations

import math
import re
from typing import Any, NamedTuple

from xdsl.dialects.builtin import (
    AnyFloat,
    BytesAttr,
    ComplexType,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    IndexType,
    IntegerType,
    ShapedType,
    Signedness,
    i1,
)
from xdsl.ir import Attribute
from xdsl.parser import Parser

from ...numerics.errors import AscendError
from ...numerics.limits import GRAPH_BYTES

_SECTION = re.compile(r"^[ \t]*\{-#.*?#-\}", re.MULTILINE | re.DOTALL)
_BLOB = re.compile(r'(?:"([^"\n]*+)"|(?<![\w$.-])([\w$.-]++))\s*:\s*"(0x\w*+)"')
_ALIGNMENT_BYTES = 4
"""A blob starts with its alignment."""


class _Bits(NamedTuple):
    """A number in hex. For a float that is its encoding."""

    value: int


def parse_dense(parser: Parser) -> Attribute:
    """Parse what follows the keyword `dense`, and return the constant."""
    elements: list[Any] = []
    shape = blob = None
    parser.parse_punctuation("<")
    if not parser.parse_optional_punctuation(">"):
        if (blob := parser.parse_optional_str_literal()) is None:
            shape = _parse_nested(parser, elements)
        parser.parse_punctuation(">")
    type_ = _parse_type(parser)
    if blob is not None:
        return _from_bytes(type_, _decoded(blob), may_be_short=True)
    if shape != () and (shape or (0,)) != type_.get_shape() and (elements or type_.element_count()):
        raise AscendError(f"the constant has the shape {list(shape or ())}, but the type {type_}")
    values: Any = [_typed(element, type_.element_type) for element in elements]
    return DenseIntOrFPElementsAttr.from_list(type_, values)


def _parse_nested(parser: Parser, elements: list[Any]) -> tuple[int, ...]:
    """Append the elements, and return their shape."""
    parts = parser.parse_optional_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: _parse_nested(parser, elements)
    )
    if parts is None:
        pair = parser.parse_optional_comma_separated_list(
            parser.Delimiter.PAREN, lambda: _parse_number(parser)
        )
        elements.append(_parse_number(parser) if pair is None else pair)
        return ()
    if len(set(parts)) > 1:
        parser.raise_error("the rows of the constant differ in shape")
    return (len(parts), *(parts[0] if parts else ()))


def _parse_number(parser: Parser) -> int | float | _Bits:
    if parser.lexer.input.content.startswith("0x", parser.pos):
        return _Bits(parser.parse_integer())
    truth = parser.parse_optional_boolean()
    return parser.parse_number() if truth is None else truth


def _typed(number: Any, type_: Any) -> Any:
    if isinstance(type_, ComplexType) and isinstance(number, list) and len(number) == 2:
        return tuple(_typed(part, type_.element_type) for part in number)
    if isinstance(number, _Bits):
        if isinstance(type_, AnyFloat) and number.value.bit_length() <= type_.bitwidth:
            return type_.unpack(number.value.to_bytes(type_.compile_time_size, "little"), 1)[0]
        number = None if isinstance(type_, AnyFloat) else number.value
    if isinstance(type_, AnyFloat) and isinstance(number, int | float):
        return float(number)
    if isinstance(type_, IntegerType | IndexType) and isinstance(number, int):
        is_unsigned = (
            isinstance(type_, IntegerType) and type_.signedness.data is Signedness.UNSIGNED
        )
        is_misplaced_truth = isinstance(number, bool) and getattr(type_, "bitwidth", 0) != 1
        if not (is_misplaced_truth or (is_unsigned and number < 0)):
            return int(number)
    raise AscendError(f"the constant has an element that is no {type_}")


def _parse_type(parser: Parser) -> Any:
    parser.parse_punctuation(":")
    type_: Any = parser.parse_type()
    element = getattr(type_, "element_type", None)
    if not (
        isinstance(type_, ShapedType)
        and min(type_.get_shape(), default=0) >= 0
        and isinstance(element, AnyFloat | IntegerType | IndexType | ComplexType)
    ):
        raise AscendError(f"a constant needs a static shape and numbers, which {type_} lacks")
    # xDSL stores every element of a splat.
    GRAPH_BYTES.check(math.prod(type_.get_shape()) * element.compile_time_size, "the constant")
    return type_


def _decoded(blob: str) -> bytes:
    try:
        return bytes.fromhex(blob[2:] if blob.startswith("0x") else "?")
    except ValueError:
        raise AscendError("the constant's bytes must be pairs of hex digits after 0x") from None


def _from_bytes(type_: Any, data: bytes, *, may_be_short: bool) -> Attribute:
    """Return the constant in `data`. If it `may_be_short`, it may be a splat, or packed `i1`."""
    count, size = math.prod(type_.get_shape()), type_.element_type.compile_time_size
    if may_be_short and type_.element_type == i1 and len(data) == (count + 7) // 8:
        data = bytes(byte >> bit & 1 for byte in data for bit in range(8))[:count]
    elif may_be_short and len(data) == size:
        data *= count
    if len(data) != count * size:
        raise AscendError(f"the constant has {len(data)} bytes, but {type_} has {count * size}")
    if type_.element_type == i1:
        data = data.translate(b"\0" + i1.pack([i1.get_normalized_value(1)]) * 255)
    return DenseIntOrFPElementsAttr(type_, BytesAttr(data))


class Resources:
    """The blobs of one file."""

    def __init__(self, text: str) -> None:
        self.rest = text
        """The text without the section that holds them."""
        self._blobs: dict[str, str] = {}
        if "{-#" in text and (section := _SECTION.search(text)):
            self._blobs = {quoted or bare: x for quoted, bare, x in _BLOB.findall(section[0])}
            # What follows the section must keep its place, for errors.
            tail = text[section.end() :].rstrip()
            self.rest = text[: section.start()] + (tail and " " * len(section[0]) + tail)

    def parse_reference(self, parser: Parser) -> Attribute:
        """Parse what follows the keyword `dense_resource`.

        A blob of this file becomes a plain constant.
        """
        with parser.in_angle_brackets():
            name = parser.parse_identifier_or_str_literal()
        type_ = _parse_type(parser)
        if name not in self._blobs:
            return DenseResourceAttr.from_params(name, type_)
        data = _decoded(self._blobs[name])[_ALIGNMENT_BYTES:]
        return _from_bytes(type_, data, may_be_short=False)
