"""The outcome of comparing two tensors, as text and as JSON."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from .criteria import Check


@dataclass(frozen=True)
class Element:
    """One element of both tensors, as text."""

    index: tuple[int, ...]
    actual: str
    actual_bits: str
    golden: str
    golden_bits: str

    def __str__(self) -> str:
        return (
            f"{list(self.index)} is {self.actual} ({self.actual_bits}), "
            f"golden {self.golden} ({self.golden_bits})"
        )


@dataclass(frozen=True)
class Errors:
    """Measures of error. Those up to `cosine` cover the elements that are finite on both sides."""

    max_absolute: float
    max_relative: float
    max_ulps: float
    rms: float
    snr_db: float
    cosine: float
    unmatched_non_finite: int
    out_of_range: int
    """Finite golden values that are larger than any of the actual dtype."""
    lost_to_zero: int

    @property
    def range_text(self) -> str:
        counts = {
            "unmatched NaN or inf": self.unmatched_non_finite,
            "golden out of range": self.out_of_range,
            "lost to zero": self.lost_to_zero,
        }
        return ", ".join(f"{count} {what}" for what, count in counts.items() if count)


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`. `actual` and `golden` are the types of the tensors, as text."""

    criterion: str
    actual: str
    golden: str
    size: int
    differing: int
    """Elements that are not the golden value."""
    outside: int
    """The differing elements that count against the criterion.

    `where` and `first` are about these.
    """
    checks: list[Check]
    errors: Errors
    where: str | None
    first: Element | None
    worst: Element | None
    notes: list[str]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def verdict(self) -> str:
        if not self.checks:
            return "measured"
        return "pass" if self.passed else "FAIL"

    def __str__(self) -> str:
        against = "" if self.actual == self.golden else f" against {self.golden}"
        under = f" ({self.criterion})" if self.checks else ""
        state = (
            f"{self.differing} of {self.size} elements differ" if self.differing else "identical"
        )
        rows = self._details() if self.differing else []
        rows += [("note", note) for note in self.notes]
        headline = f"{self.verdict}{under}: {self.actual}{against}, {state}"
        return "\n".join([headline, *(f"  {label:<7}{text}" for label, text in rows)])

    def to_json(self) -> dict[str, Any]:
        """Return plain data for `json.dumps`. JSON has no infinity or NaN, so those are strings."""
        checks = [asdict(check) | {"passed": check.passed} for check in self.checks]
        return json_safe({"passed": self.passed} | asdict(self) | {"checks": checks})

    def _details(self) -> list[tuple[str, str]]:
        errors = self.errors
        rows = [("ok" if check.passed else "failed", _check_text(check)) for check in self.checks]
        if errors.max_absolute:
            largest = (
                f"at most {figure(errors.max_absolute)} absolute, "
                f"{figure(errors.max_relative)} relative, {figure(errors.max_ulps)} ULP"
            )
            overall = f"RMS {figure(errors.rms)}, SNR {errors.snr_db:.1f} dB"
            rows += [("error", largest), ("", f"{overall}, cosine {errors.cosine:.6f}")]
        first = None if self.first == self.worst else self.first
        places = {
            "range": errors.range_text,
            "where": self.where,
            "first": first,
            "worst": self.worst,
        }
        return rows + [(label, str(value)) for label, value in places.items() if value]


def figure(value: float) -> str:
    """Return a count in full, and any other number to four digits."""
    return str(int(value)) if abs(value) < 1e12 and value == int(value) else f"{value:.4g}"


def json_safe(data: Any) -> Any:
    """Return `data` with each infinity and NaN as a string, since JSON has neither."""
    if isinstance(data, dict):
        return {key: json_safe(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [json_safe(value) for value in data]
    return str(data) if isinstance(data, float) and not math.isfinite(data) else data


def _check_text(check: Check) -> str:
    bound = {"<": "must be under", "<=": "at most", ">=": "at least"}[check.relation]
    return f"{check.what}: {figure(check.value)} ({bound} {figure(check.limit)})"
