"""Shapes and tables for a whole program's arguments, with which it runs and reaches its bodies.

The sizes that steer its loops and branches are drawn from around its own constants. The others are
then changed until every view and every reshape holds.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

import numpy as np

from ...dialects.ascend.sizes import Bindings, Expr, Size
from ...dialects.symbols import Symbols
from ...formats.pypto.control import Branch, Loop, Step, walk
from ...formats.pypto.records import Function
from ...transforms.machine.iterations import State
from .demands import Demands, lookups_inside
from .graphs import of_shape

_DRAWS, _MOST_REPAIRS, _MOST_FAILURES = 240, 40, 16
_SCENARIOS_PER_BODY = 4
_EVERY_ITERATION, _ENDS = 6, 3
"""Of a longer loop, so many steps at each end are looked at."""
_MOST_ENTRIES = 200
"""After so many steps of loops, each loop is looked at in its last step alone."""
_LARGEST, _LARGEST_TABLE = 1 << 20, 1 << 16
_FIRST, _STEP = "first", "step"

Variable = tuple[str, int | str | None]
"""A tensor and an axis; a table and its first element or its step; or a symbol and `None`."""
Values = dict[Variable, int]


class Visit(NamedTuple):
    body: str
    state: State


class Violation(NamedTuple):
    goal: Size
    state: State
    is_wish: bool = False


@dataclass(eq=False)
class Scenario:
    values: Values
    bindings: Bindings
    visits: list[Visit] = field(default_factory=list[Visit])
    violation: Violation | None = None
    """A condition that still fails, so that the program is at fault here."""
    unpadded: Scenario | None = None
    """This one as it was drawn, if it wrote or read past the end of a tensor that had to grow."""


class Scenarios:
    def __init__(self, control: Sequence[Step], demands: Mapping[str, Demands]) -> None:
        self._control, self._demands = control, demands
        steps = list(walk(control))
        self._guards = {x: list(lookups_inside(_sizes_of(x))) for x in steps}
        self._iterators = {x.iterator for x in steps if isinstance(x, Loop)}
        steering = [size for each in steps for size in _sizes_of(each)]
        others = [x for each in self._guards.values() for x in each]
        self._fixed: Values = {}
        for each in demands.values():
            others += [*each.conditions, *each.wishes, *each.extents]
            others += itertools.chain(*each.shapes.values())
            for name, shape in each.input_shapes.items():
                self._fixed |= {(name, n): x for n, x in enumerate(shape) if isinstance(x, int)}
        self.symbols = Symbols.in_sizes([*steering, *others])
        self._steering = self._variables_in(steering)
        self._variables = list(dict.fromkeys([*self._steering, *self._variables_in(others)]))
        self._pool = _pool(Symbols.in_sizes(steering).constants, self.symbols.constants)

    def _variables_in(self, sizes: Sequence[Size]) -> list[Variable]:
        found: dict[Variable, None] = {}
        pending, seen = list(sizes), set[Size]()
        for size in pending:
            if isinstance(size, int) or size in seen:
                continue
            seen.add(size)
            name = repr(size.args[0]).strip('"') if size.args else size.name
            if size.op == "dim":
                found[name, size.args[1]] = None  # pyright: ignore[reportArgumentType]
            elif size.op == "element":
                found |= dict.fromkeys([(name, _FIRST), (name, _STEP)])
            elif size.op == "symbol" and name not in self._iterators:
                found[name, None] = None
            pending += size.args[size.op in ("dim", "element") :]
        return [each for each in found if each not in self._fixed]

    def generated(self, given: Bindings, seed: int) -> list[Scenario]:
        """Small ones that together reach each body a few times. They keep what is `given`."""
        rng, visited, found = Random(seed), Counter[str](), list[Scenario]()
        drawn = {tuple(self._drawn(rng, n, given).items()): None for n in range(_DRAWS)}
        failures: list[Scenario] = []
        for values in sorted(map(dict, drawn), key=self._bulk):
            wanted = {x for x in self._demands if visited[x] < _SCENARIOS_PER_BODY}
            if not wanted or len(failures) > _MOST_FAILURES * (1 + bool(found)):
                break
            rough = self._repaired(values, given, with_bodies=False)
            if rough.violation is None and wanted & {each.body for each in rough.visits}:
                scenario = self._repaired(rough.values, given, with_bodies=True)
                if scenario.violation:
                    failures.append(scenario)
                elif all(scenario.values != each.values for each in found):
                    found.append(scenario)
                    visited.update({each.body for each in scenario.visits})
        return found or failures[:1]

    def split(self, scenarios: Sequence[Scenario]) -> tuple[list[Scenario], Scenario | None]:
        """The sound ones, and one at which the program is at fault.

        If a body can work on tensors of equal extents, a caller is not taken to pad one of them.
        """
        equal = (
            x for x in scenarios if not x.unpadded and 1 not in map(x.values.get, self._steering)
        )
        bodies = {visit.body for each in equal for visit in each.visits}
        padded = [x for x in scenarios if x.unpadded and x.unpadded.visits[-1].body in bodies]
        sound = [each for each in scenarios if each not in padded]
        return sound, padded[0].unpadded if padded else None

    def _bulk(self, values: Values) -> float:
        """Extents of 1 hide most faults, so they come after other small ones."""
        return sum(math.log(max(values[x], 1) + 2) + (values[x] == 1) for x in self._steering)

    def _drawn(self, rng: Random, number: int, given: Bindings) -> Values:
        values: Values = {}
        for each in self._steering:
            is_small = each[1] == _STEP or (isinstance(each[1], int) and rng.random() < 0.5)
            values[each] = rng.choice([1, 2, 3] if is_small and rng.random() < 0.8 else self._pool)
            if each[1] == _FIRST and rng.random() < 0.1:  # Such are the starts of sequences.
                values[each] = 0
        extents = [x for each, x in values.items() if isinstance(each[1], int)]
        extents += [
            x.shape[0] for name, x in given.items() if np.ndim(x) and (name, 0) in self._steering
        ]
        usual = extents[-1] if extents else self._pool[number % min(len(self._pool), 12)]
        defaults: dict[Any, int] = {_FIRST: 0, _STEP: 1, None: 1}
        return {x: values.get(x, defaults.get(x[1], usual)) for x in self._variables}

    def _bindings(self, values: Values, given: Bindings) -> dict[str, Any]:
        bindings: dict[str, Any] = {name: x for (name, part), x in values.items() if part is None}
        known = values | self._fixed
        for name, rank in self.symbols.ranks.items():
            shape = [known.get((name, axis), 1) for axis in range(rank)]
            bindings[name] = of_shape(shape)
            if (name, _FIRST) in values and math.prod(shape) <= _LARGEST_TABLE:
                steps = np.arange(math.prod(shape)).reshape(shape) * values[name, _STEP]
                bindings[name] = values[name, _FIRST] + steps
        return bindings | dict(given)

    def _repaired(
        self, values: Values, given: Bindings, with_bodies: bool, forced: str | None = None
    ) -> Scenario:
        forgone, drawn, unpadded = set[Size](), values, None
        for _ in range(_MOST_REPAIRS):
            scenario = self._walked(values, given, with_bodies, forgone, forced)
            if (violation := scenario.violation) is None:
                break
            if better := self._mended(violation, values, drawn, given):
                if with_bodies and self._pads(violation, values, better):
                    unpadded = unpadded or scenario
                values = better
            elif violation.is_wish:
                forgone.add(violation.goal)
            else:
                break
        else:
            scenario = self._walked(values, given, with_bodies, None, forced)
        scenario.unpadded = unpadded
        return scenario

    def _pads(self, violation: Violation, old: Values, new: Values) -> bool:
        """Whether a tensor as long as the one that steers all loops has had to grow."""
        if violation.is_wish or len(self._steering) != 1:
            return False
        (changed,), (steering,) = (each for each in old if old[each] != new[each]), self._steering
        has_tables = changed[0] in self.symbols.tables or Symbols.in_sizes([violation.goal]).tables
        return (
            not has_tables and changed != steering and old[steering] == old[changed] < new[changed]
        )

    def _walked(
        self,
        values: Values,
        given: Bindings,
        with_bodies: bool,
        forgone: set[Size] | None,
        forced: str | None,
    ) -> Scenario:
        """Up to the first violation. Wishes count unless they are `forgone`, or that is `None`."""
        scenario = Scenario(values, self._bindings(values, given))
        for step, state in self._visited(State(scenario.bindings), forced):
            conditions, wishes = self._guards[step], {}
            if isinstance(step, Function):
                scenario.visits.append(Visit(step.name, state))
                if with_bodies and (demands := self._demands.get(step.name)):
                    conditions, wishes = demands.conditions, demands.wishes
            elif any(isinstance(state(x), Expr) for x in _sizes_of(step)):
                conditions = [*conditions, 0]  # It divides by zero.
            unmet = (goal for wish, goal in wishes.items() if state(wish) == 0)
            violations = itertools.chain(
                (Violation(x, state) for x in conditions if state(x) != 1),
                (
                    Violation(x, state, True)
                    for x in unmet
                    if forgone is not None and x not in forgone
                ),
            )
            if violation := next(violations, None):
                scenario.violation = violation
                break
        return scenario

    def forced(self, scenario: Scenario, body: str) -> Scenario:
        """`scenario`, mended for a run that comes to `body` whatever the conditions say."""
        return self._repaired(scenario.values, {}, with_bodies=True, forced=body)

    def _visited(self, state: State, forced: str | None) -> Iterator[tuple[Step, State]]:
        """The steps of a run, each before those inside it. Long loops are only sampled."""
        entries = itertools.count()

        def visit(steps: Sequence[Step], state: State) -> Iterator[tuple[Step, State]]:
            for step in (x for x in steps if forced is None or _leads_to(x, forced)):
                yield step, state
                if isinstance(step, Branch):
                    taken = step.sides[not state(step.condition)]
                    yield from visit([*step.sides[0], *step.sides[1]] if forced else taken, state)
                elif isinstance(step, Loop):
                    values = _sampled(*map(state, step.bounds)) or [0] * bool(forced)
                    for value in values:
                        if next(entries) < _MOST_ENTRIES or value == values[-1]:
                            inner = {**state.bindings, step.iterator: value}
                            yield from visit(step.body, State(inner, state, step.iterator))

        return visit(self._control, state)

    def _mended(
        self, violation: Violation, values: Values, drawn: Values, given: Bindings
    ) -> Values | None:
        """`values` with one variable changed so that the goal is met. A wish steers nothing."""
        iterators = {x: n for x, n in violation.state.bindings.items() if x in self._iterators}

        def shortfall(variable: Variable, value: int) -> float:
            bindings = self._bindings(values | {variable: value}, given)
            return _shortfall(violation.goal, State(bindings | iterators))

        free = [x for x in self._variables_in([violation.goal]) if x[0] not in given]
        free = [x for x in free if not (violation.is_wish and x in self._steering)]
        # It is best to change an extent, and one that steers nothing.
        for variable in sorted(
            free, key=lambda x: (x in self._steering, not isinstance(x[1], int))
        ):
            now = values[variable]
            gap = shortfall(variable, now)
            slope = gap - shortfall(variable, now + 1)
            guesses = [now + math.ceil(gap / slope)] if slope and math.isfinite(slope) else []
            if guesses and now != drawn[variable] and variable not in self._steering:
                guesses.insert(0, 2 * guesses[0])  # It has grown before, and will have to again.
            guesses += [*range(now + 1, now + 4), *sorted({*values.values()})]
            for guess in guesses + [0] * (variable[1] in (_FIRST, _STEP)):
                least = int(isinstance(variable[1], int))
                if least <= guess <= _LARGEST and not shortfall(variable, guess):
                    return values | {variable: guess}
        return None


def _sizes_of(step: Step) -> list[Size]:
    if isinstance(step, Function):
        return []
    return list(step.bounds) if isinstance(step, Loop) else [step.condition]


def _leads_to(step: Step, body: str) -> bool:
    return any(isinstance(each, Function) and each.name == body for each in walk([step]))


def _sampled(begin: Size, end: Size, step: Size) -> list[int]:
    if not (isinstance(begin, int) and isinstance(end, int) and isinstance(step, int) and step > 0):
        return []
    every = range(begin, end, step)
    return list(every) if not every[_EVERY_ITERATION:] else [*every[:_ENDS], *every[-_ENDS:]]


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


def _pool(steering: Mapping[int, None], every: Mapping[int, None]) -> list[int]:
    """The sizes around each constant, and around the products of those that steer."""
    own = [abs(each) for each in steering]
    constants = {*map(abs, every), *(a * b for a, b in itertools.product(own, own))}
    near = (x for c in constants for x in (c - 1, c, c + 1, 2 * c - 1, 2 * c + 1, 3 * c + c // 2))
    multiples = (n * c - less for c in own for n in range(1, 18) for less in (0, c // 2))
    largest = max(64 * max(own, default=1), 1 << 10)
    return sorted(
        {1, 2, 3, 4, 5, 8, *(x for x in (*near, *multiples) if 0 < x <= min(largest, _LARGEST))}
    )
