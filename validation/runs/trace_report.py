"""What a trace found, as tables and as JSON."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ..compare.comparison import figure, json_safe
from ..printing import format_table

_RANKED = 10


@dataclass
class Intermediate:
    """One result of one op, over all the times that the op ran."""

    name: str
    op: str
    place: str | None
    type: str
    least: float = math.inf
    greatest: float = -math.inf
    nans: int = 0
    infinities: int = 0
    overflows: int = 0
    """Elements whose exact value, given the op's operands, lies beyond the dtype's range.

    For integers, those are the ones that wrap or are clamped.
    """
    underflows: int = 0
    """Elements that are zero although that exact value is not."""
    own_error: float = 0.0
    """The relative error against the op in f64 on the same operands."""
    operand_error: float | None = None
    """The largest `total_error` among the operands."""
    total_error: float | None = None
    """The relative error against the whole graph in f64."""

    @property
    def added_error(self) -> float:
        """The error that the op adds, by rounding or by magnifying that of its operands."""
        return max(self.own_error, (self.total_error or 0) - (self.operand_error or 0))


@dataclass
class Trace:
    """What a traced run has found about each value."""

    intermediates: list[Intermediate]
    values: dict[str, np.ndarray] = field(default_factory=dict)
    """The kept values by name, with `#1`, `#2`... after it if the op ran again."""

    def table(self) -> str:
        """Return a table of the range and the losses of each value."""
        rows = [["value", "op", "type", "min", "max", "NaN", "inf", "overflow", "underflow", "at"]]
        for value in self.intermediates:
            ends = [figure(value.least), figure(value.greatest)]
            counts = value.nans, value.infinities, value.overflows, value.underflows
            cells = [*(ends if value.least <= value.greatest else ["-", "-"]), *map(str, counts)]
            rows.append([value.name, value.op, value.type, *cells, value.place or ""])
        return format_table(rows)

    def ranked(self) -> list[Intermediate]:
        """Return the values that add error, with those that overflow first."""
        adding = (value for value in self.intermediates if value.added_error or value.overflows)
        return sorted(adding, key=lambda value: (not value.overflows, -value.added_error))

    def ranking(self) -> str:
        """Return a table of the values that add the most error."""
        rows = [["value", "op", "type", "own error", "operands", "total", "overflow", "at"]]
        for value in (ranked := self.ranked())[:_RANKED]:
            errors = (
                f"{e or 0:.1e}" for e in (value.own_error, value.operand_error, value.total_error)
            )
            rows.append(
                [value.name, value.op, value.type, *errors, str(value.overflows), value.place or ""]
            )
        if len(ranked) > _RANKED:
            rows.append([f"and {len(ranked) - _RANKED} more"])
        return format_table(rows) if ranked else "no op adds any error"

    def to_json(self) -> list[dict[str, Any]]:
        return json_safe([asdict(value) for value in self.intermediates])
