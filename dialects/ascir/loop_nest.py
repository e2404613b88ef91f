"""The loops that the schedules of a graph's ops add up to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from xdsl.ir import Operation

from ...numerics.limits import NESTING
from ..ascend.locations import OpError
from .graph import GraphOp
from .memory import LoadLike, WorkspaceOp
from .scheduled_ops import layout_of, schedule_of, tensors_among


@dataclass(eq=False)
class Loop:
    """A loop over one axis, around ops and further loops."""

    axis: str
    body: list[Item] = field(default_factory=list)


Item: TypeAlias = Loop | Operation


def loop_nest(graph: GraphOp) -> list[Item]:
    """Return the graph's ops, without its terminator, nested in the loops of their schedules.

    Consecutive ops share the leading loops that they both have. An op without a schedule runs
    before the open loops, or after them if it needs their results. A load waits for the loops that
    fill its buffer to end.
    """
    items: list[Item] = []
    open_loops: list[Loop] = []
    inside: set[object] = set()  # The ops within the open loops.
    waiting: dict[object, Operation] = {}  # The ops that must run after them.

    def close() -> None:
        items.extend((*open_loops[:1], *waiting.values()))
        open_loops.clear()
        inside.clear()
        waiting.clear()

    for op in list(graph.body.ops)[:-1]:
        owners = [operand.owner for operand in op.operands]
        if (schedule := schedule_of(op)) is None:
            if any(map(layout_of, tensors_among(op.operands))):
                raise OpError(op, "has no vectorised axes, but takes a tensor that comes in tiles")
            follows = isinstance(op, WorkspaceOp) and waiting
            if follows or any(owner in inside or owner in waiting for owner in owners):
                waiting[op] = op
            else:
                items.append(op)
            continue
        loops = schedule.loops
        NESTING.check(len(loops), "a schedule")
        shared = shared_length([open_loop.axis for open_loop in open_loops], loops)
        reloads = isinstance(op, LoadLike) and owners[0] in inside
        if not shared or reloads or any(owner in waiting for owner in owners):
            close()
        del open_loops[shared:]
        for axis in loops[len(open_loops) :]:
            open_loops.append(Loop(axis))
            if len(open_loops) > 1:
                open_loops[-2].body.append(open_loops[-1])
        if open_loops:
            inside.add(op)
        (open_loops[-1].body if open_loops else items).append(op)
    close()
    return items


def shared_length(a: Sequence[object], b: Sequence[object]) -> int:
    """Return the length of the longest prefix that `a` and `b` have in common."""
    different = (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(different, min(len(a), len(b)))


def walk(
    items: Sequence[Item], around: tuple[Loop, ...] = ()
) -> Iterator[tuple[Operation, tuple[Loop, ...]]]:
    """Each op in the order of its first run, with the loops around it."""
    for item in items:
        if isinstance(item, Loop):
            yield from walk(item.body, (*around, item))
        else:
            yield item, around
