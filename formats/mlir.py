"""Reading `.mlir` text."""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    AnyFloat,
    FileLineColLoc,
    IntegerType,
    LocationAttr,
    ModuleOp,
    UnknownLoc,
)
from xdsl.ir import Attribute, Operation, Region, TypeAttribute
from xdsl.parser import AttrParser, Parser
from xdsl.utils.exceptions import ParseError, VerifyException
from xdsl.utils.mlir_lexer import MLIRTokenKind, StringLiteral

from ..dialects import all_dialects, new_context
from ..dialects.ascend.places import location
from ..numerics.errors import AscendError, unknown_name
from ..numerics.limits import GRAPH_BYTES, NESTING, OPS

_ALIAS = re.compile(r"^(#[\w$.]+) *= *loc\(", re.MULTILINE)
_DEFINITION = re.compile(r'%[\w$.:-]+ *= *["a-z]')
_REFERENCE = re.compile(r"[#!][\w$.-]+")
_MAX_INTEGER_BITS = (1 << 24) - 1  # MLIR's own
_CODE = re.compile(r"^[ \t]*(?!//)\S", re.MULTILINE)


class _LocatingParser(Parser):
    """Gives each op the place where it stands, which xDSL's parser does not record."""

    def __init__(self, context: Context, text: str, name: str, first_line: int) -> None:
        self._name, self._first_line = name, first_line
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._ops = self._depth = 0
        self._max_ops, self._max_depth = OPS.value, NESTING.value
        self.position = 0
        self._alias_lengths: dict[str, int] = {}
        super().__init__(context, text, name)

    def line_and_column(self, position: int) -> tuple[int, int]:
        index = bisect_right(self._line_starts, position) - 1
        return index + self._first_line, position - self._line_starts[index] + 1

    def place(self, position: int) -> str:
        return ":".join(map(str, (self._name, *self.line_and_column(position))))

    def parse_operation(self) -> Operation:
        self.position = start = self.pos
        self._ops += 1
        if self._ops > self._max_ops:
            OPS.check(self._ops, "the file", self.place(start))
        op = super().parse_operation()
        if isinstance(op.location, UnknownLoc):
            op.location = location(self._name, *self.line_and_column(start))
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
        self._deeper()
        attribute = super().parse_optional_attribute()
        self._depth -= 1
        return attribute

    def _parse_alias_def(self) -> None:
        """Each alias may double the one before it, and is printed and compared in full."""
        self.position = start = self.pos
        super()._parse_alias_def()
        name, *used = _REFERENCE.findall(self.lexer.input.content, start, self.pos)
        length = self.pos - start + sum(self._alias_lengths.get(each, 0) for each in used)
        GRAPH_BYTES.check(length, f"{name}, written out,")
        self._alias_lengths[name] = length

    def _parse_dense_literal_type(self) -> Any:
        """xDSL stores every element of a splat."""
        type_ = super()._parse_dense_literal_type()
        size = math.prod(type_.get_shape()) * type_.get_element_type().compile_time_size
        GRAPH_BYTES.check(size, "the constant")
        return type_

    def _parse_optional_integer_or_float_type(self) -> TypeAttribute | None:
        type_ = super()._parse_optional_integer_or_float_type()
        if isinstance(type_, IntegerType) and type_.bitwidth > _MAX_INTEGER_BITS:
            raise AscendError(f"an integer type has at most {_MAX_INTEGER_BITS} bits")
        return type_

    @cached_property
    def _location_aliases(self) -> dict[str, LocationAttr | int | None]:
        """Each starts as the position of its definition, and is `None` while that is read."""
        return {match[1]: match.end() for match in _ALIAS.finditer(self.lexer.input.content)}

    def _parse_location(self) -> LocationAttr:
        """Also an alias that is defined further down, and a range: `mlir-opt` writes both."""
        self._deeper()
        token = self._current_token
        if token.kind is MLIRTokenKind.HASH_IDENT and token.text in self._location_aliases:
            if (found := self._location_aliases[token.text]) is None:
                self.raise_error(f"the location {token.text} is defined by itself")
            if isinstance(found, int):
                self._location_aliases[token.text] = None
                self._resume_from(found)
                found = self._location_aliases[token.text] = self._parse_location()
            self._resume_from(token.span.end)
        else:
            found = super()._parse_location()
            if isinstance(found, FileLineColLoc) and self.parse_optional_keyword("to"):
                self.parse_optional_integer()
                self.parse_punctuation(":")
                self.parse_integer()
        self._depth -= 1
        return found

    def parse_optional_str_literal(self) -> str | None:
        """`mlir-opt` escapes a Chinese name byte by byte, which xDSL takes for binary data."""
        if (token := self._current_token).kind is MLIRTokenKind.BYTES_LIT:
            with suppress(UnicodeDecodeError):
                text = StringLiteral.from_span(token.span).bytes_contents.decode()
                self._consume_token()
                return text
        return super().parse_optional_str_literal()

    class _TensorLiteralElement(Parser._TensorLiteralElement):  # pyright: ignore[reportPrivateUsage]
        def to_type(self, parser: AttrParser, type: Any) -> Any:
            """Hex digits in `dense<...>` are a float's bits. xDSL takes them for its value."""
            if isinstance(type, AnyFloat) and self.span.text.startswith("0x"):
                bits = cast(int, self.value).to_bytes(type.compile_time_size, "little")
                return type.unpack(bits, 1)[0]
            return super().to_type(parser, type)

    def _get_op_by_name(self, name: str) -> type[Operation]:
        try:
            return super()._get_op_by_name(name)
        except ParseError:
            ours = (op for load in all_dialects().values() for op in load().operations)
            known = dict.fromkeys(op.name for op in (*self.ctx.loaded_ops, *ours))
            raise AscendError(unknown_name("op", name, known), self.place(self.position)) from None


def parse(
    text: str,
    name: str = "<text>",
    context: Context | None = None,
    *,
    first_line: int = 1,
    implicit_module: bool = True,
) -> ModuleOp:
    """The module in `text`, not yet verified."""
    if not _CODE.search(text):
        return ModuleOp([])
    if text.count("=") > OPS.value:  # Parsing up to the limit would take minutes.
        first = islice(_DEFINITION.finditer(text), OPS.value + 1)
        OPS.check(sum(1 for _ in first), "the start of the file", name)
    parser = _LocatingParser.__new__(_LocatingParser)
    try:
        parser.__init__(context or new_context(), text, name, first_line)
        return parser.parse_module(implicit_module)
    except ParseError as error:
        raise AscendError(error.msg, parser.place(error.span.start)) from None
    except AscendError as error:
        raise AscendError(error.cause, error.place or parser.place(parser.position)) from None
    except RecursionError:
        raise AscendError("the text is nested too deeply", parser.place(parser.position)) from None
    except (
        VerifyException,
        ValueError,
        LookupError,
        ArithmeticError,
        AssertionError,
        NotImplementedError,
    ) as error:
        # xDSL's attribute and op constructors refuse some malformed text in these ways.
        cause = str(error).partition("\n")[0] or "malformed text"
        raise AscendError(cause, parser.place(parser.position)) from None
