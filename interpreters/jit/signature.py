"""What the code of a kernel depends on, and what follows from that.

A kernel knows its body, and whether each operand is constant, dense or strided along the rows.
Extents, strides and tile sizes are its parameters, so one kernel serves many sizes.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import cached_property
from typing import NamedTuple

from .nests import Term
from .nodes import NumpyType, cost_of

_WORTH_CACHING = 12
"""A value of at least this many instructions is kept for a later sweep, not computed again."""


class Level(IntEnum):
    """How often a value changes."""

    KERNEL = 0
    ROW = 1
    ELEMENT = 2


class Kind(Enum):
    """How a kernel reaches an operand, which depends on how it moves along a row."""

    UNIFORM = auto()
    PER_ROW = auto()
    DENSE = auto()
    STAGED = auto()
    """Strided along the rows: each tile is copied to or from scratch memory, where it is dense."""
    POSITION = auto()
    """Not in memory: the value is the position itself."""
    ROW_POSITION = auto()
    LEFT_FACTOR = auto()
    """Each tile of its product with the next operand is computed into scratch memory."""
    RIGHT_FACTOR = auto()
    INDEXED_DENSE = auto()
    INDEXED_PER_ROW = auto()
    INDEXED_STRIDED = auto()
    SORTED = auto()
    ROW_SCAN = auto()
    COLUMN_SCAN = auto()

    @property
    def is_indexed(self) -> bool:
        return self in (Kind.INDEXED_DENSE, Kind.INDEXED_PER_ROW, Kind.INDEXED_STRIDED)


_LEVELS = {
    Kind.UNIFORM: Level.KERNEL,
    Kind.PER_ROW: Level.ROW,
    Kind.ROW_POSITION: Level.ROW,
    Kind.INDEXED_PER_ROW: Level.ROW,
}


@dataclass(frozen=True)
class Signature:
    """All that the code of a kernel depends on."""

    rank: int
    width: int
    operands: tuple[tuple[NumpyType, Kind], ...]
    terms: tuple[Term, ...]
    stores: tuple[tuple[int, int], ...]
    column_combiner: str | None
    scatter_combiner: str | None
    may_cache: bool
    has_short_rows: bool
    """Whether each reduced row is one block, which then needs no running total."""
    unrolls_rows: bool = False
    """Whether a row is `width` long, less up to `LANES - 1`, and so needs no loop."""
    prefetches: bool = False
    streams: bool = False
    """Whether results go straight to memory, being too large for any cache to help."""

    @cached_property
    def levels(self) -> list[Level]:
        """How often each term changes."""
        levels: list[Level] = []
        for term in self.terms:
            varying = [levels[i] for i in term.arguments]
            if term.operand is not None:
                varying.append(_LEVELS.get(self.operands[term.operand][1], Level.ELEMENT))
            levels.append(Level.ROW if term.combiner else max(varying))
        return levels

    @cached_property
    def phases(self) -> list[int]:
        """For each term, how many sweeps over a row must end before it can be computed."""
        phases: list[int] = []
        for term in self.terms:
            phases.append(max((phases[i] for i in term.arguments), default=0) + bool(term.combiner))
        return phases

    @cached_property
    def sweeps(self) -> list[Sweep]:
        """What each sweep over the rows does.

        A costly value that two need is saved by the first.
        """
        sweeps: list[Sweep] = []
        computed: dict[int, Sweep] = {}
        for phase in range(max(self.phases) + 1):
            reductions = [
                i for i, t in enumerate(self.terms) if t.combiner and self.phases[i] == phase + 1
            ]
            stores = [
                (term, operand)
                for term, operand in self.stores
                if self.phases[term] == phase and (self.has_sink or not self.is_per_row(operand))
            ]
            sweep = Sweep([], reductions, stores, set(), set())
            wanted = {
                *(self.terms[i].arguments[0] for i in reductions),
                *(term for term, _ in stores),
            }
            for index in reversed(range(len(self.terms))):
                if index not in wanted:
                    continue
                sweep.terms.insert(0, index)
                if self.levels[index] is not Level.ELEMENT:
                    continue
                if index in computed and self.may_cache and self._costs[index] >= _WORTH_CACHING:
                    computed[index].saved.add(index)
                    sweep.restored.add(index)
                else:
                    computed.setdefault(index, sweep)
                    wanted.update(self.terms[index].arguments)
            sweeps.append(sweep)
        return sweeps

    @cached_property
    def _costs(self) -> list[int]:
        costs: list[int] = []
        for term, level in zip(self.terms, self.levels, strict=True):
            own = cost_of(term.function) if term.function else 1
            costs.append(
                own + sum(costs[i] for i in term.arguments) if level is Level.ELEMENT else 0
            )
        return costs

    @cached_property
    def cost(self) -> int:
        """Roughly, vector instructions per element."""
        own = (cost_of(term.function) if term.function else 2 for term in self.terms)
        return 2 + sum(
            n for n, level in zip(own, self.levels, strict=True) if level is Level.ELEMENT
        )

    @cached_property
    def longest_sweep(self) -> Sweep:
        """The sweep that computes the most, and so has time to prefetch."""

        def cost(sweep: Sweep) -> int:
            computed = (
                i
                for i in sweep.terms
                if self.levels[i] is Level.ELEMENT and i not in sweep.restored
            )
            return sum(cost_of(f) for i in computed if (f := self.terms[i].function))

        return max(self.sweeps, key=cost)

    def has(self, kind: Kind) -> bool:
        """Return whether any operand is of this `kind`."""
        return any(own is kind for _, own in self.operands)

    @property
    def has_sink(self) -> bool:
        """Whether what it stores is reduced, scattered or sorted on the way to its one target."""
        _, kind = self.operands[-1]
        return bool(self.column_combiner) or kind.is_indexed or kind is Kind.SORTED

    def is_per_row(self, operand: int) -> bool:
        """Return whether an operand is constant along each row."""
        return self.operands[operand][1] in _LEVELS


class Sweep(NamedTuple):
    """One loop over the columns of a group of rows. Its numbers are those of terms.

    It keeps the terms that are `saved` in scratch memory for a later sweep, and reads those that
    are `restored` from there.
    """

    terms: list[int]
    reductions: list[int]
    stores: list[tuple[int, int]]
    saved: set[int]
    restored: set[int]
