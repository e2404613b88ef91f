"""Values for the symbols that the user has not bound: sizes, loop iterators and lost constants."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...dialects.symbols import Symbols

_EXTENTS = ((21, 13, 6), (32, 16, 8), (67, 35, 3), (2, 3, 2))
"""By variant, the values that sizes take in turn: odd, aligned, with a tail, and tiny."""
_TABLE_EXTENT = 8
_MOST_ITERATIONS = 1 << 20
_LOST_CONSTANTS = (1.5, -2.25)


def variants(symbols: Symbols, inputs: set[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """An extent for each `?`, and bindings to go with it. Iterators are at 0."""
    sizes = sorted(symbols.plain - symbols.iterators)
    for number, extents in enumerate(_EXTENTS):
        bindings: dict[str, Any] = dict.fromkeys(symbols.iterators, 0)
        bindings |= {name: extents[min(n, 2)] for n, name in enumerate(sizes)}
        bindings |= {name: np.resize(_LOST_CONSTANTS, n) for name, n in symbols.lost.items()}
        for name in sorted(symbols.ranks.keys() - inputs):
            rank = symbols.ranks[name]
            if name in symbols.tables:
                bindings[name] = np.full((_TABLE_EXTENT,) * rank, number + 1)
            else:
                bindings[name] = np.broadcast_to(0, (extents[0],) * rank)
        yield extents[0], bindings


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
