"""Protobuf's text format, read without a schema."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ...numerics.limits import NESTING
from .records import LineError, at_line

_T = TypeVar("_T")
STRING = r""""(?:[^"\\\n]|\\.)*+\""""
_TOKEN = re.compile(rf"""{STRING}|'(?:[^'\\\n]|\\.)*+'|#.*|[\w.+-]+|\S|\n""")
_ESCAPE = re.compile(rb"\\(?:([0-3]?[0-7]{1,2})|x([0-9a-fA-F]{1,2})|(.))")
_LETTER_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))


@dataclass
class Message:
    """Each field holds messages, or scalars as they were written. An absent scalar is zero."""

    line: int
    fields: dict[str, list[Message | str]] = field(default_factory=dict)

    def messages(self, name: str) -> list[Message]:
        """Return the messages of a repeated field."""
        found = self.fields.get(name, [])
        if not all(isinstance(item, Message) for item in found):
            raise LineError(self.line, f"'{name}' must be a message in braces")
        return [item for item in found if isinstance(item, Message)]

    def message(self, name: str) -> Message:
        """Return the last message of a field, or an empty one if the field is absent."""
        return (self.messages(name) or [Message(self.line)])[-1]

    def integers(self, name: str) -> list[int]:
        """Return the integers of a repeated field."""
        return self._scalars(name, int, "a whole number")

    def integer(self, name: str) -> int:
        """Return the last integer of a field, or 0 if the field is absent."""
        return (self.integers(name) or [0])[-1]

    def strings(self, name: str) -> list[str]:
        """Return the strings of a repeated field, without their quotes and escapes."""
        return self._scalars(name, _unquoted, "UTF-8 text in quotes")

    def string(self, name: str) -> str:
        """Return the last string of a field, or an empty one if the field is absent."""
        return (self.strings(name) or [""])[-1]

    def floats(self, name: str) -> list[float]:
        """Return the floats of a repeated field."""
        return self._scalars(name, float, "a number")

    def flags(self, name: str) -> list[bool]:
        """Return the booleans of a repeated field."""
        return self._scalars(
            name, lambda word: bool(("false", "true").index(word)), "true or false"
        )

    def words(self, name: str) -> list[str]:
        """Return the scalars of a repeated field as they are written, such as an enum's names."""
        return self._scalars(name, str, "a word")

    def _scalars(self, name: str, convert: Callable[[Any], _T], expected: str) -> list[_T]:
        found = self.fields.get(name, [])
        try:
            if all(isinstance(item, str) for item in found):
                return [*map(convert, found)]
        except ValueError:
            pass
        raise LineError(self.line, f"'{name}' must be {expected}")


def _unquoted(token: str) -> str:
    def byte(escape: re.Match[bytes]) -> bytes:
        octal, hexadecimal, other = escape.groups()
        if other:
            return bytes([_LETTER_ESCAPES.get(other[0], other[0])])
        return bytes([int(octal, 8) if octal else int(hexadecimal, 16)])

    if token[0] not in "\"'":
        raise ValueError(token)
    return _ESCAPE.sub(byte, token[1:-1].encode()).decode()


def parse(text: str, line: int = 1, *, count_lines: bool = True) -> Message:
    """Return the message in `text`, which starts on `line`.

    Pass `count_lines=False` for text that stands in a string of another file, all on one line.
    """
    stack = [Message(line)]
    name, has_colon, in_list = None, False, False
    max_depth = NESTING.value
    for match in _TOKEN.finditer(text):
        token = match[0]
        is_scalar = len(token) > 1 or token.isalnum()
        if token == "\n":
            line += count_lines
        elif token[0] == "#" or (token in ",;" and (name is None or in_list)):
            pass
        elif name is None and token.isidentifier():
            name, has_colon = token, False
        elif name is None and token == "}" and len(stack) > 1:
            stack.pop()
        elif name and token == ":" and not has_colon:
            has_colon = True
        elif name and token == "{" and not in_list:
            stack[-1].fields.setdefault(name, []).append(inner := Message(line))
            stack.append(inner)
            name = None
            if len(stack) > max_depth:
                with at_line(line):
                    NESTING.check(len(stack), "the text")
        elif name and has_colon and token == ("]" if in_list else "["):
            name, in_list = None if in_list else name, not in_list
        elif name and has_colon and is_scalar:
            stack[-1].fields.setdefault(name, []).append(token)
            name = name if in_list else None
        else:
            raise LineError(line, f"not protobuf text: did not expect '{token[:40]}'")
    if name or len(stack) > 1:
        raise LineError(line, "the text ends inside a message; is the file cut short?")
    return stack[0]
