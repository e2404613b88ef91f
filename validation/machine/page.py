"""One HTML page on a check: each memory as address against time. It has no script."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from html import escape

from ...transforms.machine.findings import Finding, Party, Report
from ...transforms.machine.spaces import Access, Mode
from ..pages import facts_table, figure, opening
from .report import Json, details, peak_rows, summary, sync_line

_STYLE = """
.clean { background: #dafbe1 } .faulty { background: #cf222e; color: white }
.live { fill: #b6d7f5; fill-opacity: .6; stroke: #6e9fcb; stroke-width: .5 }
.writes, .updates { fill: #0550ae } .reads { fill: #57606a; fill-opacity: .55 }
.conflict { fill: #cf222e; fill-opacity: .25; stroke: #cf222e; stroke-width: 2 }
.party { stroke: #cf222e; stroke-dasharray: 4 3 }
.end { text-anchor: end } .start { text-anchor: start }
.blamed { fill: #cf222e; font-weight: bold } .floor { fill: #f6f8fa; stroke: #d0d7de }
"""
_LEFT, _TOP, _WIDTH, _HEIGHT = 64, 24, 900, 260
_MOST_PICTURES, _MOST_ACCESSES = 24, 1500
_LEGEND = (
    "Address goes up, and ops go from left to right in the order of issue. A pale box is a tensor "
    "from its first use to its last; a blue bar is a write, and a grey one a read."
)


def to_html(report: Report, rows: Json, subject: str) -> str:
    """Return the page for `report`. `rows` is its JSON, and `subject` its title."""
    findings = list(zip(report.findings, rows["findings"], strict=True))
    spaces = sorted(report.spaces.items(), key=lambda item: -len(item[1]))
    remarks = [f"Not checked: {x['function']}: {x['reason']}" for x in rows["unchecked"]]
    remarks += [f"Note: {note}" for note in rows["notes"]]
    if not findings:
        remarks.append(sync_line(rows).capitalize())
    return "\n".join(
        [
            *opening("ascend-check", subject, rows["verdict"], _STYLE),
            f"<p>{escape(summary(rows).partition(' ')[2])}</p><p>{_LEGEND}</p>",
            *(_section(*pair, n < _MOST_PICTURES) for n, pair in enumerate(findings)),
            f"<section><h2>Peak use</h2>{facts_table(peak_rows(rows))}",
            *(f"<p>{escape(remark)}.</p>" for remark in remarks),
            *(
                _figure(f"{x.title} in {name}", accesses)
                for (name, x), accesses in spaces[:_MOST_PICTURES]
            ),
            "</section></html>\n",
        ]
    )


def _section(finding: Finding, row: Json, is_drawn: bool) -> str:
    picture = ""
    if is_drawn and finding.bytes and finding.accesses:
        picture = _figure(
            finding.bytes.label or finding.bytes.memory.title, finding.accesses, finding
        )
    heading = f"<h2>{row['kind']}</h2><p>{escape(row['message'])}</p>"
    return f"<section>{heading}{facts_table(details(row))}{picture}</section>"


def _figure(caption: str, accesses: Sequence[Access], finding: Finding | None = None) -> str:
    shapes = "".join(_Plot(accesses, finding).shapes())
    size = f"0 0 {_LEFT + _WIDTH + 10} {_TOP + _HEIGHT + 22}"
    picture = f'<svg viewBox="{size}" role="img">{shapes}</svg>'
    return figure(caption[:1].upper() + caption[1:], picture)


def _text(text: str, x: float, y: float, kind: str = "") -> str:
    return f'<text class="{kind}" x="{x:.1f}" y="{y:.1f}">{escape(text)}</text>'


class _Plot:
    def __init__(self, accesses: Sequence[Access], finding: Finding | None) -> None:
        self._finding = finding
        parties = {(x.op, x.call) for x in finding.parties} if finding else set()
        drawn = [access for access in accesses if not access.block.is_empty]
        at_fault = [n for n, access in enumerate(drawn) if (access.op, access.call) in parties]
        first = max(min(at_fault, default=0) - _MOST_ACCESSES // 4, 0)
        kept = {*range(first, min(first + _MOST_ACCESSES, len(drawn))), *at_fault}
        self._accesses = [drawn[n] for n in sorted(kept)]
        steps = dict.fromkeys((access.op, access.call) for access in self._accesses)
        self._times: dict[Hashable, int] = {step: time for time, step in enumerate(steps)}
        spans = [access.block.span for access in self._accesses]
        spans += [finding.bytes[1:3]] if finding and finding.bytes else []
        self._low = min((0, *(start for start, _ in spans)))
        self._high = max((1, *(end for _, end in spans)))

    def _x(self, time: float) -> float:
        return _LEFT + time * _WIDTH / max(len(self._times), 1)

    def _y(self, address: int) -> float:
        return _TOP + _HEIGHT * (self._high - address) / (self._high - self._low)

    def _box(self, kind: str, times: tuple[float, float], span: tuple[int, int], title: str) -> str:
        x, y = self._x(times[0]), self._y(span[1])
        width, height = max(self._x(times[1]) - x, 1), max(self._y(span[0]) - y, 1)
        place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
        return f'<rect class="{kind}" {place}><title>{escape(title)}</title></rect>'

    def shapes(self) -> Iterator[str]:
        yield self._box("floor", (0, len(self._times)), (self._low, self._high), "")
        for address in (self._low, (self._low + self._high) // 2, self._high):
            yield _text(str(address), _LEFT - 6, self._y(address) + 4, "end")
        yield _text(f"{len(self._times)} ops", _LEFT + _WIDTH / 2, _TOP + _HEIGHT + 16)
        lives: dict[Hashable, list[Access]] = {}
        for access in self._accesses:
            lives.setdefault(access.window.tensor.buffer, []).append(access)
        for uses in lives.values():
            times = [self._times[use.op, use.call] for use in uses]
            starts, ends = zip(*(use.block.span for use in uses), strict=True)
            label = uses[0].window.tensor.label
            yield self._box("live", (times[0], times[-1] + 1), (min(starts), max(ends)), label)
        for access in self._accesses:
            time, (start, end) = self._times[access.op, access.call], access.block.span
            left = time + (0.2 if access.mode is Mode.READ else 0.55)
            who = Party(access.op, access.op.pipes()[0], access.call)
            title = f"{who} {access.mode.value} {access.window.tensor.label}, {start} to {end - 1}"
            yield self._box(access.mode.value, (left, left + 0.25), (start, end), title)
        yield from self._marks()

    def _marks(self) -> Iterator[str]:
        if self._finding is None or (where := self._finding.bytes) is None:
            return
        steps = ((self._times.get((x.op, x.call)), x) for x in self._finding.parties)
        marks = sorted(((time, x) for time, x in steps if time is not None), key=lambda x: x[0])
        times = [time for time, _ in marks] or [0, len(self._times) - 1]
        yield self._box("conflict", (times[0], times[-1] + 1), where[1:3], str(where))
        for number, (time, party) in enumerate(marks):
            x = self._x(time + 0.5)
            yield f'<path class="party" d="M{x:.1f} {_TOP - 4}v{_HEIGHT + 4}"/>'
            anchor = "end" if x > _LEFT + _WIDTH / 2 else "start"
            text = f"{party.opcode} on {party.pipe.name}" if party.pipe else party.opcode
            yield _text(text, x, _TOP - 5 - 10 * (len(marks) - 1 - number), f"blamed {anchor}")
