"""Calls of a whole program that run without a fault, and that together come to each of its bodies.

The sizes that steer its loops and branches are drawn from around its own constants. The others
start equal to one of those, and are then repaired.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from random import Random

import numpy as np

from ...dialects.ascend.sizes import Bindings
from .repairs import LARGEST_SIZE, Repair, Scenario
from .unknowns import LARGEST_TABLE, Part, Unknown, Unknowns, Values

_DRAWS, _MOST_FAILURES = 120, 32
_FEWEST_PER_BODY, _MOST_PER_BODY, _CONDITIONS_TO_SPEND = 3, 16, 2000
"""A program with few conditions to check gets more scenarios for each body."""
_MOST_TILES = 17
"""Lengths go up to so many tiles, which is enough to pass through unrolled loops twice."""
_PLAIN = {Part.PERIOD: LARGEST_TABLE, Part.FIRST: 0, Part.STEP: 1, Part.SYMBOL: 1}


def scenarios(
    unknowns: Unknowns, given: Bindings, seed: int
) -> tuple[list[Scenario], Scenario | None]:
    """Sound ones, the smallest first, and one in which the program is at fault, if there is any.

    All keep what is `given`.
    """
    rng, pool = Random(seed), _pool(unknowns)
    draws = [_drawn(unknowns, given, rng, pool) for _ in range(_DRAWS)]
    # A path through an unrolled loop may need one exact length, so each is tried with few others.
    draws += (_drawn(unknowns, given, rng, [each], is_sweep=True) for each in pool)
    distinct = {tuple(each.items()): each for each in draws}.values()
    visited, found, failures = Counter[str](), list[Scenario](), list[Scenario]()
    conditions = 1 + sum(len(each.conditions) for each in unknowns.demands.values())
    enough = min(max(_CONDITIONS_TO_SPEND // conditions, _FEWEST_PER_BODY), _MOST_PER_BODY)
    for values in sorted(distinct, key=lambda each: _bulk(each, unknowns.steering)):
        wanted = {body for body in unknowns.demands if visited[body] < enough}
        if not wanted or len(failures) > _MOST_FAILURES:
            break
        rough = Repair(unknowns, given, heeds_bodies=False).of(values)
        if rough.violation or wanted.isdisjoint(each.body for each in rough.visits):
            continue
        if (scenario := Repair(unknowns, given).of(rough.values)).violation:
            failures.append(scenario)
        elif all(scenario.values != each.values for each in found):
            found.append(scenario)
            visited.update({each.body for each in scenario.visits})
    if not found:
        return failures[:1], next(iter(failures), None)
    return _without_padding(found, unknowns.steering)


def _without_padding(
    found: Sequence[Scenario], steering: Sequence[Unknown]
) -> tuple[list[Scenario], Scenario | None]:
    """If a body can work on tensors of equal extents, no caller is expected to pad one of them."""
    plain = (x for x in found if not x.unpadded and all(x.values[each] > 1 for each in steering))
    bodies = {visit.body for each in plain for visit in each.visits}
    padded = [x for x in found if x.unpadded and x.unpadded.visits[-1].body in bodies]
    return [x for x in found if x not in padded], padded[0].unpadded if padded else None


def _bulk(values: Values, steering: Sequence[Unknown]) -> float:
    """Extents of 1 hide most faults, so they come after other small ones."""
    return sum(math.log(values[each] + 2) + (values[each] == 1) for each in steering)


def _drawn(
    unknowns: Unknowns, given: Bindings, rng: Random, pool: Sequence[int], is_sweep: bool = False
) -> Values:
    values: Values = {}
    # An extent may count sequences or tokens, so many of them are tiny.
    chances_of_tiny = {Part.EXTENT: 0.4, Part.STEP: 0.8}
    if is_sweep:
        has_lengths = any(each.part is Part.FIRST for each in unknowns.steering)
        chances_of_tiny = {Part.EXTENT: has_lengths, Part.STEP: 1}
    for each in (x for x in unknowns.steering if x.part is not Part.PERIOD):
        is_tiny = rng.random() < chances_of_tiny.get(each.part, 0)
        values[each] = rng.choice([2] if is_tiny and is_sweep else [1, 2, 3] if is_tiny else pool)
        if each.part is Part.FIRST and not is_sweep and rng.random() < 0.1:
            values[each] = 0  # Such are the starts of sequences.
        if each.part is Part.EXTENT and each.name in given:
            values[each] = np.shape(given[each.name])[each.axis]  # pyright: ignore
    extents = [value for each, value in values.items() if each.part is Part.EXTENT]
    usual = extents[-1] if extents else rng.choice(pool[:12])
    return {each: values.get(each, _PLAIN.get(each.part, usual)) for each in unknowns.every}


def _pool(unknowns: Unknowns) -> list[int]:
    """The sizes around each constant, and the multiples and products of those that steer."""
    own = [abs(each) for each in unknowns.steering_symbols.constants]
    products = (a * b for a, b in itertools.product(own, own))
    sizes = {1, 2, 3, 4, 5, 8}
    for c in {*map(abs, unknowns.symbols.constants), *products}:
        sizes |= {c - 1, c, c + 1, 2 * c - 1, 2 * c + 1, 3 * c + c // 2}
    for c, count in itertools.product(own, range(1, _MOST_TILES + 1)):
        sizes |= {count * c, count * c - c // 2}
    largest = min(max(64 * max(own, default=1), 1 << 10), LARGEST_SIZE)
    return sorted(each for each in sizes if 0 < each <= largest)
