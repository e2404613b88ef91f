"""One HTML page on all steps. It holds no script, and loads nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape

from ...dialects.ascend.attributes import format_list
from .pictures import error_map, graph_picture, histogram
from .report import Json, Result, details, summary, to_json

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2128; max-width: 72em; margin: 2em auto;
  padding: 0 1.5em; overflow-wrap: anywhere }
h1 { font-size: 1.4em } h2 { font-size: 1.15em; margin: 0 0 .4em }
section { border: 1px solid #d0d7de; border-radius: 8px; padding: 1em 1.3em; margin: 1.2em 0 }
table { border-collapse: collapse } td, th { padding: 2px 1.2em 2px 0; text-align: left;
  vertical-align: top } th, figcaption { color: #57606a; font-weight: normal; white-space: nowrap }
.facts td { font: 13px/1.6 ui-monospace, monospace }
.verdict { border-radius: 1em; padding: 1px .7em; white-space: nowrap; font-size: .9em }
.identical { background: #dafbe1 } .by-design { background: #ddf4ff }
.unchecked { background: #fff8c5 } .wrong { background: #cf222e; color: white }
.columns { display: flex; flex-wrap: wrap; gap: 0 2.5em }
.columns > * { flex: 1 1 26em; min-width: 0 }
figure { margin: 1em 0 } figcaption { margin-bottom: .4em; white-space: normal }
svg { max-width: 100%; font-size: 11px; text-anchor: middle }
.edge { fill: none; stroke: #8c959f } .node rect { stroke: #6e7781 }
.marked rect { stroke: #cf222e; stroke-width: 4 } .bar { fill: #bc4c00 } .plane { fill: #eaeef2 }
"""


def to_html(results: Sequence[Result], subject: str) -> str:
    report = to_json(results)
    rows = list(enumerate(report["steps"]))
    sections = [_section(n, row, results[n]) for n, row in rows]
    wrong_first = sorted(range(len(rows)), key=lambda n: rows[n][1]["verdict"] != "wrong")
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width">',
            f"<title>ascend-diff: {escape(subject)}</title><style>{STYLE}</style>",
            f"<h1>{_badge(report)} {escape(subject)}</h1>",
            f"<p>{escape(summary(report).partition(': ')[2])}</p>",
            *filter(None, (sections[n] for n in wrong_first)),
            '<section><h2>All steps, in order</h2><table class="steps">',
            *_table(rows),
            "</table></section></html>\n",
        ]
    )


def _badge(row: Json) -> str:
    return f'<span class="verdict {row["verdict"]}">{row["verdict"]}</span>'


def _table(rows: Sequence[tuple[int, Json]]) -> Iterator[str]:
    function = None
    for number, row in rows:
        if row.get("function") != function:
            yield f'<tr><th colspan="3">{escape(function := row["function"])}</th></tr>'
        name = escape(row["pass"])
        name = f'<a href="#step{number}">{name}</a>' if "counterexample" in row else name
        yield f"<tr><td>{_badge(row)}</td><td>{name}</td><td>{escape(row['reason'])}</td></tr>"


def _section(number: int, row: Json, result: Result) -> str:
    if (evidence := result.evidence) is None:
        return ""
    facts = (f"<tr><th>{label}</th><td>{escape(text)}</td></tr>" for label, text in details(row))
    output = f"{row['counterexample']['output']}{format_list(evidence.whole[0].shape)}"
    left = [
        f'<table class="facts">{"".join(facts)}</table>',
        _figure("Differing elements, by distance in ULPs", histogram(*evidence.whole)),
        _figure(
            f"Where they lie in {output}, with the last axis across", error_map(*evidence.whole)
        ),
    ]
    caption = "After the step. The first op with new values is marked; casts are round."
    right = _figure(caption, graph_picture(evidence.first_op)) if evidence.first_op else ""
    return (
        f'<section id="step{number}"><h2>{_badge(row)} {escape(row["pass"])}</h2>'
        f"<p>{escape(row['reason'])}</p>"
        f'<div class="columns"><div>{"".join(left)}</div>{right}</div></section>'
    )


def _figure(caption: str, picture: str) -> str:
    return f"<figure><figcaption>{escape(caption)}</figcaption>{picture}</figure>"
