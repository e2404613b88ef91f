"""Inline SVG for the HTML page: part of a graph, a histogram of errors, and a map of them."""

from __future__ import annotations

from collections import deque
from html import escape

import numpy as np
from xdsl.ir import BlockArgument, Operation, SSAValue

from ...dialects.ascend.families import CastLike
from ...dialects.ascend.locations import node_name
from ...formats.dot import clauses_of, colour_of, dtype_of, value_type_text
from ..compare.differences import Differences
from .rereading import Plain, mismatch

_Node = Operation | BlockArgument
_NODES_SHOWN = 24
_WIDTH, _HEIGHT, _GAP, _LETTERS = 150, 34, 16, 24
_CELLS = 64
_BINS = (("0", 0), ("1", 1), ("2", 2), ("≤4", 4), ("≤16", 16), ("≤256", 256), (">256", 1e308))


def _svg(width: float, height: float, label: str, parts: list[str]) -> str:
    size = f'viewBox="0 0 {width:g} {height:g}" width="{width:g}"'
    return f'<svg role="img" aria-label="{label}" {size}>{"".join(parts)}</svg>'


def _source(value: SSAValue) -> _Node:
    return value if isinstance(value, BlockArgument) else value.owner  # pyright: ignore[reportReturnType]


def _sources(node: _Node) -> list[_Node]:
    return list(map(_source, node.operands)) if isinstance(node, Operation) else []


def _values(node: _Node) -> list[SSAValue]:
    return list(node.results) if isinstance(node, Operation) else [node]


def _around(marked: Operation) -> list[_Node]:
    """The nearest nodes, in the graph's order."""
    near: set[_Node] = {marked}
    queue: deque[_Node] = deque([marked])
    while queue:
        node = queue.popleft()
        # An input's other users are mostly other tiles, which would crowd out this one.
        results = node.results if isinstance(node, Operation) else ()
        users = [use.operation for value in results for use in value.uses]
        for each in (*_sources(node), *users):
            is_dead = not any(value.first_use for value in _values(each))
            if each not in near and not is_dead and len(near) < _NODES_SHOWN:
                near.add(each)
                queue.append(each)
    block = marked.parent
    return [each for each in (*block.args, *block.ops) if each in near] if block else [marked]


def graph_picture(marked: Operation) -> str:
    nodes = _around(marked)
    depth: dict[_Node, int] = {}
    for node in nodes:
        depth[node] = 1 + max((depth.get(each, -1) for each in _sources(node)), default=-1)
    layers: list[list[_Node]] = [[] for _ in range(max(depth.values()) + 1)]
    for node in nodes:
        layers[depth[node]].append(node)
    # Each node stands under its sources where there is room.
    places: dict[_Node, tuple[float, float]] = {}
    for row, layer in enumerate(layers):
        wishes = {
            node: float(np.mean([places[x][0] for x in _sources(node) if x in places] or [4]))
            for node in layer
        }
        free = 4.0
        for node in sorted(layer, key=wishes.__getitem__):
            places[node] = max(free, wishes[node]), 4 + row * (_HEIGHT + _GAP + 6)
            free = places[node][0] + _WIDTH + _GAP
    parts: list[str] = []
    for node, (x, y) in places.items():
        for left, top in (places[each] for each in _sources(node) if each in places):
            start, end, low = left + _WIDTH / 2, x + _WIDTH / 2, top + _HEIGHT
            bend = _WIDTH * 0.7 * (y - low > _HEIGHT and abs(start - end) < _WIDTH / 2)
            curve = f"{start + bend:g} {low + 14:g} {end + bend:g} {y - 14:g} {end:g} {y:g}"
            parts.append(f'<path class="edge" d="M{start:g} {low:g} C{curve}"/>')
    parts += [_box(node, *place, node is marked) for node, place in places.items()]
    right, bottom = map(max, zip(*places.values(), strict=True))
    return _svg(right + _WIDTH + 12, bottom + _HEIGHT + 4, "The graph around the marked op", parts)


def _box(node: _Node, x: float, y: float, is_marked: bool) -> str:
    values = _values(node)
    if isinstance(node, Operation):
        title, more = f"{node.name.partition('.')[2]} {node_name(node) or ''}", clauses_of(node)
    else:
        title, more = node.name_hint or f"input {node.index}", ""
    lines = title, f"{value_type_text(values[0]) if values else ''} {more}"
    texts = (
        f'<text x="{x + _WIDTH / 2:g}" y="{y + 14 + 13 * n:g}">{escape(_cut(line))}</text>'
        for n, line in enumerate(lines)
    )
    fill = colour_of(dtype_of(values[0]) if values else None)
    corner = _HEIGHT // 2 if isinstance(node, CastLike) else 3
    return (
        f'<g class="{"node marked" if is_marked else "node"}">'
        f"<title>{escape(' '.join(lines))}</title>"
        f'<rect x="{x:g}" y="{y:g}" width="{_WIDTH}" height="{_HEIGHT}" '
        f'rx="{corner}" fill="{fill}"/>'
        f"{''.join(texts)}</g>"
    )


def _cut(line: str) -> str:
    return line if len(line) <= _LETTERS else f"{line[: _LETTERS - 1]}…"


def histogram(before: np.ndarray, after: np.ndarray) -> str:
    found = Differences.find(Plain().copy(after).reshape(-1), Plain().copy(before).reshape(-1))
    with np.errstate(all="ignore"):
        bins = np.searchsorted([limit for _, limit in _BINS], found.ulps)
    counts = np.bincount(bins, minlength=len(_BINS) + 1)
    labels = ["±0", *(label for label, _ in _BINS[1:]), "inf, NaN"]
    parts: list[str] = []
    for n, (label, count) in enumerate(zip(labels, counts, strict=True)):
        height, middle = 110 * count / max(counts.max(), 1), 48 * n + 24
        parts += [
            f'<rect class="bar" x="{middle - 18}" y="{130 - height:g}" '
            f'width="36" height="{height:g}"/>',
            f'<text x="{middle}" y="{125 - height:g}">{count or ""}</text>',
            f'<text x="{middle}" y="146">{escape(label)}</text>',
        ]
    return _svg(48 * len(labels) + 8, 152, "Differing elements by distance in ULPs", parts)


def error_map(before: np.ndarray, after: np.ndarray) -> str:
    """Rows down, the last axis across. A cell is the darker the more of its elements differ."""
    mask = np.atleast_2d(mismatch(before, after))
    counts, sizes = mask.reshape(-1, mask.shape[-1]).astype(float), []
    for axis, extent in enumerate(counts.shape):
        starts = np.arange(0, extent, -(-extent // _CELLS))
        counts = np.add.reduceat(counts, starts, axis)
        sizes.append(np.diff(starts, append=extent))
    shares = counts / np.outer(*sizes)
    rows, columns = shares.shape
    cell = min(20, 384 // max(rows, columns))
    parts = [f'<rect class="plane" width="{columns * cell}" height="{rows * cell}"/>']
    parts += [
        f'<rect class="bar" x="{column * cell}" y="{row * cell}" width="{cell}" height="{cell}" '
        f'opacity="{0.3 + 0.7 * shares[row, column]:.2f}"/>'
        for row, column in np.argwhere(shares)
    ]
    return _svg(columns * cell, rows * cell, "Where the elements differ", parts)
