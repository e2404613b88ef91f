"""Values for the symbols that the user has not bound: sizes, loop iterators and lost constants."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, is_dataclass
from typing import Any

import numpy as np

from ...dialects.ascend.clauses import Number
from ...dialects.ascend.sizes import LOOKUPS, Expr, symbols_in
from ...dialects.tile.base import TileOp
from ...dialects.tile.views import Placed
from .graphs import Graph

_EXTENTS = ((21, 13, 6), (32, 16, 8), (67, 35, 3), (2, 3, 2))
"""By variant, the values that sizes take in turn: odd, aligned, with a tail, and tiny."""
_TABLE_EXTENT = 8
_MOST_ITERATIONS = 1 << 20
_LOST_CONSTANTS = (1.5, -2.25)


@dataclass
class Symbols:
    plain: set[str] = field(default_factory=set[str])
    iterators: set[str] = field(default_factory=set[str])
    """The plain ones that move a view or an assemble."""
    ranks: dict[str, int] = field(default_factory=dict[str, int])
    """Of the tensors that sizes look into."""
    tables: set[str] = field(default_factory=set[str])
    """Those of which elements are read, and not only extents."""
    lost: dict[str, int] = field(default_factory=dict[str, int])

    @staticmethod
    def of(*graphs: Graph) -> Symbols:
        found, seen = Symbols(), set[int]()
        for op in (op for graph in graphs for op in graph.ops):
            for size in _expressions([*op.properties.values(), *op.result_types], seen):
                found._add(size)
            if isinstance(op, Placed):
                found.iterators |= symbols_in(op.offsets)
            if isinstance(op, TileOp) and op.bound:
                numbers = (each for each in op.clauses().values() if isinstance(each, Number))
                found.lost[op.bound] = sum(each.bare for each in numbers)
        found.iterators &= found.plain
        return found

    def _add(self, size: Expr) -> None:
        arguments = size.args
        if size.op == "symbol":
            self.plain.add(size.name)
        elif size.op in LOOKUPS:
            table, *arguments = arguments
            name = table.name if isinstance(table, Expr) else ""
            rank = len(arguments)
            if size.op == "element":
                self.tables.add(name)
            elif isinstance(axis := arguments[0], int):
                rank = axis + 1
            self.ranks[name] = max(rank, self.ranks.get(name, 0))
        for each in arguments:
            if isinstance(each, Expr):
                self._add(each)

    def variants(self, inputs: set[str]) -> Iterator[tuple[int, dict[str, Any]]]:
        """An extent for each `?`, and bindings to go with it. Iterators are at 0."""
        sizes = sorted(self.plain - self.iterators)
        for number, extents in enumerate(_EXTENTS):
            bindings: dict[str, Any] = dict.fromkeys(self.iterators, 0)
            bindings |= {name: extents[min(n, 2)] for n, name in enumerate(sizes)}
            bindings |= {name: np.resize(_LOST_CONSTANTS, n) for name, n in self.lost.items()}
            for name in sorted(self.ranks.keys() - inputs):
                rank = self.ranks[name]
                if name in self.tables:
                    bindings[name] = np.full((_TABLE_EXTENT,) * rank, number + 1)
                else:
                    bindings[name] = np.broadcast_to(0, (extents[0],) * rank)
            yield extents[0], bindings


def _expressions(pending: list[Any], seen: set[int]) -> Iterator[Expr]:
    while pending:
        item = pending.pop()
        if isinstance(item, Expr):
            yield item
        elif isinstance(item, tuple):
            pending += item
        elif is_dataclass(item) and id(item) not in seen:
            seen.add(id(item))
            pending += (getattr(item, name) for name in item.__dataclass_fields__)


def last_iteration(is_useful: Callable[[int], bool]) -> int:
    """The greatest value of an iterator at which the body still has something to work on."""
    low, high = 0, 1
    while is_useful(high):
        if high >= _MOST_ITERATIONS:
            return 2  # Nothing ends the loop, so any few values will do.
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if is_useful(middle) else (low, middle)
    return low
