"""The faults that the accesses to one memory can have, in a leaf and among calls alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence

import numpy as np

from ...dialects.ascend.attributes import format_list
from ...dialects.machine.hardware import Memory
from ...dialects.machine.ops import AliasOp
from ...numerics.architectures import Architecture
from .findings import Bytes, Finding, Kind, Party
from .spaces import Access, Mode, Shortfall, Space
from .windows import Window

Missing = Callable[[Access, Access], str | None]
"""What lacks for the first of two accesses to finish before the second starts, if anything."""

_PADDING = "ops read padding beyond a valid block; a run tells whether it reaches an output"


def party(access: Access, finishing: bool = False) -> Party:
    return Party(access.op, access.op.pipes()[finishing], access.call)


def space_faults(
    scope: str, accesses: Sequence[Access], missing: Missing, notes: Counter[str]
) -> list[Finding]:
    """A race or a blank that a wrong address brings about has the cause of that."""
    space = Space(accesses)
    found = [*_content_faults(scope, space, notes), *_order_faults(scope, space, missing)]
    clashes = {each.cause for each in found if each.kind in (Kind.OVERWRITTEN, Kind.OVERLAP)}
    races = [each for each in found if each.kind is Kind.RACE]
    for each in races:
        if each.cause not in clashes:
            each.cause = each.missing
    for each in found:
        each.accesses = space.accesses
        if each.kind is Kind.UNWRITTEN and races:
            each.cause = races[0].cause
    return found


def _bytes(space: Space, access: Access, cells: np.ndarray) -> Bytes:
    tensor = access.window.tensor
    label = tensor.label if tensor.address is None else ""
    return Bytes(tensor.memory, *space.extent(cells), label)


def _buffers(*accesses: Access) -> Hashable:
    return frozenset(each.window.tensor.buffer for each in accesses)


def _content_faults(scope: str, space: Space, notes: Counter[str]) -> Iterator[Finding]:
    for shortfall in space.shortfalls():
        if shortfall.is_padding:
            notes[_PADDING] = 1
        elif shortfall.overwriter or not _is_spill(shortfall):
            yield _content_fault(scope, space, shortfall)


def _is_spill(shortfall: Shortfall) -> bool:
    """A buffer may be spilled while it is only half filled."""
    return any(each.memory is Memory.STACK for each in shortfall.read.op.writes)


def _content_fault(scope: str, space: Space, shortfall: Shortfall) -> Finding:
    read, cells, overwriter, _ = shortfall
    where, reader = _bytes(space, read, cells), party(read)
    label = read.window.tensor.label
    if overwriter is None:
        message = f"{reader} reads {where} as {label}, which nothing has written there"
        return Finding(Kind.UNWRITTEN, scope, message, [reader], _buffers(read), where)
    culprit = party(overwriter, True)
    message = f"{culprit} writes {where}, which hold {label} until {reader} reads it"
    cause = _buffers(read, overwriter)
    return Finding(Kind.OVERWRITTEN, scope, message, [culprit, reader], cause, where)


def _order_faults(scope: str, space: Space, missing: Missing) -> Iterator[Finding]:
    for earlier, later in space.meetings():
        is_one_op = earlier.op is later.op and earlier.call is later.call
        lack = None if is_one_op else missing(earlier, later)
        if not lack and (not is_one_op or _is_in_place(earlier.window, later.window)):
            continue
        where = _bytes(space, earlier, space.shared(earlier, later))
        cause, first, second = _buffers(earlier, later), party(earlier, True), party(later)
        if is_one_op:
            tensors = f"{earlier.window.tensor.label} and {later.window.tensor.label}"
            message = f"{second} has the operands {tensors}, which share {where}"
            yield Finding(Kind.OVERLAP, scope, message, [second], cause, where)
            continue
        is_again = earlier.mode is later.mode is Mode.WRITE
        message = f"{first} {earlier.mode.value} {where}, and {second} {later.mode.value} them"
        yield Finding(
            Kind.RACE, scope, message + " too" * is_again, [first, second], cause, where, lack
        )


def _is_in_place(one: Window, other: Window) -> bool:
    if isinstance(one.tensor.buffer, int) and isinstance(other.tensor.buffer, int):
        return one.tensor.buffer == other.tensor.buffer
    return one.touched == other.touched


def bounds_fault(scope: str, access: Access, chip: Architecture) -> Finding | None:
    """A block outside its raw tensor, or a raw tensor outside its slot or its memory."""
    window, tensor = access.window, access.window.tensor
    start, size, capacity = tensor.address or 0, window.raw_bytes, tensor.memory.capacity(chip)
    reserved = tensor.op.size
    if not window.fits:
        block = f"{format_list(window.valid.extents)} at {format_list(window.offsets)}"
        problem = f"a block {block}, outside {tensor.label} {format_list(window.raw)}"
        start, end = window.valid.span
    elif reserved is not None and size > reserved and None not in window.raw:
        problem, end = (
            f"{tensor.label} of {size} bytes, for which {reserved} are reserved",
            start + size,
        )
    elif start < 0 or (capacity is not None and start + size > capacity):
        room = f", which has {capacity} on architecture {chip.name}" if capacity else ""
        end = start + size
        problem = f"{tensor.label} in bytes {start} to {end - 1} of {tensor.memory.title}{room}"
    else:
        return None
    who, where = party(access), Bytes(tensor.memory, start, end, end - start)
    message = f"{who} {access.mode.value} {problem}"
    return Finding(Kind.OUTSIDE, scope, message, [who], frozenset([tensor.buffer]), where)


def alias_fault(
    scope: str, op: AliasOp, source: Window, target: Window, at: Sequence[int]
) -> Finding | None:
    """Nothing moves, so the elements of both tensors must lie at the same addresses already."""
    whole, part = (target, source) if op.subject == "ASSEMBLE" else (source, target)
    meant = whole.touched.start + sum(map(int.__mul__, at, whole.touched.strides))
    found, tensor = part.touched, part.tensor
    steps = [
        (own // 8, other // 8)
        for extent, own, other in zip(
            part.valid.extents, found.strides, whole.touched.strides, strict=False
        )
        if op.subject != "RESHAPE" and extent > 1 and own != other
    ]
    if whole.tensor.space == tensor.space and (found.start, steps) == (meant, []):
        return None
    memory = tensor.memory.title if tensor.address is not None else f"buffer {tensor.op.buffer}"
    if whole.tensor.space != tensor.space:
        problem = f"in {memory}, but they lie in another memory"
    elif found.start != meant:
        problem = f"at byte {found.start // 8} of {memory}, but they lie at byte {meant // 8}"
    else:
        problem = f"in rows {steps[0][0]} bytes apart, but they lie {steps[0][1]} apart"
    subject = "the reload" if tensor.memory is Memory.STACK else "the"
    who = Party(op)
    named = str(who).removeprefix("VIEW ") if tensor.memory is Memory.STACK else who
    message = f"{subject} {named} takes its elements to be {problem}"
    start, end = found.span
    where = Bytes(tensor.memory, start, end, end - start)
    return Finding(Kind.MISPLACED, scope, message, [who], (Kind.MISPLACED, tensor.space), where)
