"""One HTML page on all steps. It holds no script, and loads nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape

from ...dialects.ascend.attributes import format_list
from ..pages import badge, facts_table, figure, opening
from .pictures import error_map, graph_picture, histogram
from .report import Json, Result, details, summary


def to_html(report: Json, sections: Sequence[str], subject: str) -> str:
    """The whole page. `sections` has what `section` gave for each step."""
    rows = list(enumerate(report["steps"]))
    wrong_first = sorted(range(len(rows)), key=lambda n: rows[n][1]["verdict"] != "wrong")
    return "\n".join(
        [
            *opening("ascend-diff", subject, report["verdict"]),
            f"<p>{escape(summary(report).partition(': ')[2])}</p>",
            *(
                f"<p>The first graph is at fault: {escape(x)}</p>"
                for x in report["first_graph_faults"]
            ),
            *(f'<section id="step{n}">{sections[n]}</section>' for n in wrong_first if sections[n]),
            '<section><h2>All steps, in order</h2><table class="steps">',
            *_table(rows),
            "</table></section></html>\n",
        ]
    )


def _table(rows: Sequence[tuple[int, Json]]) -> Iterator[str]:
    function = None
    for number, row in rows:
        if row.get("function") != function:
            yield f'<tr><th colspan="3">{escape(function := row["function"])}</th></tr>'
        name = escape(row["pass"])
        name = f'<a href="#step{number}">{name}</a>' if "counterexample" in row else name
        cells = badge(row["verdict"]), name, escape(row["reason"])
        yield f"<tr><td>{'</td><td>'.join(cells)}</td></tr>"


def section(row: Json, result: Result) -> str:
    """The pictures of one step's difference, if it has one."""
    if (evidence := result.evidence) is None:
        return ""
    output = f"{row['counterexample']['output']}{format_list(evidence.whole[0].shape)}"
    left = [
        facts_table(details(row)),
        figure("Differing elements, by distance in ULPs", histogram(*evidence.whole)),
        figure(
            f"Where they lie in {output}, with the last axis across", error_map(*evidence.whole)
        ),
    ]
    caption = "After the step. The first op with new values is marked; casts are round."
    right = figure(caption, graph_picture(evidence.first_op)) if evidence.first_op else ""
    return (
        f"<h2>{badge(row['verdict'])} {escape(row['pass'])}</h2>"
        f"<p>{escape(row['reason'])}</p>"
        f'<div class="columns"><div>{"".join(left)}</div>{right}</div>'
    )
