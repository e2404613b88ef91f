"""The values that a root's sizes take in a run, as far as the bindings tell."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain

from ...dialects.ascend.locations import OpError
from ...dialects.ascend.sizes import (
    FUNCTIONS,
    LOOKUPS,
    Bindings,
    Expr,
    Size,
    apply,
    evaluate,
    symbols_in,
)
from ...dialects.machine.ops import RootOp
from ...numerics.errors import AscendError

_PLAIN = frozenset("+ * min max floordiv eq ne lt le gt ge".split())  # noqa: SIM905
_MOST_EVALUATIONS, _MOST_STATES = 200_000, 64


class State:
    """Gives the value of a size, or what is left of it without the names that are not bound."""

    def __init__(self, bindings: Bindings, outer: State | None = None, added: str = "") -> None:
        """`outer` has the same bindings but for `added`, and answers where that does not matter."""
        self.bindings, self._outer, self._added = bindings, outer, added
        self._known: dict[Expr, Size] = {}

    def __call__(self, size: Size) -> Size:
        if isinstance(size, int):
            return size
        if self._outer and self._added not in size.symbols:
            return self._outer(size)
        if size not in self._known:
            try:
                self._known[size] = self._value(size)
            except (AscendError, ZeroDivisionError):  # The run itself reports those.
                self._known[size] = size
        return self._known[size]

    def _value(self, size: Expr) -> Size:
        if not size.args:
            return value if isinstance(value := self.bindings.get(size.name), Size) else size
        if size.op not in LOOKUPS:
            args = [self(each) for each in size.args]
            # On plain numbers, `apply` takes far longer.
            if size.op in _PLAIN and all(type(each) is int for each in args):
                return int(FUNCTIONS[size.op][1](*args))
            return apply(size.op, *args)
        table, *position = size.args
        lookup = apply(size.op, table, *map(self, position))
        with suppress(AscendError):
            return evaluate(lookup, self.bindings)
        return lookup


class Iterations:
    """The iterations of a root in which `sizes` have values that no earlier one gave them."""

    def __init__(self, root: RootOp, sizes: Collection[Expr], bindings: Bindings) -> None:
        self._root, self._sizes, self._bindings = root, sizes, bindings
        self.names = [each.name for each in root.loops if isinstance(each, Expr)]
        self._bounds = list(zip(root.begin, root.end, root.step, strict=True))
        pairs = zip(self.names, self._bounds, strict=True)
        self.varying = [name for name, bounds in pairs if bounds != (0, 1, 1)]
        """The iterators of the loops that may take more than one step."""
        self._conditions = root.when
        self._matter = symbols_in([*sizes, *chain(*self._bounds), *root.when])
        self._work_left = _MOST_EVALUATIONS
        self.is_complete = True
        self.has_unknowns = False

    def __iter__(self) -> Iterator[State]:
        seen: set[tuple[Size, ...]] = set()
        for state in self._states(0, State(self._bindings)):
            if (values := tuple(map(state, self._sizes))) in seen:
                continue
            if len(seen) == _MOST_STATES:
                self.is_complete = False
                return
            self.has_unknowns |= bool(symbols_in(values))
            seen.add(values)
            yield state

    def _states(self, level: int, outer: State) -> Iterator[State]:
        if level == len(self.names):
            self._work_left -= len(self._sizes)
            yield outer
            return
        name = self.names[level]
        for value in self._values(name, *map(outer, self._bounds[level])):
            self._work_left -= 5
            if self._work_left < 0:
                self.is_complete = False
                return
            state = outer if value is None else State({**outer.bindings, name: value}, outer, name)
            if state(self._conditions[level]) != 0:
                yield from self._states(level + 1, state)

    def _values(self, name: str, begin: Size, end: Size, step: Size) -> Iterator[int | None]:
        """The last comes early, since a tail is what differs most."""
        if isinstance(step, int) and step < 1:
            raise OpError(self._root, f"has the step {step} for '{name}', which must be positive")
        is_known = isinstance(begin, int) and isinstance(end, int) and isinstance(step, int)
        if name in self._bindings or not is_known:
            return iter([None])
        values = range(begin, end, step)  # pyright: ignore[reportArgumentType]
        return (
            chain(values[:1], values[1:][-1:], values[1:-1])
            if name in self._matter
            else iter(values[:1])
        )
