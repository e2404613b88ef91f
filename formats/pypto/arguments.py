"""Which slots are the kernel's arguments. A dump does not list them, but it numbers them in order.

With `n` tensor arguments, argument `p` has the slot `n + p`, or `2n + p` if any of them leaves a
shape open. Scratch tensors have later slots.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...dialects.ascend.sizes import Expr
from ...dialects.symbols import ARG_PREFIX
from ...numerics.errors import AscendError, unknown_name
from .records import Function, Tensor

_UNTOLD = (
    "the dump does not tell which tensors are arguments; "
    "give the kernel's tensor arguments in order, with --arguments"
)
_MOST_ARGUMENTS = 256


class Argument(NamedTuple):
    """One tensor argument of a kernel."""

    name: str
    slot: int
    spellings: frozenset[str]
    """The names by which expressions may know it."""
    same_as: int | None = None
    """The slot of an earlier argument, for which the caller passes the same tensor."""


class Boundaries:
    """The incasts and outcasts of a program's bodies, grouped by slot."""

    def __init__(self, bodies: Sequence[Function]) -> None:
        self.tensors: dict[int, list[Tensor]] = {}
        for body in bodies:
            for tensor in (*body.inputs, *body.outputs):
                for slot in body.slots.get(tensor, ()):
                    self.tensors.setdefault(slot, []).append(tensor)
        self.read = {slot for x in bodies for each in x.inputs for slot in x.slots[each][:1]}
        outcasts = [x.slots[each] for x in bodies for each in x.outputs if not each.holds_size]
        self.written = {slot for slots in outcasts for slot in slots}
        self.only_updated = self.written.difference(*map(_started_by, bodies))
        """Each body that writes one of these also reads it, so only a caller can have filled it."""
        self._unread = [slots for slots in outcasts if slots and self.read.isdisjoint(slots)]

    def spellings(self, slot: int) -> list[str]:
        """Return the names by which the dump knows the tensor in `slot`, the most likely first.

        An assignment renames a tensor, but the expression for its dynamic extent keeps the old
        name.
        """
        tensors = self.tensors.get(slot, [])
        extents: list[Any] = [
            size
            for each in tensors
            for room, size in zip(each.shape, each.valid or (), strict=False)
            if room is None and isinstance(size, Expr) and size.op == "dim"
        ]
        named = [each.args[0].name.removeprefix(ARG_PREFIX) for each in extents]
        symbols = [each.given_name for each in tensors if each.given_name]
        return list(dict.fromkeys([*(x for x in symbols if x in named), *named, *symbols]))

    def may_be_arguments(self, slots: range) -> bool:
        """Return whether the tensors in `slots` could be the arguments, and the rest scratch.

        Scratch is always written, and pypto drops any that is never read.
        """
        return (
            min(self.tensors) >= slots.start
            and all(slot in slots or slot in self.written for slot in self.read - self._sizes())
            and all(any(slot in slots for slot in each) for each in self._unread)
            and not any(slot in slots for slot in self._sizes())
        )

    def _sizes(self) -> set[int]:
        return {slot for slot, tensors in self.tensors.items() if tensors[0].holds_size}


def _started_by(body: Function) -> set[int]:
    """Return the slots that `body` writes and does not read."""
    written = {slot for each in body.outputs for slot in body.slots[each]}
    return written.difference(slot for each in body.inputs for slot in body.slots[each][:1])


def named_arguments(names: Sequence[str], boundaries: Boundaries) -> list[Argument]:
    """Return the arguments with these names, in order. `b=a`, or `a` again, passes `a` twice."""
    count = len(names)
    base = count if min(boundaries.tensors, default=count) < 2 * count else 2 * count
    slots, arguments = range(base, base + count), list[Argument]()
    for slot, text in zip(slots, names, strict=True):
        name, _, other = (part.strip() for part in text.partition("="))
        if not re.fullmatch(r"[^\s=]+", name):
            raise AscendError(f"'{text}' is not the name of an argument")
        earlier = {each.name: each.slot for each in arguments}
        own = boundaries.spellings(slot)
        if name in earlier:
            name, other = next((x for x in own if x not in earlier), f"arg{slot - base}"), name
        if other and other not in earlier:
            raise AscendError(unknown_name("earlier argument", other, earlier))
        arguments.append(Argument(name, slot, frozenset([name, *own]), earlier.get(other)))
    _check_order(arguments, boundaries, slots)
    return arguments


