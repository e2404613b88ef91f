"""The parts that the HTML pages of `ascend-diff` and `ascend-check` share."""

from collections.abc import Iterable, Sequence
from html import escape

_STYLE = """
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


def opening(tool: str, subject: str, verdict: str, more_style: str = "") -> list[str]:
    """Return the lines of a page up to its heading."""
    return [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>{tool}: {escape(subject)}</title><style>{_STYLE}{more_style}</style>",
        f"<h1>{badge(verdict)} {escape(subject)}</h1>",
    ]


def badge(verdict: str) -> str:
    """Return a verdict as a coloured label."""
    return f'<span class="verdict {verdict}">{verdict}</span>'


def facts_table(rows: Iterable[Sequence[str]]) -> str:
    """Return an HTML table, in which the first cell of each row is its label."""
    cells = (
        f"<tr><th>{escape(label)}</th>{''.join(f'<td>{escape(x)}</td>' for x in rest)}</tr>"
        for label, *rest in rows
    )
    return f'<table class="facts">{"".join(cells)}</table>'


def figure(caption: str, picture: str) -> str:
    """Return the SVG `picture` under its caption."""
    return f"<figure><figcaption>{escape(caption)}</figcaption>{picture}</figure>"
