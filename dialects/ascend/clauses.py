"""Clauses: an op's properties, each read as a Python value and written as `keyword value`.

    class ConcatOp(AscirOp):
        dim = Int()                     # `dim 1` in the text, `op.dim == 1` in Python

A clause is an IRDL property of the same name. One with a default is left out when it has it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, ClassVar, Generic, Self, TypeVar, cast, overload

from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, StringAttr, i1, i64
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ...numerics.errors import unknown_name
from .attributes import (
    NumberAttr,
    SizeAttr,
    SizesAttr,
    format_list,
    format_number,
    parse_number,
    parse_optional_value,
    parse_size,
    parse_sizes,
)
from .index_operands import sizes_in, with_placeholders, with_values
from .sizes import Expr, Shape, Size, variables_in

_T = TypeVar("_T")
_Enum = TypeVar("_Enum", bound=StrEnum)
REQUIRED: Any = object()
_CACHE_SIZE = 1 << 14
_CACHED_TYPES = (int, float, str, list, tuple, Expr)


class Clause(property, Generic[_T]):
    """The base of the clause kinds. It is a `property` so that IRDL lets it stand in a class."""

    attribute: ClassVar[type[Attribute]]
    name: str

    def __init__(self, default: _T = REQUIRED, *, bare: bool = False) -> None:
        """A `bare` clause has no keyword, and follows the operands as if it were one."""
        self.default = default
        self.bare = bare
        self._cache: dict[str, Attribute | None] = {}

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, op: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, op: Operation, owner: type | None = None) -> _T: ...
    def __get__(self, op: Operation | None, owner: type | None = None) -> Self | _T:  # pyright: ignore[reportIncompatibleMethodOverride]
        if op is None:
            return self
        if (attribute := op.properties.get(self.name)) is not None:
            return self.decode(attribute)
        if self.default is REQUIRED:
            raise VerifyException(f"needs '{self.name}'")
        return self.default

    def __set__(self, op: Operation, value: _T | None) -> None:
        if (attribute := None if value is None else self._stored(value)) is None:
            op.properties.pop(self.name, None)
        else:
            op.properties[self.name] = attribute

    def _stored(self, value: _T) -> Attribute | None:
        """Return the attribute for `value`, from a cache, because attributes are slow to make."""
        if not isinstance(value, _CACHED_TYPES):
            return self._unless_default(value)
        key = repr(value)  # The value would not do: 0.0 equals -0.0, and NaN equals nothing.
        cache = self._cache
        if key not in cache:
            if len(cache) >= _CACHE_SIZE:
                cache = self._cache = {}
            cache[key] = self._unless_default(value)
        return cache[key]

    def _unless_default(self, value: _T) -> Attribute | None:
        attribute = self.encode(value)
        has_default = self.default is not REQUIRED and self.default is not None
        return None if has_default and attribute == self.encode(self.default) else attribute

    def optional(self) -> Clause[_T | None]:
        """Make the clause read as `None` when it is absent, and return it."""
        clause = cast("Clause[_T | None]", self)
        clause.default = None
        return clause

    def encode(self, value: _T) -> Attribute:
        """Return the attribute that stores `value`."""
        raise NotImplementedError

    def decode(self, attribute: Any) -> _T:
        """Return the Python value that `attribute` stores."""
        return attribute.data

    def parse(self, parser: Parser) -> _T:
        """Parse the value that follows the keyword."""
        raise NotImplementedError

    def format(self, value: _T) -> str:
        """Return the text of `value`, without the keyword."""
        return str(value)

    def print(self, printer: Printer, op: Operation) -> None:
        """Print the clause as `op` has it, after a space."""
        text = self.format(self.__get__(op))
        printer.print_string(f" {text}" if self.bare else f" {self.name} {text}".rstrip())


def _checked_i64(value: int) -> int:
    if not -(1 << 63) <= value < 1 << 63:
        raise VerifyException(f"{value} does not fit in 64 bits")
    return value


class Int(Clause[int]):
    """A 64-bit integer: `dim 1`."""

    attribute = IntegerAttr

    def encode(self, value: int) -> Attribute:
        return IntegerAttr(_checked_i64(value), i64)

    def decode(self, attribute: IntegerAttr) -> int:
        return attribute.value.data

    def parse(self, parser: Parser) -> int:
        return parser.parse_integer(allow_boolean=False)


class Ints(Clause[tuple[int, ...]]):
    """A list of 64-bit integers: `perm [1, 0]`."""

    attribute = DenseArrayBase

    def encode(self, value: Iterable[int]) -> Attribute:
        return DenseArrayBase.from_list(i64, [_checked_i64(number) for number in value])

    def decode(self, attribute: Any) -> tuple[int, ...]:
        if attribute.elt_type != i64:
            raise VerifyException(f"'{self.name}' must be an array<i64>, found {attribute}")
        return tuple(map(int, attribute.get_values()))

    def parse(self, parser: Parser) -> tuple[int, ...]:
        return tuple(
            parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
        )

    def format(self, value: tuple[int, ...]) -> str:
        return format_list(value)


class Flag(Clause[bool]):
    """The keyword alone means true; `false` may follow it."""

    attribute = IntegerAttr

    def __init__(self, default: bool = False) -> None:
        super().__init__(default)

    def encode(self, value: bool) -> Attribute:
        return IntegerAttr(bool(value), i1)

    def decode(self, attribute: IntegerAttr) -> bool:
        return attribute.value.data != 0

    def parse(self, parser: Parser) -> bool:
        return parser.parse_optional_boolean() is not False

    def format(self, value: bool) -> str:
        return "" if value else "false"


class Text(Clause[str]):
    """A quoted string: `label "scratch"`."""

    attribute = StringAttr

    def encode(self, value: str) -> Attribute:
        return StringAttr(value)

    def parse(self, parser: Parser) -> str:
        return parser.parse_str_literal()

    def format(self, value: str) -> str:
        return str(StringAttr(value))


class Choice(Clause[_Enum]):
    """A member of the enum `choices`: `mode rint`."""

    attribute = StringAttr

    def __init__(
        self, choices: type[_Enum], default: _Enum = REQUIRED, *, bare: bool = False
    ) -> None:
        super().__init__(default, bare=bare)
        self.choices = choices

    def _choose(self, word: str) -> _Enum:
        try:
            return self.choices(word)
        except ValueError:
            raise VerifyException(unknown_name(self.name, word, self.choices)) from None

    def encode(self, value: _Enum | str) -> Attribute:
        return StringAttr(self._choose(value).value)

    def decode(self, attribute: StringAttr) -> _Enum:
        return self._choose(attribute.data)

    def parse(self, parser: Parser) -> _Enum:
        return self._choose(parser.parse_identifier_or_str_literal())


class Number(Clause[int | float]):
    """An integer or a float, kept exactly as it is written: `alpha 0.5`."""

    attribute = NumberAttr

    def encode(self, value: int | float) -> Attribute:
        return NumberAttr(format_number(int(value) if isinstance(value, int) else float(value)))

    def decode(self, attribute: NumberAttr) -> int | float:
        return attribute.value

    def parse(self, parser: Parser) -> int | float:
        return parse_number(parser)

    def format(self, value: int | float) -> str:
        return format_number(value)


class SizeClause(Clause[_T]):
    """A clause whose sizes may name `index` values; `index_operands.py` says how they are held."""

    def __get__(self, op: Any, owner: type | None = None) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        stored = super().__get__(op, owner)
        if op is None or self.name not in op.properties or not (indices := op.index_operands):
            return stored
        # A loop reads the same sizes on every step, so the op keeps the last answer.
        cache = vars(op).setdefault("_decoded_sizes", {})
        key, sizes = cache.get(self.name, (None, None))
        if key != (stored, indices):
            sizes = with_values(stored, indices)
            cache[self.name] = (stored, indices), sizes
        return sizes

    def __set__(self, op: Any, value: Any) -> None:
        value = value if value is None or isinstance(value, Size) else tuple(value)
        if not op.index_operands and (value is None or not variables_in(sizes_in(value))):
            super().__set__(op, value)
            return
        # The op's size clauses share one list of index operands, so all are numbered afresh.
        held = {name: getattr(op, name) for name in op.size_clauses() if name in op.properties}
        given = {name: value if name == self.name else held.get(name) for name in op.size_clauses()}
        stored, indices = with_placeholders({k: v for k, v in given.items() if v is not None})
        for name in given:
            Clause.__set__(op.clauses()[name], op, stored.get(name))
        op.set_index_operands(indices)

    def print(self, printer: Printer, op: Any) -> None:
        printer.print_string(" " if self.bare else f" {self.name} ")
        text, position = self.format(op.properties[self.name].data), 0
        for match in _STRING_OR_PLACEHOLDER.finditer(text):
            if match[1] and int(match[1]) < len(op.index_operands):
                printer.print_string(text[position : match.start()])
                printer.print_operand(op.index_operands[int(match[1])])
                position = match.end()
        printer.print_string(text[position:])


_STRING_OR_PLACEHOLDER = re.compile(r'"(?:\\.|[^"\\])*"|\boperand\((\d+)\)')


class OneSize(SizeClause[Size]):
    """One size expression: `offset 8 * s0`."""

    attribute = SizeAttr

    def encode(self, value: Size) -> Attribute:
        return SizeAttr(value)

    def parse(self, parser: Parser) -> Size:
        return parse_size(parser, lambda: parse_optional_value(parser))


class Sizes(SizeClause[Shape]):
    """A list of size expressions: `at [8 * %i, 0]`."""

    attribute = SizesAttr

    def encode(self, value: Iterable[Size]) -> Attribute:
        return SizesAttr(tuple(value))

    def parse(self, parser: Parser) -> Shape:
        return parse_sizes(parser, lambda: parse_optional_value(parser))

    def format(self, value: Shape) -> str:
        return format_list(value)
