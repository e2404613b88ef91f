"""The faults that the accesses to one memory can have, in a leaf and among calls alike."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterator, Sequence

import numpy as np

from ...dialects.ascend.attributes import format_list
from ...dialects.machine.hardware import Memory
from ...dialects.machine.ops import AliasOp
from ...numerics.architectures import Architecture
from .findings import Bytes, Finding, Kind, Party, Report
from .spaces import Access, Mode, Shortfall, Space
from .windows import Window

Missing = Callable[[Access, Access], str | None]
"""What lacks for the first of two accesses to finish before the second starts, if anything."""

_PADDING = "ops read padding beyond a valid block; a run tells whether it reaches an output"


def party(access: Access, finishing: bool = False) -> Party:
    return Party(access.op, access.op.pipes()[finishing], access.call)


def space_faults(
    scope: str, accesses: Sequence[Access], missing: Missing, report: Report
) -> list[Finding]:
    """A race or a blank that a wrong address brings about has the cause of that."""
    space = Space(accesses)
    found = [*_content_faults(scope, space, report), *_order_faults(scope, space, missing)]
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


def _content_faults(scope: str, space: Space, report: Report) -> Iterator[Finding]:
    for shortfall in space.shortfalls():
        if shortfall.is_padding:
            report.note(_PADDING)
        elif shortfall.overwriter or not _is_spill(shortfall):
            yield _content_fault(scope, space, shortfall)


def _is_spill(shortfall: Shortfall) -> bool:
    """A buffer may be spilled while it is only half filled."""
    return any(each.memory is Memory.STACK for each in shortfall.read.op.writes)


def _content_fault(scope: str, space: Space, shortfall: Shortfall) -> Finding:
    read, cells, overwriter, _, is_hole = shortfall
    where, reader = _bytes(space, read, cells), party(read)
    label = read.window.tensor.label
    if overwriter is None:
        state = "nothing writes" if is_hole else "nothing has written yet"
        message = f"{reader} reads {where} as {label}, which {state}"
        cause = Kind.UNWRITTEN, reader.place or _buffers(read)
        return Finding(Kind.UNWRITTEN, scope, message, [reader], cause, where, is_hole=is_hole)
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
    reserved = tensor.size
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
    scope: str,
    op: AliasOp,
    windows: Sequence[Window],
    at: Sequence[int],
    writer: Party | None = None,
    reader: Party | None = None,
) -> Finding | None:
    """Nothing moves, so the elements of both tensors must lie at the same addresses already."""
    source, target = windows
    whole, part = (target, source) if op.subject == "ASSEMBLE" else (source, target)
    inside = whole.touched.start + sum(map(operator.mul, at, whole.touched.strides))
    axes = zip(part.valid.extents, whole.touched.strides, part.touched.strides, strict=False)
    steps = [pair for extent, *pair in axes if extent > 1 and op.subject != "RESHAPE"]
    tensor = target.tensor
    memory = tensor.memory.title if tensor.address is not None else f"buffer {tensor.op.buffer}"
    if source.tensor.space != tensor.space:
        places = ["in another memory", f"in {memory}"]
    elif inside != part.touched.start:
        places = [f"at byte {each // 8} of {memory}" for each in (inside, part.touched.start)]
    elif unequal := [pair for pair in steps if pair[0] != pair[1]]:
        places = [f"in rows {each // 8} bytes apart" for each in unequal[0]]
    else:
        return None
    held, taken = places[::-1] if part is source and source.tensor.space == tensor.space else places
    parties = [each for each in (writer, reader) if each] or [Party(op)]
    verb = "reloads" if tensor.memory is Memory.STACK else "takes"
    origin = f"{writer} has put them" if writer else "they lie"
    message = f"{reader or Party(op)} {verb} elements {taken}, but {origin} {held}"
    start, end = part.touched.span
    where = Bytes(tensor.memory, start, end, end - start)
    return Finding(Kind.MISPLACED, scope, message, parties, (Kind.MISPLACED, tensor.space), where)
