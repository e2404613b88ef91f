"""What `ascend-check` has found, as JSON and as text."""

from __future__ import annotations

from typing import Any

from ...formats.dot import printable
from ...numerics.architectures import Architecture
from ...transforms.machine.findings import Report
from ..printing import format_table

Json = dict[str, Any]
FAULTY, UNCHECKED, CLEAN = "faulty", "unchecked", "clean"
_COUNTED = ("leaves", "calls", "ops", "flags", "barriers", "needless_flags", "needless_barriers")
_SHOWN = 20


def to_json(report: Report, chip: Architecture) -> Json:
    return {
        "verdict": FAULTY if report.findings else UNCHECKED if report.unchecked else CLEAN,
        "architecture": chip.name,
        "findings": [each.to_json() for each in report.findings],
        "unchecked": [{"function": name, "reason": why} for name, why in report.unchecked.items()],
        "notes": list(report.notes),
        "peaks": {
            memory.value: {"bytes": peak, "capacity": memory.capacity(chip)}
            for memory, peak in sorted(
                report.peaks.items(), key=lambda x: [*type(x[0])].index(x[0])
            )
        },
        "counts": {key: report.counts[key] for key in _COUNTED},
    }


def details(row: Json) -> list[list[str]]:
    """Labelled lines on a finding, from its JSON."""
    lines = [["missing", row["missing"]], ["in", row["function"]], ["at", row["iteration"]]]
    if others := row["others"]:
        kinds = " and ".join(dict.fromkeys(each["kind"] for each in others))
        lines.append(["also", f"{len(others)} more with this cause ({kinds})"])
    return [line for line in lines if line[1]]


def peak_rows(report: Json) -> list[list[str]]:
    def room(peak: Json) -> str:
        return (
            f"of {peak['capacity']} ({peak['bytes'] / peak['capacity']:.0%})"
            if peak["capacity"]
            else ""
        )

    return [[name, f"{peak['bytes']} bytes", room(peak)] for name, peak in report["peaks"].items()]


def sync_line(report: Json) -> str:
    counts = report["counts"]
    shares = (f"{counts[f'needless_{x}']} of {counts[x]} {x}" for x in ("flags", "barriers"))
    return f"not needed: {' and '.join(shares)}"


def summary(report: Json) -> str:
    counts, found, left = report["counts"], len(report["findings"]), len(report["unchecked"])
    parts = [f"{found} finding{'s' * (found != 1)}"] * bool(found)
    parts += [f"{left} {'leaf' if left == 1 else 'leaves'} not checked"] * bool(left)
    parts.append(f"leaves: {counts['leaves']}, calls: {counts['calls']}, ops: {counts['ops']}")
    return f"{report['verdict']} on architecture {report['architecture']}: {'; '.join(parts)}"


def to_text(report: Json) -> str:
    lines: list[str] = []
    for row in report["findings"][:_SHOWN]:
        lines.append(f"{row['kind']}: {row['message']}")
        lines += [f"    {label:<9}{text}" for label, text in details(row)]
    lines += [f"unchecked: {x['function']}: {x['reason']}" for x in report["unchecked"][:_SHOWN]]
    if max(len(report["findings"]), len(report["unchecked"])) > _SHOWN:
        lines.append("and more, which --json lists")
    lines += [f"note: {note}" for note in report["notes"]]
    if not report["findings"]:
        rows = [["peak" * (not n), *row] for n, row in enumerate(peak_rows(report))]
        lines += [*format_table(rows).splitlines(), sync_line(report)]
    return "\n".join(map(printable, [*lines, summary(report)]))
