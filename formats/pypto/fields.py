"""Typed access to parsed JSON, with errors that say where in the file the fault is."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, TypeVar

from ...numerics.errors import AscendError

_T = TypeVar("_T")
_REQUIRED: Any = object()
_KINDS: dict[type, str] = {
    int: "an integer",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "an object",
}


def expect(value: Any, kind: type[_T], what: str) -> _T:
    """Return `value` if its type is `kind`, and otherwise raise an error that calls it `what`."""
    if type(value) is not kind:
        raise AscendError(f"{what} must be {_KINDS[kind]}, not {excerpt(value)}")
    return value


def excerpt(value: Any) -> str:
    """Return at most 60 characters that show a JSON value in a message."""
    text = _KINDS[type(value)] if isinstance(value, dict) else json.dumps(value, default=str)
    return text if len(text) <= 60 else f"{text[:57]}..."


def parse_json(text: str, name: str) -> Any:
    """Return the value in `text`. An error gives its position in the file `name`."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").lower()
        if error.pos >= len(text.rstrip()):
            cause = "the file ends too early"
        raise AscendError(f"not JSON: {cause}", f"{name}:{error.lineno}:{error.colno}") from None
    except RecursionError:
        raise AscendError("it is nested too deeply", name) from None
    except ValueError:
        raise AscendError("a number has too many digits", name) from None


class Fields:
    """A JSON object. A field that is null counts as absent."""

    def __init__(self, value: Any, place: str) -> None:
        self.place = place
        self.values: dict[str, Any] = value
        if type(value) is not dict:
            with self:
                expect(value, dict, "it")

    def __enter__(self) -> None:
        """Start a block in which any error without a place gets that of this object."""

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        if isinstance(error, AscendError) and error.place is None:
            raise AscendError(error.cause, self.place) from None

    @property
    def hash(self) -> str:
        """The function's hash, which is a number in some releases and a string in others."""
        return str(self.values.get("hash"))

    def get(self, key: str, kind: type[_T], default: _T = _REQUIRED) -> _T:
        """Return the field `key`, whose type must be `kind`. Without a default it must be there."""
        value = self.values.get(key)
        if type(value) is kind:
            return value
        if value is None and default is not _REQUIRED:
            return default
        with self:
            if value is None:
                raise AscendError(f"'{key}' is missing")
            return expect(value, kind, f"'{key}'")

    def ints(self, key: str, default: list[int] = _REQUIRED) -> list[int]:
        """Return the field `key`, which must be a list of 64-bit integers."""
        values = self.get(key, list, default)
        for each in values:
            if type(each) is not int or each.bit_length() > 63:
                cause = f"'{key}' must hold 64-bit integers, not {excerpt(values)}"
                raise AscendError(cause, self.place)
        return values

    def object(self, key: str) -> Fields:
        """Return the object in the field `key`, or an empty one if the field is absent."""
        return Fields(self.get(key, dict, {}), f"{self.place}.{key}")

    def objects(self, key: str) -> Iterator[Fields]:
        """Yield each object of the list in the field `key`."""
        separator = "." if self.place.endswith("]") else ": "
        for position, value in enumerate(self.get(key, list)):
            yield Fields(value, f"{self.place}{separator}{key}[{position}]")

    def objects_by_id(self, key: str, id_key: str) -> dict[int, Fields]:
        """Return the objects of the list `key` by their `id_key`, which no two may share."""
        found: dict[int, Fields] = {}
        for each in self.objects(key):
            first = found.setdefault(number := each.get(id_key, int), each)
            if first is not each and first.values != each.values:
                raise AscendError(f"an earlier entry has the '{id_key}' {number} too", each.place)
        return found
