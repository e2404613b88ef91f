"""Follows a program's loops on sizes, and changes those until its views and reshapes hold."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...dialects.ascend.sizes import Bindings, Expr, Size
from ...dialects.symbols import Symbols
from ...formats.pypto.control import Branch, Loop, Step, walk
from ...formats.pypto.records import Function
from ...transforms.machine.iterations import State
from .unknowns import LARGEST_TABLE, Part, Unknown, Unknowns, Values, sizes_of

_MOST_REPAIRS, LARGEST_SIZE = 40, 1 << 20
_STEPS_AT_EACH_END = 3
"""The middle of a long loop is not looked at."""
_MOST_STEPS = 200
"""After so many steps in all, each loop is looked at in its last step alone."""


class Visit(NamedTuple):
    body: str
    state: State


class Violation(NamedTuple):
    goal: Size
    state: State
    is_wish: bool = False


@dataclass(eq=False)
class Scenario:
    """One call of the program."""

    values: Values
    bindings: Bindings
    visits: list[Visit] = field(default_factory=list[Visit])
    violation: Violation | None = None
    """The first condition that fails. The visits end there."""
    unpadded: Scenario | None = None
    """This one as it was, when it reached past the end of a tensor that then had to grow."""


@dataclass
class Repair:
    unknowns: Unknowns
    given: Bindings
    heeds_bodies: bool = True
    """Otherwise only the loops and branches have to work, which is quick to find out."""
    forced: str | None = None
    """A body to which the run must come, whatever the conditions say."""
    _forgone: set[Size] = field(default_factory=set[Size])
    """The wishes that cannot be met."""
    _changed: set[Unknown] = field(default_factory=set[Unknown])

    def of(self, values: Values) -> Scenario:
        scenario, unpadded = self._followed(values), None
        for _ in range(_MOST_REPAIRS):
            if (violation := scenario.violation) is None:
                break
            if change := self._mending(violation, values):
                if self._pads(violation, values, *change):
                    unpadded = unpadded or scenario
                values = {**values, change[0]: change[1]}
                self._changed.add(change[0])
            elif violation.is_wish:
                self._forgone.add(violation.goal)
            else:
                break
            scenario = self._followed(values)
        scenario.unpadded = unpadded
        return scenario

    def _followed(self, values: Values) -> Scenario:
        scenario = Scenario(values, self.unknowns.bindings(values, self.given))
        for step, state in self._steps(self.unknowns.control, State(scenario.bindings)):
            if isinstance(step, Function):
                scenario.visits.append(Visit(step.name, state))
            if violation := next(self._violations(step, state), None):
                scenario.violation = violation
                break
        return scenario

    def _violations(self, step: Step, state: State) -> Iterator[Violation]:
        yield from (Violation(x, state) for x in self.unknowns.guards[step] if state(x) != 1)
        if any(isinstance(state(each), Expr) for each in sizes_of(step)):  # It divides by zero.
            yield Violation(0, state)
        name = step.name if isinstance(step, Function) and self.heeds_bodies else ""
        if demands := self.unknowns.demands.get(name):
            yield from (Violation(x, state) for x in demands.conditions if state(x) != 1)
            for wish, goal in demands.wishes.items():
                if goal not in self._forgone and state(wish) == 0:
                    yield Violation(goal, state, is_wish=True)

    def _steps(
        self, steps: Sequence[Step], state: State, count: Iterator[int] | None = None
    ) -> Iterator[tuple[Step, State]]:
        """The steps of a run, each before those inside it."""
        count = count or itertools.count()
        for step in steps:
            if self.forced and not _leads_to(step, self.forced):
                continue
            yield step, state
            if isinstance(step, Branch):
                sides = step.sides if self.forced else [step.sides[not state(step.condition)]]
                yield from self._steps([*itertools.chain(*sides)], state, count)
            elif isinstance(step, Loop):
                values = _sampled(*map(state, step.bounds)) or [0] * bool(self.forced)
                for value in (x for x in values if next(count) < _MOST_STEPS or x == values[-1]):
                    inner = State({**state.bindings, step.iterator: value}, state, step.iterator)
                    yield from self._steps(step.body, inner, count)

    def _mending(self, violation: Violation, values: Values) -> tuple[Unknown, int] | None:
        """One unknown, and a value for it that meets the goal. No wish may change what steers."""
        unknowns, held = self.unknowns, violation.state.bindings
        iterators = {name: held[name] for name in unknowns.iterators & held.keys()}

        def shortfall(unknown: Unknown, value: int) -> float:
            bindings = unknowns.bindings(values | {unknown: value}, self.given)
            return _shortfall(violation.goal, State(bindings | iterators))

        free = [each for each in unknowns.within([violation.goal]) if each.name not in self.given]
        free.sort(key=lambda each: (each in unknowns.steering, each.part is not Part.EXTENT))
        for each in (x for x in free if not (violation.is_wish and x in unknowns.steering)):
            now, least = values[each], int(each.part in (Part.EXTENT, Part.PERIOD))
            gap = shortfall(each, now)
            slope = gap - shortfall(each, now + 1)
            guesses = [now + math.ceil(gap / slope)] if slope and math.isfinite(slope) else []
            if guesses and each in self._changed and each not in unknowns.steering:
                guesses.insert(0, 2 * guesses[0])  # It has grown before, and will have to again.
            guesses = [n for n in (7, 3, 2) if n < now] if each.part is Part.PERIOD else guesses
            for guess in (
                *guesses,
                *range(now + 1, now + 4),
                *sorted({*values.values()} - {LARGEST_TABLE}),
                0,
            ):
                if least <= guess <= LARGEST_SIZE and not shortfall(each, guess):
                    return each, guess
        return None

    def _pads(self, violation: Violation, values: Values, changed: Unknown, value: int) -> bool:
        """Whether a tensor as long as the one that steers all loops has had to grow."""
        steering, tables = self.unknowns.steering, self.unknowns.symbols.tables
        if violation.is_wish or len(steering) != 1 or changed in steering:
            return False
        has_tables = changed.name in tables or Symbols.in_sizes([violation.goal]).tables
        return not has_tables and values[steering[0]] == values[changed] < value


def _leads_to(step: Step, body: str) -> bool:
    return any(isinstance(each, Function) and each.name == body for each in walk([step]))


def _sampled(begin: Size, end: Size, step: Size) -> list[int]:
    if not (isinstance(begin, int) and isinstance(end, int) and isinstance(step, int) and step > 0):
        return []
    every = range(begin, end, step)
    return sorted({*every[:_STEPS_AT_EACH_END], *every[-_STEPS_AT_EACH_END:]})


def _shortfall(condition: Size, state: State) -> float:
    """How far a condition is from holding. Of several ways to hold, the first is measured."""
    if state(condition) == 1:
        return 0
    if isinstance(condition, int):
        return math.inf
    match condition.op, [state(each) for each in condition.args]:
        case "le" | "lt" | "ge" | "gt" | "eq", [int(a), int(b)]:
            return abs(a - b) + (condition.op in ("lt", "gt"))
        case "min", _:
            return sum(_shortfall(each, state) for each in condition.args)
        case "max", _:
            return _shortfall(condition.args[0], state)
    return math.inf
