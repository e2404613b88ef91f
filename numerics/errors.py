"""`AscendError`, the exception for bad input, and its subclasses."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any


class AscendError(ValueError):
    """Input that we refuse. The tools print it as one line and exit with status 2."""

    def __init__(self, cause: str, place: str | None = None) -> None:
        super().__init__(f"{place}: {cause}" if place else cause)
        self.cause = cause
        self.place = place

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickle without the constructor, whose arguments differ among the subclasses."""
        return type(self).__new__, (type(self), *self.args), vars(self)


class Fault(AscendError):
    """A well-formed graph that is wrong. The tools print it as one line, and exit with status 1."""


class CannotRun(AscendError):
    """An op whose meaning is not known here, or work past a limit. The graph is not at fault."""


class Faults(AscendError):
    """Several errors, each with its own place."""

    def __init__(self, faults: Sequence[AscendError]) -> None:
        super().__init__("\n".join(map(str, faults)))
        self.faults = faults


def unknown_name(what: str, name: object, known: Iterable[str]) -> str:
    """Return the message for a misspelt name, with the nearest known one or a list of them."""
    choices = list(known)
    by_lower = {choice.lower(): choice for choice in choices}
    message = f"unknown {what} '{name}'"
    if close := get_close_matches(str(name).lower(), by_lower, n=1):
        return f"{message}; did you mean '{by_lower[close[0]]}'?"
    if 0 < len(choices) <= 24:
        return f"{message}; choose from {', '.join(choices)}"
    return message
