"""`expected-error` comments, as `mlir-opt --verify-diagnostics` reads them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..numerics.errors import AscendError

_DESIGNATOR = re.compile(
    r"expected-(?P<kind>error|note|remark|warning)(?P<regex>-re)? *"
    r"(?:@(?P<where>[+-]\d+|above|below|unknown))? *\{\{(?P<text>.*)\}\}\s*$"
)


@dataclass(frozen=True)
class Expectation:
    """One `expected-...` comment, and the line on which it expects its diagnostic."""

    kind: str
    text: str
    pattern: re.Pattern[str]
    written_at: str
    line: int | None
    """The line of the error. It is `None` for `@unknown`, an error with no line in this file."""


def expectations_in(text: str, name: str, first_line: int) -> Iterator[Expectation]:
    """Yield the expectations in `text`, which starts on `first_line` of the file `name`."""
    lines = enumerate(text.split("\n"), first_line)
    found = {number: match for number, line in lines if (match := _DESIGNATOR.search(line))}
    for number, match in found.items():
        place, where = f"{name}:{number}", match["where"] or "+0"
        if where in ("above", "below"):  # The nearest line that holds no expectation.
            line = number
            while line in found:
                line += 1 if where == "below" else -1
        else:
            line = None if where == "unknown" else number + int(where)
        pattern = _pattern(match["text"], bool(match["regex"]), place)
        yield Expectation(match["kind"], match["text"], pattern, place, line)


def _pattern(text: str, has_regex: bool, place: str) -> re.Pattern[str]:
    """With `-re`, what stands between inner `{{ }}` is a regular expression."""
    parts = re.split(r"\{\{(.*?)\}\}", text) if has_regex else [text]
    try:
        return re.compile(
            "".join(f"(?:{p})" if i % 2 else re.escape(p) for i, p in enumerate(parts))
        )
    except re.error as error:
        raise AscendError(f"invalid regular expression: {error}", place) from None


def mismatches(
    expectations: Sequence[Expectation], errors: Sequence[AscendError], name: str
) -> Iterator[AscendError]:
    """Yield an error for each one that nothing expects, then for each expectation left unmet."""
    met: set[Expectation] = set()
    for error in errors:
        place = re.fullmatch(rf"{re.escape(name)}:(\d+)(?::\d+)?", error.place or "")
        line = int(place[1]) if place else None
        matching = [
            expectation
            for expectation in expectations
            if expectation.kind == "error"
            and expectation.line == line
            and expectation.pattern.search(error.cause)
        ]
        if matching:
            met.add(
                next((candidate for candidate in matching if candidate not in met), matching[0])
            )
        else:
            yield AscendError(f"unexpected error: {error.cause}", error.place)
    for expectation in expectations:
        if expectation not in met:
            cause = f'expected {expectation.kind} "{expectation.text}" was not produced'
            yield AscendError(cause, expectation.written_at)
