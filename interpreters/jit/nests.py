"""A loop nest and what it computes: the unit that fusion hands to code generation."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from xdsl.dialects.func import FuncOp

from ...numerics.dtypes import DType
from ...numerics.reductions import BLOCK, LANES
from .access import Access, Bounded, Ints, times
from .nodes import Buffer, NumpyType


class Role(Enum):
    """What an operand's further axis, along which no loop runs, is for."""

    LEFT_FACTOR = auto()
    """It is the shared axis of a matrix product, whose right factor is the next operand."""
    RIGHT_FACTOR = auto()
    INDEXED = auto()
    """A value gives the position on the axis."""
    SORTED = auto()
    """It gets the least keys of each row, as many as the axis is long."""
    SCANNED = auto()
    """The operand is a mark with no memory.

    It moves only along a scan's loop, to keep that apart.
    """


class Axis(NamedTuple):
    """An axis of an operand along which no loop runs."""

    role: Role
    extent: int = 0
    step: int = 0
    encoding: DType | None = None
    """The dtype of the elements, if the operand is a factor."""


class Operand(NamedTuple):
    """Where a nest reads or writes. With no buffer, the value is the position itself."""

    buffer: Buffer | None
    dtype: NumpyType
    access: Access
    axis: Axis | None = None

    @property
    def role(self) -> Role | None:
        return self.axis.role if self.axis else None


class Term(NamedTuple):
    """One value of the loop body. `arguments` are earlier terms."""

    dtype: NumpyType
    arguments: Ints = ()
    operand: int | None = None
    """What is loaded, at the index that an argument gives. A left factor stands for the product."""
    function: FuncOp | None = None
    combiner: str | None = None
    """Set if the term is the reduction of its argument over the innermost loop."""
    running: str | None = None
    """The combiner, if the term is a scan of its argument."""


@dataclass(frozen=True)
class Nest:
    """Loops of `extents`, outermost first, around a body that computes `terms` and stores some."""

    extents: Ints
    operands: tuple[Operand, ...]
    terms: tuple[Term, ...]
    stores: tuple[tuple[int, int], ...]
    """Pairs of a term and the operand that it is written to."""
    column_combiner: str | None = None
    """Set if the one store is of the reduction over the last loop but one."""
    scatter_combiner: str | None = None
    """For an indexed target, whose two stores are of the index and of the value."""
    lanes: int = LANES
    """The number of accumulators among which a reduction down columns deals its rows."""
    block: int = BLOCK
    """How many elements of a row are reduced by lanes before the result joins the row's total."""

    @property
    def reduces_rows(self) -> bool:
        return any(term.combiner for term in self.terms)

    @property
    def products(self) -> list[tuple[Operand, Operand]]:
        """The left and the right factor of each matrix product."""
        pairs = pairwise(self.operands)
        return [(x, y) for x, y in pairs if x.role is Role.LEFT_FACTOR]

    @property
    def ordered_loops(self) -> list[int]:
        """The loops that must run in order, since they scan or may write to one place twice."""
        loops, last = range(len(self.extents)), self.operands[-1]
        if last.role is Role.INDEXED or last.role is Role.SORTED:
            return [i for i in loops if not last.access.steps[i] and self.extents[i] != 1]
        marks = (operand.access.steps for operand in self.operands if operand.role is Role.SCANNED)
        return [steps.index(1) for steps in marks]

    def remapped(self, extents: Sequence[int], change: Callable[[Access], Access]) -> Nest:
        """Return the nest with new `extents`, and `change` applied to each operand's access."""
        operands = tuple(
            operand._replace(access=change(operand.access)) for operand in self.operands
        )
        return replace(self, extents=tuple(extents), operands=operands)

    def reordered(self, loops: Sequence[int | None]) -> Nest:
        """Return the nest with just these `loops`, in this order.

        `None` is a new one of extent 1.
        """
        extents = [1 if loop is None else self.extents[loop] for loop in loops]
        return self.remapped(extents, lambda access: access.picked(loops))

    def merged(self, groups: Sequence[Sequence[int]]) -> tuple[Nest, list[int]]:
        """Merge the neighbouring loops of each group wherever every operand allows it.

        Return the new nest, and the number of loops that is left of each group.
        """
        loops: list[int] = []
        extents: list[int] = []
        counts: list[int] = []
        for group in groups:
            start = len(loops)
            for loop in (i for i in group if self.extents[i] != 1):
                extent = self.extents[loop]
                if len(loops) > start and self._can_merge(loops[-1], loop):
                    loops[-1], extents[-1] = loop, times(extents[-1], extent)
                else:
                    loops.append(loop)
                    extents.append(extent)
            counts.append(len(loops) - start)
        return self.remapped(extents, lambda access: access.picked(loops)), counts

    def _can_merge(self, outer: int, inner: int) -> bool:
        if isinstance(extent := self.extents[inner], Bounded):
            return False
        all_steps = (operand.access.steps for operand in self.operands)
        return all(steps[outer] == steps[inner] * extent for steps in all_steps)

    @property
    def volume(self) -> int:
        return math.prod(self.extents)

    @property
    def footprint(self) -> int:
        """The bytes that it reads and writes."""
        return sum(map(self._bytes_of, self.operands))

    def _bytes_of(self, operand: Operand) -> int:
        moves = zip(self.extents, operand.access.steps, strict=True)
        count = math.prod(extent for extent, step in moves if step)
        if operand.axis and operand.role in (Role.LEFT_FACTOR, Role.RIGHT_FACTOR):
            count *= operand.axis.extent
        return count * operand.dtype.itemsize
