"""The memory behind a program's slots: which slots share it, and when its content is needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from ...dialects.ascend.sizes import symbols_in
from .aliases import in_place_source, is_covered, written_form
from .arguments import Argument, Boundaries
from .control import Branch, Loop, Step
from .records import Function, Tensor


@dataclass(eq=False)
class Storage:
    """One piece of global memory. A reshape in place gives it a further slot, in another shape."""

    slot: int
    name: str
    form: Tensor | None = None
    """The shape in which it is first written, and so in which loops carry it."""
    arguments: list[Argument] = field(default_factory=list[Argument])

    def lives_within(self, loop: Loop) -> bool:
        """Return whether each step of `loop` makes it anew, as its size names the iterator."""
        assert self.form is not None
        extents = zip(self.form.shape, self.form.valid or (), strict=False)
        sizes = (size for room, size in extents if room is None)
        return not self.arguments and loop.iterator in symbols_in(sizes)


class Use(NamedTuple):
    """What some steps do to storages."""

    needs: frozenset[Storage] = frozenset()
    """Those whose earlier content may matter."""
    writes: frozenset[Storage] = frozenset()
    replaces: frozenset[Storage] = frozenset()
    """Those that are sure to be written over in full."""


class _Link(NamedTuple):
    """An outcast that is made in place from the incast in the slot `source`."""

    source: int
    outcast: Tensor
    is_reshape: bool


class Slots:
    """The storage behind each slot of a program. `use(step)` tells what a step does to them."""

    def __init__(
        self,
        bodies: Sequence[Function],
        boundaries: Boundaries,
        arguments: Sequence[Argument],
        tables: Sequence[Argument],
    ) -> None:
        """`tables` are the arguments whose elements expressions read."""
        by_slot = {each.slot: each for each in arguments}
        self._leaders = {x.slot: x.same_as for x in arguments if x.same_as is not None}
        self._renamings = self._link(bodies, by_slot)
        self._storages: dict[int, Storage] = {}
        for slot in (*by_slot, *sorted(boundaries.read)):
            name = by_slot[slot].name if slot in by_slot else boundaries.tensors[slot][0].given_name
            fresh = Storage(slot, name or f"slot{slot}")
            storage = self._storages.setdefault(self._leader(slot), fresh)
            if slot in by_slot:
                storage.arguments.append(by_slot[slot])
        self.tables = frozenset(self[each.slot] for each in tables)
        self.read = self.tables | {self[slot] for slot in boundaries.read}
        for body in bodies:
            for outcast, storages in self.stored(body).items():
                for storage in storages:
                    storage.form = storage.form or written_form(body, outcast)
        self.use = cache(self._use)

    def __getitem__(self, slot: int) -> Storage:
        return self._storages[self._leader(slot)]

    def _leader(self, slot: int) -> int:
        """Return the slot that stands for all those which share memory with `slot`."""
        while slot in self._leaders:
            slot = self._leaders[slot]
        return slot

    def _link(self, bodies: Sequence[Function], arguments: Mapping[int, Argument]) -> set[Tensor]:
        """Join the slots that an op in place ties together, and return the outcasts of reshapes."""
        links: dict[int, list[_Link]] = {}
        for body in bodies:
            for outcast in body.outputs:
                incast, is_reshape = in_place_source(body, outcast) or (None, False)
                if incast and body.slots[incast]:
                    link = _Link(body.slots[incast][0], outcast, is_reshape)
                    for slot in body.slots[outcast]:
                        links.setdefault(slot, []).append(link)
        copied = set[Tensor]()
        for slot, found in links.items():
            source, _, is_reshape = found[0]
            is_copy = is_reshape and slot in arguments and source in arguments
            if is_copy or len({link.source for link in found}) > 1:
                copied.update(link.outcast for link in found)
            elif (first := self._leader(source)) != (second := self._leader(slot)):
                self._leaders[max(first, second)] = min(first, second)
        reshapes = (link.outcast for found in links.values() for link in found if link.is_reshape)
        return set(reshapes) - copied

    def stored(self, body: Function) -> dict[Tensor, list[Storage]]:
        """Return the storages that receive each outcast and are read, with an argument's first."""
        found: dict[Tensor, list[Storage]] = {}
        for outcast in (each for each in body.outputs if each not in self._renamings):
            leaders = sorted({self._leader(slot) for slot in body.slots[outcast]})
            found[outcast] = [self._storages[x] for x in leaders if x in self._storages]
        return found

    def loaded(self, body: Function) -> dict[Tensor, Storage]:
        """Return the storage that each incast of `body` is read from."""
        return {x: self[body.slots[x][0]] for x in body.inputs if body.slots[x]}

    def use_of(self, steps: Sequence[Step]) -> Use:
        """Return what `steps` do to storages when they run one after another."""
        needs, writes, replaces = set[Storage](), set[Storage](), set[Storage]()
        for each in map(self.use, steps):
            needs |= each.needs - replaces
            writes |= each.writes
            replaces |= each.replaces
        return Use(frozenset(needs), frozenset(writes), frozenset(replaces))

    def _use(self, step: Step) -> Use:
        if isinstance(step, Loop):  # It may take no step at all.
            inner = self.use_of(step.body)
            return Use(inner.needs | self.tables, inner.writes)
        if isinstance(step, Branch):
            one, other = map(self.use_of, step.sides)
            needs = one.needs | other.needs | self.tables
            return Use(needs, one.writes | other.writes, one.replaces & other.replaces)
        stored = self.stored(step)
        writes = frozenset(x for each in stored.values() for x in each)
        kept = {x[0] for outcast, x in stored.items() if x and not is_covered(step, outcast)}
        needs = frozenset(self.loaded(step).values()) | kept | self.tables
        return Use(needs, writes, writes - kept)
