"""Undefined data in the JIT: shadows are carried round loops and out of branches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from ...dialects.ascend.sizes import Bindings, Size, apply
from ..backend import Steps, Tensor, Value
from ..definedness import MeetsUndefined, Outputs, Partial, Tracking, value_of
from .backend import JitBackend
from .effects import Check


class _NeedsShadow(Exception):
    """A region gives a `Partial` in a slot that has no shadow yet, so it is recorded again."""


class TrackingJit(Tracking, JitBackend):
    def __init__(self, bindings: Bindings, outputs: Outputs) -> None:
        super().__init__(bindings, outputs)
        self._shadowed = defaultdict[Any, set[int]](set)
        """For each loop or branch, the results that have a shadow."""

    def require_defined(self, shadow: Tensor, what: str) -> None:
        rank = len(self.shape(shadow))
        found = self.element(self.reduce(shadow, "max", range(rank)), (0,) * rank)
        check = Check(apply("eq", found, 0), "", (), self.site(), MeetsUndefined)
        self.region.effects.append(check)

    def room(self, x: Tensor) -> Sequence[int]:
        return super().room(value_of(x))

    def loop(
        self,
        steps: Steps,
        carried: Sequence[Value],
        body: Callable[[Size, Sequence[Value]], Sequence[Value]],
        owned: Sequence[bool],
    ) -> Sequence[Value]:
        loop, slots = super().loop, self._shadowed[self.op]
        slots.update(n for n, x in enumerate(carried) if isinstance(x, Partial))

        def step(iterator: Size, values: Sequence[Value]) -> list[Value]:
            return self._apart(body(iterator, _together(values, slots)), slots)

        return self._retried(
            lambda: loop(steps, self._apart(carried, slots), step, _owned(owned, slots)), slots
        )

    def branch(
        self,
        condition: Size,
        if_true: Callable[[], Sequence[Value]],
        if_false: Callable[[], Sequence[Value]],
        owned: Sequence[bool] = (),
    ) -> Sequence[Value]:
        if isinstance(condition, int):
            return if_true() if condition else if_false()
        branch, slots = super().branch, self._shadowed[self.op]
        sides = [lambda side=side: self._apart(side(), slots) for side in (if_true, if_false)]
        return self._retried(lambda: branch(condition, *sides, _owned(owned, slots)), slots)

    def _retried(self, record: Callable[[], Sequence[Value]], slots: set[int]) -> list[Value]:
        while True:
            try:
                return _together(record(), slots)
            except _NeedsShadow:
                continue

    def _apart(self, values: Sequence[Value], slots: set[int]) -> list[Value]:
        """The values, and then the shadows of those in `slots`."""
        if new := {n for n, x in enumerate(values) if isinstance(x, Partial)} - slots:
            slots |= new
            raise _NeedsShadow
        return [*map(value_of, values), *(self.shadow(values[n]) for n in sorted(slots))]


def _together(values: Sequence[Value], slots: set[int]) -> list[Value]:
    count = len(values) - len(slots)
    shadows = dict(zip(sorted(slots), values[count:], strict=True))
    return [Partial(x, shadows[n]) if n in slots else x for n, x in enumerate(values[:count])]


def _owned(owned: Sequence[bool], slots: set[int]) -> list[bool]:
    return [*owned, *(owned[n] for n in sorted(slots))] if owned else []
