"""Limits on input, set well above real use. An environment variable moves each."""

import os
from dataclasses import dataclass

from .errors import AscendError, CannotRun


@dataclass(frozen=True)
class Limit:
    """An upper bound, counted in `unit`, that the environment variable `variable` overrides."""

    variable: str
    default: int
    unit: str

    @property
    def value(self) -> int:
        text = os.environ.get(self.variable)
        if text is None:
            return self.default
        if not text.isdecimal():
            raise AscendError(f"{self.variable} must be a whole number, not '{text}'")
        return int(text)

    def check(self, amount: int, what: str, place: str | None = None) -> None:
        """Raise `CannotRun` if `amount` is over the limit.

        The message says that `what` needs it.
        """
        if amount > self.value:
            raise CannotRun(f"{what} needs {amount} {self.unit}, {self.exceeded()}", place)

    def exceeded(self) -> str:
        """Return the end of a message about an input that is past the limit."""
        return f"over the limit of {self.value}; set {self.variable} to raise it"


NESTING = Limit("ASCEND_XDSL_MAX_NESTING", 100, "levels of nesting")
OPS = Limit("ASCEND_XDSL_MAX_OPS", 1_000_000, "ops")
TILE_STEPS = Limit("ASCEND_XDSL_MAX_TILE_STEPS", 10_000_000, "runs of an op on a tile")
LOOP_STEPS = Limit("ASCEND_XDSL_MAX_LOOP_STEPS", 10**11, "steps")
GRAPH_BYTES = Limit("ASCEND_XDSL_MAX_GRAPH_BYTES", 1 << 29, "bytes")
TENSOR_BYTES = Limit("ASCEND_XDSL_MAX_TENSOR_BYTES", 1 << 34, "bytes")
SIZE_LENGTH = Limit("ASCEND_XDSL_MAX_SIZE_LENGTH", 10_000, "characters")
SCRIPT_STEPS = Limit("ASCEND_XDSL_MAX_SCRIPT_STEPS", 200_000, "steps more than it has characters")

SURELY_ALLOWED_BYTES = 1 << 12
"""A tensor this small is not worth a look at the environment."""

MAX_RANK = 32
"""This limit is fixed, because numpy cannot broadcast more dimensions."""
