"""Putting a file's nodes in an order in which they can run."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

_T = TypeVar("_T", bound=Hashable)


def needs_first(
    items: Iterable[_T],
    needs: Callable[[_T], Iterator[_T]],
    cycle_error: Callable[[_T, _T], Exception],
) -> Iterator[_T]:
    """Each item after all that it needs, and otherwise as given, which `graphlib` does not keep.

    `cycle_error` gets an item, and the one that it needs and that closes a cycle.
    """
    is_done: dict[_T, bool] = {}
    for start in items:
        stack = [] if start in is_done else [(start, needs(start))]
        is_done.setdefault(start, False)
        while stack:
            item, rest = stack[-1]
            if (needed := next(rest, None)) is None:
                is_done[stack.pop()[0]] = True
                yield item
            elif needed not in is_done:
                is_done[needed] = False
                stack.append((needed, needs(needed)))
            elif not is_done[needed]:
                raise cycle_error(item, needed)
