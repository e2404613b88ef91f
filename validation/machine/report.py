"""What `ascend-check` has found, as JSON and as text."""

from __future__ import annotations

from typing import Any

from ...dialects.machine.hardware import Memory
from ...formats.dot import printable
from ...numerics.architectures import Architecture
from ...transforms.machine.findings import Report
from ..printing import format_table

Json = dict[str, Any]
FAULTY, UNCHECKED, CLEAN = "faulty", "unchecked", "clean"
_COUNTED = ("leaves", "calls", "ops", "flags", "barriers", "needless_flags", "needless_barriers")
_SHOWN = 20


def to_json(report: Report, chip: Architecture) -> Json:
    """Return `report` as plain data, from which the text and the page are both made."""
    without_findings = UNCHECKED if report.unchecked else CLEAN
    return {
        "verdict": FAULTY if report.findings else without_findings,
        "architecture": chip.name,
        "findings": [finding.to_json() for finding in report.findings],
        "unchecked": [{"function": name, "reason": why} for name, why in report.unchecked.items()],
        "notes": list(report.notes),
        "peaks": {
            memory.value: {"bytes": report.peaks[memory], "capacity": memory.capacity(chip)}
            for memory in Memory
            if memory in report.peaks
        },
        "counts": {key: report.counts[key] for key in _COUNTED},
    }


def details(row: Json) -> list[list[str]]:
    """Return a label and a text for each detail of a finding, given its JSON."""
    lines = [["missing", row["missing"]], ["in", row["function"]], ["at", row["iteration"]]]
    if others := row["others"]:
        kinds = " and ".join(dict.fromkeys(other["kind"] for other in others))
        lines.append(["also", f"{len(others)} more with this cause ({kinds})"])
    return [line for line in lines if line[1]]


def peak_rows(report: Json) -> list[list[str]]:
    """Return a row for each memory, with its peak use and its share of the capacity."""

    def share(peak: Json) -> str:
        capacity = peak["capacity"]
        return f"of {capacity} ({peak['bytes'] / capacity:.0%})" if capacity else ""

    return [[name, f"{peak['bytes']} bytes", share(peak)] for name, peak in report["peaks"].items()]


def sync_line(report: Json) -> str:
    """Return the line that says how many flags and barriers are not needed."""
    counts = report["counts"]
    shares = (f"{counts[f'needless_{x}']} of {counts[x]} {x}" for x in ("flags", "barriers"))
    return f"not needed: {' and '.join(shares)}"


def summary(report: Json) -> str:
    """Return the last line of the report, with the verdict and the counts."""
    counts, found, left = report["counts"], len(report["findings"]), len(report["unchecked"])
    parts = [f"{found} finding{'s' * (found != 1)}"] if found else []
    if left:
        parts.append(f"{left} {'leaf' if left == 1 else 'leaves'} not checked")
    parts.append(f"leaves: {counts['leaves']}, calls: {counts['calls']}, ops: {counts['ops']}")
    return f"{report['verdict']} on architecture {report['architecture']}: {'; '.join(parts)}"


def to_text(report: Json) -> str:
    """Return the report as `ascend-check` prints it, given its JSON."""
    lines: list[str] = []
    for row in report["findings"][:_SHOWN]:
        lines.append(f"{row['kind']}: {row['message']}")
        lines += [f"    {label:<9}{text}" for label, text in details(row)]
    lines += [f"unchecked: {x['function']}: {x['reason']}" for x in report["unchecked"][:_SHOWN]]
    if max(len(report["findings"]), len(report["unchecked"])) > _SHOWN:
        lines.append("and more, which --json lists")
    lines += [f"note: {note}" for note in report["notes"]]
    if not report["findings"]:
        rows = [["" if n else "peak", *row] for n, row in enumerate(peak_rows(report))]
        lines += [*format_table(rows).splitlines(), sync_line(report)]
    return "\n".join(map(printable, [*lines, summary(report)]))
