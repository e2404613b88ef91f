"""What a caller of a whole program chooses: extents, the contents of tables, and free symbols."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from ...dialects.ascend.sizes import LOOKUPS, Bindings, Size
from ...dialects.symbols import Symbols
from ...formats.pypto.control import Branch, Loop, Step, walk
from ...numerics.layout import of_shape
from .demands import Demands, lookups_inside

LARGEST_TABLE = 1 << 16


class Part(Enum):
    """A table is taken to be `first, first + step, ...` in row-major order, until it repeats."""

    EXTENT = auto()
    PERIOD = auto()
    FIRST = auto()
    STEP = auto()
    SYMBOL = auto()


class Unknown(NamedTuple):
    name: str
    part: Part
    axis: Size = 0


Values = dict[Unknown, int]


class Unknowns:
    def __init__(self, control: Sequence[Step], demands: Mapping[str, Demands]) -> None:
        self.control, self.demands = control, demands
        steps = list(walk(control))
        self.iterators = {each.iterator for each in steps if isinstance(each, Loop)}
        self.guards = {each: list(lookups_inside(sizes_of(each))) for each in steps}
        """For each loop and branch, the conditions under which its lookups succeed."""
        self._static: Values = {
            Unknown(name, Part.EXTENT, axis): extent
            for each in demands.values()
            for name, shape in each.input_shapes.items()
            for axis, extent in enumerate(shape)
            if isinstance(extent, int)
        }
        steering = [size for each in steps for size in sizes_of(each)]
        every = [*steering, *itertools.chain(*self.guards.values())]
        every += [size for each in demands.values() for size in each.sizes()]
        self.symbols, self.steering_symbols = Symbols.in_sizes(every), Symbols.in_sizes(steering)
        self.every, self.steering = self.within(every), self.within(steering)
        """Those that steer are the ones on which a loop or a branch depends."""

    def within(self, sizes: Sequence[Size]) -> list[Unknown]:
        found: dict[Unknown, None] = {}
        pending, seen = list(sizes), set[Size]()
        for size in pending:
            if isinstance(size, int) or size in seen:
                continue
            seen.add(size)
            operands: Any = size.args
            if size.op == "dim":
                found[Unknown(operands[0].name, Part.EXTENT, operands[1])] = None
            elif size.op == "element":
                parts = Part.PERIOD, Part.FIRST, Part.STEP
                found |= {Unknown(operands[0].name, part): None for part in parts}
            elif size.op == "symbol" and size.name not in self.iterators:
                found[Unknown(size.name, Part.SYMBOL)] = None
            pending += operands[1:] if size.op in LOOKUPS else operands
        return [each for each in found if each not in self._static]

    def bindings(self, values: Values, given: Bindings) -> dict[str, Any]:
        """What the user has `given` prevails."""
        known = values | self._static
        bindings: dict[str, Any] = {x.name: n for x, n in known.items() if x.part is Part.SYMBOL}
        for name, rank in self.symbols.ranks.items():
            shape = [known.get(Unknown(name, Part.EXTENT, axis), 1) for axis in range(rank)]
            bindings[name], first = of_shape(shape), known.get(Unknown(name, Part.FIRST))
            if first is not None and math.prod(shape) <= LARGEST_TABLE:
                places = np.arange(math.prod(shape)).reshape(shape)
                places %= known[Unknown(name, Part.PERIOD)]
                bindings[name] = first + known[Unknown(name, Part.STEP)] * places
        return bindings | dict(given)


def sizes_of(step: Step) -> list[Size]:
    """The bounds of a loop, or the condition of a branch."""
    if isinstance(step, Loop):
        return list(step.bounds)
    return [step.condition] if isinstance(step, Branch) else []
