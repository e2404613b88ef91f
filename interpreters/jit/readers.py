"""Finds what reads each node, leaving out the nodes on which nothing of a run depends."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .effects import Branch, Load, Loop, Region
from .nodes import Mutable, Node


def note_readers(program: Region, outputs: Iterable[Node]) -> None:
    """Fill in `Node.readers` for every node that `outputs` or the effects of `program` need."""
    pending: list[tuple[Node, Node | None]] = [(x, None) for x in (*outputs, *_used_by(program))]
    seen: set[Node] = set()
    while pending:
        node, reader = pending.pop()
        node.readers.append(reader)
        if node not in seen:
            seen.add(node)
            earlier = [node.previous] if isinstance(node, Mutable) and node.previous else []
            pending += ((source, node) for source in {*node.sources, *earlier})


def _used_by(region: Region) -> Iterator[Node]:
    for effect in region.effects:
        if isinstance(effect, Load):
            yield effect.source
        elif isinstance(effect, Loop):
            yield from (
                x for carried in effect.tensors for x in (carried.initial, carried.following)
            )
            yield from _used_by(effect.body)
        elif isinstance(effect, Branch):
            for side in effect.sides:
                yield from (side.results[slot].node for slot, _ in effect.tensors if side.results)
                yield from _used_by(side)