def _check_order(arguments: Sequence[Argument], boundaries: Boundaries, slots: range) -> None:
    names = ", ".join(each.name for each in arguments)
    if min(boundaries.tensors, default=slots.start) not in range(slots.start, slots.stop + 1):
        raise AscendError(f"the kernel does not have {len(slots)} tensor arguments ({names})")
    for each in arguments:
        places = [slot for slot in slots if each.name in boundaries.spellings(slot)]
        if places and each.slot not in places:
            raise AscendError(
                f"the kernel's tensor arguments are not ({names}): the dump has '{each.name}' in "
                "another place, or another number of them"
            )


def inferred_arguments(
    boundaries: Boundaries, looked_into: Collection[str]
) -> tuple[list[Argument], bool]:
    """Return the arguments as the dump names them, and whether it also tells their order.

    `looked_into` names the arguments that sizes refer to. One that nothing else uses has no slot in
    the dump, and takes a place that is left free.
    """
    guesses = list(_guesses(boundaries, looked_into))
    if not guesses and boundaries.tensors:
        return _declared_by_hand(boundaries, looked_into), False
    fewest = min((each.doubts for each in guesses), default=None)
    best = [each for each in guesses if each.doubts == fewest]
    if len({frozenset(x for x in boundaries.tensors if x in each.slots) for each in best}) != 1:
        raise AscendError(_UNTOLD)
    guess = best[0]
    has_one_free_place = len(best) == 1 and len(guess.unlisted) == 1 and not guess.unused
    is_ordered = not guess.unlisted or has_one_free_place
    return _with_names(guess.slots, boundaries, list(guess.unlisted)), is_ordered


class _Guess(NamedTuple):
    """A range of slots that the arguments may have."""

    slots: range
    unlisted: list[str]
    """The arguments that sizes refer to, and that no tensor in these slots is named after."""
    unused: int
    """How many arguments the kernel would never use."""
    unfilled: int
    """How many scratch tensors would be updated without ever having been filled."""

    @property
    def doubts(self) -> tuple[int, int]:
        """The key that sorts the most likely guess first."""
        return self.unused, self.unfilled


def _guesses(boundaries: Boundaries, looked_into: Collection[str]) -> Iterator[_Guess]:
    """Yield each range of slots that follows pypto's numbering and agrees with the bodies."""
    first = min(boundaries.tensors, default=0)
    is_dynamic = any(None in x.shape for each in boundaries.tensors.values() for x in each)
    for base in range(first, max(first - _MOST_ARGUMENTS, 0), -1):
        counts = [] if is_dynamic else [base]
        if base % 2 == 0:
            counts.append(base // 2)
        for count in counts:
            slots = range(base, base + count)
            listed = [slot for slot in boundaries.tensors if slot in slots]
            known = {name for slot in listed for name in boundaries.spellings(slot)}
            unlisted = [name for name in looked_into if name not in known]
            unused = count - len(listed) - len(unlisted)
            if listed and unused >= 0 and boundaries.may_be_arguments(slots):
                unfilled = sum(slot not in slots for slot in boundaries.only_updated)
                yield _Guess(slots, unlisted, unused, unfilled)


def _declared_by_hand(boundaries: Boundaries, looked_into: Collection[str]) -> list[Argument]:
    """Return the arguments of a `pypto.function`, whose slots come before those of the scratch."""
    slots = range(min(boundaries.tensors), min(boundaries.tensors) + 1)
    while not boundaries.may_be_arguments(slots) or boundaries.only_updated.difference(slots):
        if slots.stop > max(boundaries.tensors) or len(slots) > _MOST_ARGUMENTS:
            raise AscendError(_UNTOLD)
        slots = range(slots.start, slots.stop + 1)
    known = {name for slot in slots for name in boundaries.spellings(slot)}
    unlisted = [name for name in looked_into if name not in known]
    found = _with_names(slots, boundaries, [])
    return found + [Argument(x, -1 - n, frozenset([x])) for n, x in enumerate(unlisted)]


def _with_names(slots: range, boundaries: Boundaries, unlisted: list[str]) -> list[Argument]:
    arguments: dict[str, Argument] = {}
    for slot in slots:
        spellings = boundaries.spellings(slot)
        if slot not in boundaries.tensors and unlisted:
            spellings = [unlisted.pop(0)]
        name = next((x for x in spellings if x not in arguments), f"arg{slot - slots.start}")
        arguments[name] = Argument(name, slot, frozenset([name, *spellings]))
    return list(arguments.values())


def by_spelling(arguments: Sequence[Argument]) -> Mapping[str, Argument]:
    """Return the argument for each symbol `ARG_x`. Its own name beats another's spelling."""
    found = {ARG_PREFIX + name: each for each in arguments for name in each.spellings}
    return found | {ARG_PREFIX + each.name: each for each in arguments}
