"""Numbers the buffers of a plan. Temporaries that are never alive together share memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from .effects import Branch, HostStep, Load, Loop, Put, Step, Swap
from .nests import Nest
from .nodes import Buffer


def assign_slots(
    steps: Sequence[Step], given: Sequence[Buffer]
) -> tuple[list[np.ndarray], list[int]]:
    """Set each buffer's slot, and return the constants and the size of each temporary.

    The buffers `given` come first, then the temporaries, and then the constants.
    """
    for slot, buffer in enumerate(given):
        buffer.slot = slot
    uses = list(_uses(steps))
    last_use = {buffer: time for time, buffers in enumerate(uses) for buffer in buffers}
    # A swap moves memory between slots, so those slots serve nothing else.
    swapped = {buffer for step in walk(steps) if isinstance(step, Swap) for buffer in step}
    sizes: list[int] = []
    free: dict[int, list[int]] = {}
    for time, buffers in enumerate(uses):
        temporaries = [x for x in buffers if x.constant is None and not 0 <= x.slot < len(given)]
        for buffer in (x for x in temporaries if x.slot < 0):
            if buffer not in swapped and (alike := free.get(buffer.size.bit_length())):
                buffer.slot = alike.pop()
                sizes[buffer.slot - len(given)] = max(sizes[buffer.slot - len(given)], buffer.size)
            else:
                buffer.slot = len(given) + len(sizes)
                sizes.append(buffer.size)
        for buffer in temporaries:
            if last_use[buffer] == time and buffer not in swapped:
                free.setdefault(buffer.size.bit_length(), []).append(buffer.slot)
    constants: list[np.ndarray] = []
    for buffer in last_use:
        if buffer.constant is not None:
            buffer.slot = len(given) + len(sizes) + len(constants)
            constants.append(buffer.constant)
    return constants, sizes


def walk(steps: Sequence[Step]) -> Iterator[Step]:
    """Yield every step, including those within loops and branches."""
    for step in steps:
        yield step
        if isinstance(step, Loop):
            yield from walk(step.body.steps)
        elif isinstance(step, Branch):
            for side in step.sides:
                yield from walk(side.steps)


def _uses(steps: Sequence[Step], seen: set[Buffer] | None = None) -> Iterator[list[Buffer]]:
    """Yield the buffers of each step. One that is filled before a loop lasts to the loop's end."""
    seen = set() if seen is None else seen
    for step in steps:
        if isinstance(step, Loop):
            carried = [x.argument.memory.buffer for x in step.tensors if x.argument.memory]
            inner = dict.fromkeys(
                buffer for nested in walk(step.body.steps) for buffer in buffers_of(nested)
            )
            lasting = list(dict.fromkeys([*carried, *(x for x in inner if x in seen)]))
            yield lasting
            seen.update(lasting)
            yield from _uses(step.body.steps, seen)
            yield lasting
        elif isinstance(step, Branch):
            for side in step.sides:
                yield from _uses(side.steps, seen)
        else:
            buffers = list(dict.fromkeys(buffers_of(step)))
            seen.update(buffers)
            yield buffers


def buffers_of(step: Step) -> list[Buffer]:
    """Return the buffers that `step` itself reads or writes, without those of its regions."""
    match step:
        case Nest():
            return [operand.buffer for operand in step.operands if operand.buffer]
        case HostStep():
            return [*(memory.buffer for memory, _ in step.inputs), step.output.buffer]
        case Load(source=node) | Put(target=node) if node.memory:
            return [node.memory.buffer]
        case Swap():
            return list(step)
    return []
