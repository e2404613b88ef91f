"""How a nest is cut into tiles and shared among threads, and the kernel that it therefore needs.

A kernel knows its body, and whether each operand is constant, dense or strided along the rows.
Extents, strides and tile sizes are its parameters, so one kernel serves many sizes.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import cached_property
from typing import NamedTuple

from ...numerics.reductions import BLOCK, LANES
from .nests import Nest, Operand, Term
from .nodes import NumpyType, cost_of

MAX_ROWS = 64
"""In a tile. Rows are worked on together so that the latencies of short ones overlap."""
_TILE = 4096
_SCRATCH_BYTES = 1 << 18
_LONGEST_CACHED_ROW = 1 << 15
_WORTH_CACHING = 12


class Level(IntEnum):
    """How often a value changes."""

    KERNEL = 0
    ROW = 1
    ELEMENT = 2


class Kind(Enum):
    UNIFORM = auto()
    PER_ROW = auto()
    DENSE = auto()
    STAGED = auto()
    """Strided along the rows: each tile is copied to or from scratch memory, where it is dense."""
    POSITION = auto()
    """Not in memory: the value is the position itself."""
    ROW_POSITION = auto()


_LEVELS = {Kind.UNIFORM: Level.KERNEL, Kind.PER_ROW: Level.ROW, Kind.ROW_POSITION: Level.ROW}


@dataclass(frozen=True)
class Signature:
    """All that the code of a kernel depends on."""

    rank: int
    width: int
    operands: tuple[tuple[NumpyType, Kind], ...]
    terms: tuple[Term, ...]
    stores: tuple[tuple[int, int], ...]
    column_combiner: str | None
    may_cache: bool

    @cached_property
    def levels(self) -> list[Level]:
        levels: list[Level] = []
        for term in self.terms:
            if term.operand is not None:
                levels.append(_LEVELS.get(self.operands[term.operand][1], Level.ELEMENT))
            else:
                levels.append(
                    Level.ROW if term.combiner else max(levels[i] for i in term.arguments)
                )
        return levels

    @cached_property
    def phases(self) -> list[int]:
        """For each term, how many passes over a row must end before it can be computed."""
        phases: list[int] = []
        for term in self.terms:
            phases.append(max((phases[i] for i in term.arguments), default=0) + bool(term.combiner))
        return phases

    @cached_property
    def passes(self) -> list[Pass]:
        """What each pass over the rows does. A dear value that two need is cached by the first."""
        passes: list[Pass] = []
        computed: dict[int, Pass] = {}
        for phase in range(max(self.phases) + 1):
            reductions = [
                i for i, t in enumerate(self.terms) if t.combiner and self.phases[i] == phase + 1
            ]
            stores = [
                (term, operand)
                for term, operand in self.stores
                if self.phases[term] == phase
                and (self.column_combiner or not self.is_per_row(operand))
            ]
            this = Pass([], reductions, stores, set(), set())
            wanted = {
                *(self.terms[i].arguments[0] for i in reductions),
                *(term for term, _ in stores),
            }
            for index in reversed(range(len(self.terms))):
                if index not in wanted:
                    continue
                this.terms.insert(0, index)
                if self.levels[index] is not Level.ELEMENT:
                    continue
                if index in computed and self.may_cache and self._costs[index] >= _WORTH_CACHING:
                    computed[index].saved.add(index)
                    this.restored.add(index)
                else:
                    computed.setdefault(index, this)
                    wanted.update(self.terms[index].arguments)
            passes.append(this)
        return passes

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

    def is_per_row(self, operand: int) -> bool:
        return self.operands[operand][1] in _LEVELS


class Pass(NamedTuple):
    terms: list[int]
    reductions: list[int]
    stores: list[tuple[int, int]]
    saved: set[int]
    restored: set[int]


class Tiling(NamedTuple):
    """The parameters of a kernel that come before its extents and its operands."""

    shared_loop: int
    """The loop whose range the threads divide."""
    rows: int
    columns: int
    lanes: int
    """The rows of accumulators in a reduction by columns: a power of two."""


def arranged(nest: Nest) -> Nest:
    """At least two loops; if an operand is transposed, its dense loop is the last but one."""
    rank = len(nest.extents)
    loops: list[int | None] = [*[None] * (2 - rank), *range(rank)]
    if not nest.column_combiner:
        strided = (each.access.steps for each in nest.operands if _kind(each, nest) is Kind.STAGED)
        dense = next((steps.index(1) for steps in strided if 1 in steps), None)
        if dense is not None:
            loops.remove(dense)
            loops.insert(-1, dense)
    return nest.reordered(loops)


def _kind(operand: Operand, nest: Nest) -> Kind:
    steps = operand.access.steps
    if operand.buffer is None:
        return Kind.POSITION if any(steps[-1:]) else Kind.ROW_POSITION
    if not any(steps):
        return Kind.UNIFORM
    if not steps[-1]:
        return Kind.PER_ROW
    return Kind.DENSE if steps[-1] == 1 or nest.block == 1 else Kind.STAGED


def signature_of(nest: Nest) -> Signature:
    length = nest.extents[-1]
    # Two vectors at a time hide more latency, unless the second would mostly be empty.
    wide = length >= 8 * LANES or -(-length // LANES) % 2 == 0 or nest.block == 1
    return Signature(
        len(nest.extents),
        2 * LANES if wide else LANES,
        tuple((each.dtype, _kind(each, nest)) for each in nest.operands),
        nest.terms,
        nest.stores,
        nest.column_combiner,
        nest.reduces_rows and length <= _LONGEST_CACHED_ROW // max(1, len(nest.terms) // 16),
    )


def tiling_of(nest: Nest, signature: Signature, threads: int) -> tuple[Tiling, int]:
    """The tiling, and the multiple in which the shared loop is divided."""
    *_, height, length = nest.extents
    staged = [
        op
        for op, (_, kind) in zip(nest.operands, signature.operands, strict=True)
        if kind is Kind.STAGED
    ]
    transposes = (
        any(abs(each.access.steps[-2]) < abs(each.access.steps[-1]) for each in staged)
        and height > 1
    )
    budget = min(_TILE * 2, _SCRATCH_BYTES // max(1, sum(each.dtype.itemsize for each in staged)))
    lanes = 1
    if nest.reduces_rows:
        columns = min(length, nest.block)
        rows = LANES if transposes and length <= BLOCK and len(staged) < 3 else _TILE // length
    elif nest.column_combiner:
        if nest.terms[nest.stores[0][0]].dtype.kind == "f":
            lanes = min(LANES, 1 << (height - 1).bit_length())
        columns = min(length, budget // LANES if transposes else min(budget, 1024))
        rows = budget // columns
    elif staged:
        columns = min(length, max(LANES, budget // MAX_ROWS) if transposes else budget)
        rows = budget // columns
    else:
        columns, rows = length, MAX_ROWS
    rows = max(1, min(rows, MAX_ROWS, height))

    rank = len(nest.extents)
    grains = [1] * (rank - 2) + [LANES if transposes else 1, 4 * LANES]
    whole = rank - 1 if nest.reduces_rows else rank - 2 if nest.column_combiner else None
    units = {i: math.ceil(nest.extents[i] / grains[i]) for i in range(rank) if i != whole}
    shared = next((i for i, n in units.items() if n >= 8 * threads or n % threads == 0), None)
    shared = max(units, key=units.__getitem__) if shared is None else shared
    grain = (
        max(grains[shared], min(columns, length // threads))
        if nest.column_combiner and shared == rank - 1
        else grains[shared]
    )
    return Tiling(shared, rows, columns, lanes), grain
