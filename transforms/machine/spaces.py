"""Who touches which bytes of one memory, and which of those accesses meet.

The bytes are cut into cells wherever a run of some access starts or ends, so the work depends on
the number of runs and not on their length. Each cell remembers its last write. That is enough: if
each access is ordered with the writes next to it, it is ordered with all.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from ...dialects.machine.ops import CallOp, WorkOp
from .windows import Block, Window

_NOBODY = -1
Cells = slice | np.ndarray


class Mode(Enum):
    READ = "reads"
    WRITE = "writes"
    UPDATE = "updates"


class Access(NamedTuple):
    op: WorkOp
    position: int
    """That of the op among the work of its leaf."""
    mode: Mode
    window: Window
    contents: Collection[Hashable] | None
    """What a write leaves there, or what a read may find. `None` if a read may find anything."""
    call: CallOp | None = None

    @property
    def block(self) -> Block:
        return self.window.valid if self.mode is Mode.READ else self.window.touched


class Shortfall(NamedTuple):
    """A read that does not find what it should."""

    read: Access
    cells: np.ndarray
    overwriter: Access | None = None
    is_padding: bool = False
    is_hole: bool = False
    """Whether no write is even meant for those bytes, so the graph itself leaves them undefined."""


class Space:
    """The accesses come in an order in which they could happen."""

    def __init__(self, accesses: Sequence[Access]) -> None:
        self.accesses = accesses
        blocks = {each.window.valid for each in accesses}
        blocks |= {each.window.room for each in accesses if each.mode is not Mode.READ}
        runs = {block: block.runs() for block in blocks if not block.is_empty}
        ends = [end for pair in runs.values() for end in pair]
        self._edges = np.unique(np.concatenate(ends)) if ends else np.zeros(1, int)
        self._cells: dict[Block, Cells] = dict.fromkeys(blocks, slice(0))
        self._cells |= {block: self._cells_of(*pair) for block, pair in runs.items()}
        self._numbers = np.arange(len(self._edges))

    def _cells_of(self, starts: np.ndarray, ends: np.ndarray) -> Cells:
        first, last = self._edges.searchsorted(starts), self._edges.searchsorted(ends)
        if len(first) == 1:
            return slice(int(first[0]), int(last[0]))
        counts = last - first
        return np.repeat(last - counts.cumsum(), counts) + np.arange(counts.sum())

    def _listed(self, block: Block) -> np.ndarray:
        return self._numbers[self._cells[block]]

    def shared(self, one: Access, other: Access) -> np.ndarray:
        return np.intersect1d(self._listed(one.block), self._listed(other.block))

    def extent(self, cells: np.ndarray) -> tuple[int, int, int]:
        """The first byte of the cells, the one after their last, and how many bytes they have."""
        starts, ends = self._edges[cells], self._edges[cells + 1]
        return int(starts.min()), int(ends.max()), int((ends - starts).sum())

    def meetings(self) -> Iterator[tuple[Access, Access]]:
        """Pairs, the earlier first, that must be ordered for all that share bytes to be so."""
        accesses = self.accesses
        for write, other in self._after_writes(range(len(accesses)), Mode):
            yield accesses[write], accesses[other]
        backwards = range(len(accesses) - 1, -1, -1)
        for write, other in self._after_writes(backwards, (Mode.READ, Mode.UPDATE)):
            yield accesses[other], accesses[write]
        updates = [n for n, each in enumerate(accesses) if each.mode is Mode.UPDATE]
        reads = (n for n, each in enumerate(accesses) if each.mode is Mode.READ)
        for read in reads if updates else ():
            is_read = np.zeros(len(self._edges), bool)
            is_read[self._cells[accesses[read].block]] = True
            for update in updates:
                if is_read[self._cells[accesses[update].block]].any():
                    yield accesses[min(read, update)], accesses[max(read, update)]

    def _after_writes(self, order: range, modes: Collection[Mode]) -> Iterator[tuple[int, int]]:
        writers = np.full(len(self._edges), _NOBODY)
        for number in order:
            access = self.accesses[number]
            cells = self._cells[access.block]
            if access.mode in modes:
                yield from ((each, number) for each in set(writers[cells].tolist()) - {_NOBODY})
            if access.mode is Mode.WRITE:
                writers[cells] = number

    def shortfalls(self) -> Iterator[Shortfall]:
        """The reads whose bytes are not all as the writes that they name have left them."""
        writers, is_defined = np.full(len(self._edges), _NOBODY), np.zeros(len(self._edges), bool)
        by_content: dict[Hashable, list[int]] = {}
        for number, access in enumerate(self.accesses):
            for content in access.contents or () if access.mode is not Mode.READ else ():
                by_content.setdefault(content, []).append(number)
        for number, access in enumerate(self.accesses):
            cells, wanted = self._cells[access.block], access.contents
            if access.mode is not Mode.READ:
                writers[cells], is_defined[cells] = number, False
                is_defined[self._cells[access.window.valid]] = True
            elif wanted is not None:
                strangers = [n for n in set(writers[cells].tolist()) if not self._gives(n, wanted)]
                if strangers:
                    own = [n for content in wanted for n in by_content.get(content, ())]
                    yield self._shortfall(number, writers, strangers, own)
                elif not is_defined[cells].all():
                    listed = self._listed(access.block)
                    yield Shortfall(access, listed[~is_defined[listed]], is_padding=True)

    def _gives(self, writer: int, wanted: Collection[Hashable]) -> bool:
        return writer != _NOBODY and any(x in wanted for x in self.accesses[writer].contents or ())

    def _shortfall(
        self, number: int, writers: np.ndarray, strangers: Sequence[int], own: Sequence[int]
    ) -> Shortfall:
        """`own` are the writes that the read at `number` is meant to see."""
        read = self.accesses[number]
        cells = self._listed(read.block)
        cells = cells[np.isin(writers[cells], strangers)]
        is_lost, is_late, is_padding = np.zeros((3, len(self._edges)), bool)
        for write in own:
            window = self.accesses[write].window
            (is_lost if write < number else is_late)[self._cells[window.valid]] = True
            is_padding[self._cells[window.room]] = True
        if (lost := cells[is_lost[cells]]).size:
            culprit = writers[lost].min()
            return Shortfall(read, lost[writers[lost] == culprit], self.accesses[culprit])
        if (late := cells[is_late[cells]]).size:
            return Shortfall(read, late)
        if (blank := cells[~is_padding[cells]]).size:
            return Shortfall(read, blank, is_hole=True)
        return Shortfall(read, cells, is_padding=True)
