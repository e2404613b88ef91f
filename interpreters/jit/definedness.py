"""Undefined data in the JIT: shadows are carried round loops and out of branches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from xdsl.dialects import scf

from ...dialects.ascend.sizes import Bindings, Expr, Size, apply
from ..backend import Steps, Tensor, Value
from ..definedness import MeetsUndefined, Outputs, Partial, Tracking, value_of
from .backend import JitBackend
from .effects import Check, Region


class _NeedsShadow(Exception):
    """A step gives a `Partial` in a slot that has no shadow yet, so it is recorded again."""


class TrackingJit(Tracking, JitBackend):
    """A `JitBackend` whose plans check that no output depends on undefined data."""

    def __init__(self, bindings: Bindings, outputs: Outputs) -> None:
        super().__init__(bindings, outputs)
        self._shadowed = defaultdict[Any, set[int]](set)
        """For each loop, the results that have a shadow."""

    def require_defined(self, shadow: Tensor, what: str) -> None:
        rank = len(self.shape(shadow))
        found = self.element(self.reduce(shadow, "max", range(rank)), (0,) * rank)
        check = Check(apply("eq", found, 0), "", (), self.site(), MeetsUndefined)
        self.region.effects.append(check)

    def capacity(self, x: Tensor) -> Sequence[int]:
        return super().capacity(value_of(x))

    def loop(
        self,
        steps: Steps,
        carried: Sequence[Value],
        body: Callable[[Size, Sequence[Value]], Sequence[Value]],
        owned: Sequence[bool],
    ) -> Sequence[Value]:
        loop, slots = super().loop, self._shadowed[self.op]
        slots |= _partial_slots(carried)
        if slots and self.op and sum(isinstance(op, scf.ForOp) for op in self.op.walk()) > 1:
            # Each loop of a nest would record it all again to learn that the rest need one too.
            slots.update(n for n, x in enumerate(carried) if not isinstance(x, Size))

        def step(iterator: Size, values: Sequence[Value]) -> list[Value]:
            return self._with_shadows(body(iterator, _as_partials(values, slots)), slots)

        while True:
            with suppress(_NeedsShadow):
                initial = self._with_shadows(carried, slots)
                return _as_partials(loop(steps, initial, step, _owned(owned, slots)), slots)

    def _joined_sides(
        self, condition: Expr, sides: Sequence[Region], owned: Sequence[bool]
    ) -> Sequence[Value]:
        slots = set[int]().union(*(_partial_slots(side.results or ()) for side in sides))
        for side in sides:
            if (results := side.results) is not None:
                side.results = None
                with self._inside(side):
                    side.results = self._with_shadows(results, slots)
        return _as_partials(super()._joined_sides(condition, sides, _owned(owned, slots)), slots)

    def _with_shadows(self, values: Sequence[Value], slots: set[int]) -> list[Value]:
        """Return the values, and then the shadows of those in `slots`."""
        if new := _partial_slots(values) - slots:
            slots |= new
            raise _NeedsShadow
        return [*map(value_of, values), *(self.shadow(values[n]) for n in sorted(slots))]


def _partial_slots(values: Sequence[Value]) -> set[int]:
    return {n for n, x in enumerate(values) if isinstance(x, Partial)}


def _as_partials(values: Sequence[Value], slots: set[int]) -> list[Value]:
    """Undo `_with_shadows`: join each value in `slots` with its shadow."""
    count = len(values) - len(slots)
    shadows = dict(zip(sorted(slots), values[count:], strict=True))
    return [Partial(x, shadows[n]) if n in slots else x for n, x in enumerate(values[:count])]


def _owned(owned: Sequence[bool], slots: set[int]) -> list[bool]:
    return [*owned, *(owned[n] for n in sorted(slots))] if owned else []
