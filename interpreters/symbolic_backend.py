"""The base of the backends that record a loop's body once, in the place of running each step."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple, Protocol

from ..dialects.ascend.intervals import INT64, Interval
from ..dialects.ascend.sizes import (
    LOOKUPS,
    Bindings,
    Expr,
    Shape,
    Size,
    Variable,
    apply,
    evaluate,
    interval,
    is_whole,
)
from ..numerics.dtypes import DType
from .backend import Backend, Steps, Tensor, Value

_serials = count()
_LONGEST_SIZE = 400
"""The most characters in a size's text. Sizes are trees, which a chain of ops can keep doubling."""
_MOST_WIDENINGS = 3
"""A carried extent that has grown this often is taken to have no bound."""


class Joined(NamedTuple):
    """A tensor that comes from one of several places, such as two steps of a loop."""

    shape: Shape
    dtype: DType
    varying: tuple[int, ...]
    """The axes on which those places disagree. Their extents in `shape` are new variables."""


Form = Joined | Variable
"""What is known of a carried value or of the result of a branch."""


class Recording(Protocol):
    """What a backend has recorded of a loop's body, or of one side of a branch."""

    results: Sequence[Value] | None
    """The values that the region yields, or `None` if it is sure to fail."""


class SymbolicBackend(Backend):
    """A backend that records. Its sizes may hold variables, such as iterators or elements."""

    def __init__(self, bindings: Bindings) -> None:
        super().__init__(bindings)
        self._capacities_by_loop = defaultdict[Any, dict[tuple[int, int], list[Any]]](dict)
        """For each carried extent that varies, the bounds tried so far. A loop within a loop may be
        recorded several times, and need not find these again."""

    # Sizes

    def variable(self, within: Interval = INT64) -> Variable:
        """Return a new variable, whose value is known only to lie `within` an interval."""
        return Variable(name=f"%v{next(_serials):012}", within=within)

    def size(self, size: Size) -> Size:
        resolved = self._resolved(size)
        if isinstance(resolved, Expr) and not (resolved.symbols or resolved.variables):
            return evaluate(resolved, {})  # It is a fraction, which this refuses.
        return resolved

    def _resolved(self, size: Size) -> Size:
        if isinstance(size, int):
            return size
        if size.op in LOOKUPS:
            return self._look_up(size, self.sizes(size.args[1:]))
        if size.args:
            return apply(size.op, *map(self._resolved, size.args))
        if isinstance(bound := self.bindings.get(size.name), Size):
            return bound
        return size if isinstance(size, Variable) else self._unbound(size)

    def _unbound(self, symbol: Expr) -> Size:
        """The value of a symbol that is not bound to a size. By default that is an error."""
        return evaluate(symbol, self.bindings)

    def _look_up(self, size: Expr, position: Shape) -> Size:
        """The value of `dim(x, position)` or `element(x, position...)`."""
        if all(isinstance(index, int) for index in position):
            return evaluate(Expr(size.op, (size.args[0], *position)), self.bindings)
        return self.variable()

    def compact_size(self, size: Size) -> Size:
        if isinstance(size, int) or len(repr(size)) <= _LONGEST_SIZE or not is_whole(size):
            return size
        self._define(name := self.variable(interval(size)), size)
        return name

    def capacity(self, x: Tensor) -> Sequence[Any]:
        """The greatest extents that `x` can have, which may be infinite."""
        return [interval(extent)[1] for extent in self.shape(x)]

    # Loops and branches

    def loop(
        self,
        steps: Steps,
        carried: Sequence[Value],
        body: Callable[[Size, Sequence[Value]], Sequence[Value]],
        owned: Sequence[bool],
    ) -> Sequence[Value]:
        """Record the body on the shapes that come in, and again for as long as it gives others."""
        name, start, stop, step = steps
        low, high = interval(start)[0], interval(stop)[1] - 1
        if high < low:
            return carried
        if isinstance(start, int) and isinstance(step, int) and high != math.inf:
            high -= (high - start) % step
        iterator = self.variable((max(low, INT64[0]), min(high, INT64[1])))
        capacities = self._capacities_by_loop[self.op]
        self.iterations.append((name, iterator))
        try:
            while True:
                forms = [self._carried_form(x, slot, capacities) for slot, x in enumerate(carried)]
                recorded = self._record([iterator, *forms], lambda x: body(x[0], x[1:]))
                if not self._widen(capacities, forms, recorded.results or ()):
                    break
        finally:
            self.iterations.pop()
        return self._loop(steps, iterator, forms, carried, recorded, owned)

    def _carried_form(
        self, x: Value, slot: int, capacities: dict[tuple[int, int], list[Any]]
    ) -> Form:
        if isinstance(x, Size):
            return self.variable()
        own = enumerate(self.capacity(x))
        return self._joined(
            x,
            {
                n: max(capacity, *capacities[slot, n])
                for n, capacity in own
                if (slot, n) in capacities
            },
        )

    def _joined(self, like: Tensor, capacities: dict[int, Any]) -> Joined:
        extents = enumerate(self.shape(like))
        shape = tuple(
            self.variable((0, capacities[n])) if n in capacities else x for n, x in extents
        )
        return Joined(shape, self.dtype(like), tuple(capacities))

    def _widen(
        self,
        capacities: dict[tuple[int, int], list[Any]],
        forms: Sequence[Form],
        results: Sequence[Value],
    ) -> bool:
        """Note the extents of `results` that their forms cannot hold, and say if there were any."""
        has_grown = False
        for slot, (form, x) in enumerate(zip(forms, results, strict=False)):
            if not isinstance(form, Joined):
                continue
            for axis, extent in enumerate(form.shape):
                capacity = self.capacity(x)[axis]
                if axis in form.varying:
                    outgrows = capacity > interval(extent)[1]
                else:
                    outgrows = self.shape(x)[axis] != extent
                if outgrows:
                    tried = capacities.setdefault((slot, axis), [])
                    tried.append(capacity if len(tried) < _MOST_WIDENINGS else math.inf)
                    has_grown = True
        return has_grown

    def branch(
        self,
        condition: Size,
        if_true: Callable[[], Sequence[Value]],
        if_false: Callable[[], Sequence[Value]],
        owned: Sequence[bool] = (),
    ) -> Sequence[Value]:
        if isinstance(condition, int):
            return if_true() if condition else if_false()
        sides = [self._record([], lambda _, side=side: side()) for side in (if_true, if_false)]
        return self._joined_sides(condition, sides, owned)

    def _joined_sides(
        self, condition: Expr, sides: Sequence[Any], owned: Sequence[bool]
    ) -> Sequence[Value]:
        given = [side.results for side in sides if side.results is not None]
        forms = [self._either(values, len(given) < 2) for values in zip(*given, strict=True)]
        return self._branch(condition, forms, sides, owned or [False] * len(forms))

    def _either(self, values: Sequence[Value], is_alone: bool) -> Form:
        """Return the form of a branch's result, from its value on each side that can finish.

        If only one side can (`is_alone`), its symbolic extents still become new variables, because
        they may be defined within that side.
        """
        if isinstance(values[0], Size):
            lows, highs = zip(*map(interval, values), strict=True)
            return self.variable((min(lows), max(highs)))
        axes = enumerate(zip(*map(self.shape, values), strict=True))
        varying = [n for n, x in axes if x[0] != x[-1] or (is_alone and isinstance(x[0], Expr))]
        return self._joined(
            values[0], {n: max(self.capacity(x)[n] for x in values) for n in varying}
        )

    def sizes_for(
        self, forms: Sequence[Form], values: Sequence[Value]
    ) -> Iterator[tuple[Any, Size]]:
        """Each variable of `forms`, with the size that `values` give it."""
        for form, x in zip(forms, values, strict=True):
            if isinstance(form, Joined):
                yield from ((form.shape[axis], self.shape(x)[axis]) for axis in form.varying)
            else:
                yield form, x

    # What a subclass supplies

    @abstractmethod
    def _define(self, variable: Variable, size: Size) -> None:
        """Give `variable` the value that `size` has at this point."""

    @abstractmethod
    def _record(
        self, forms: Sequence[Form], body: Callable[[Sequence[Value]], Sequence[Value]]
    ) -> Recording:
        """Call `body` with a stand-in for each of `forms`, and keep what it does apart."""

    @abstractmethod
    def _loop(
        self,
        steps: Steps,
        iterator: Variable,
        forms: Sequence[Form],
        initial: Sequence[Value],
        body: Any,
        owned: Sequence[bool],
    ) -> Sequence[Value]:
        """The results of a loop whose `body` has been recorded."""

    @abstractmethod
    def _branch(
        self, condition: Expr, forms: Sequence[Form], sides: Sequence[Any], owned: Sequence[bool]
    ) -> Sequence[Value]:
        """The results of a branch whose two `sides` have been recorded."""
