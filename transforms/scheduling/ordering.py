"""Which ops run tile by tile, and in what order around the loop of a reduction."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from collections.abc import Set as AbstractSet
from enum import IntEnum

from xdsl.ir import Operation

from ...dialects.ascir.base import AscirOp
from ...dialects.ascir.graph import CallOp, GraphOp
from ...dialects.ascir.memory import LoadLike, WorkspaceOp
from ...dialects.ascir.reduce import ReduceOp
from ...dialects.ascir.scheduled_ops import (
    reads_global_memory,
    tensors_among,
    tiled_views,
    varying_extents,
)


class Phase(IntEnum):
    BEFORE = 0
    DURING = 1
    AFTER = 2


def tiled_ops(ops: Iterable[Operation]) -> list[AscirOp]:
    """All but the ops on scalars or on buffers, and the loads that only name a whole operand."""
    tiled: dict[object, AscirOp] = {}
    for op in ops:
        takes_tile = any(each.owner in tiled for each in tensors_among(op.operands))
        has_tile = takes_tile or any(view.rank for view in tiled_views(op))
        if isinstance(op, AscirOp) and has_tile and not _stays_in_global_memory(op):
            tiled[op] = op
    return list(tiled.values())


def _stays_in_global_memory(op: Operation) -> bool:
    if not isinstance(op, LoadLike) or op.y.first_use is None:
        return False
    return all(reads_global_memory(use.operation) for use in op.y.uses)


def predecessors(ops: Iterable[Operation]) -> dict[Operation, list[Operation]]:
    """What each op must follow among `ops`. Workspaces are shared by label, so they keep order."""
    found: dict[Operation, list[Operation]] = {}
    last: dict[str | None, Operation] = {}
    for op in ops:
        owners = (operand.owner for operand in op.operands)
        found[op] = [each for each in owners if isinstance(each, Operation) and each in found]
        if isinstance(op, CallOp):
            found[op] += last.values()
            last = {None: op}
        elif isinstance(op, WorkspaceOp):
            found[op] += (last[key] for key in (None, op.label) if key in last)
            last[op.label] = op
    return found


def varies_along(op: Operation, axes: AbstractSet[int]) -> bool:
    return any(not axes.isdisjoint(varying_extents(view)) for view in tiled_views(op))


def phases(ops: Sequence[Operation], axes: AbstractSet[int]) -> dict[Operation, Phase]:
    """When each op can run, if the reductions over `axes` take one loop of several steps."""
    phase: dict[Operation, Phase] = {}
    for op, earlier in predecessors(ops).items():
        varies = bool(axes) and varies_along(op, axes)
        phase[op] = Phase.DURING if varies else Phase.BEFORE
        for each in earlier:
            needs_all_steps = not varies or isinstance(each, ReduceOp)
            if phase[each] is Phase.AFTER or (phase[each] is Phase.DURING and needs_all_steps):
                phase[op] = Phase.AFTER
    return phase


def reorder_body(graph: GraphOp, ops: Iterable[Operation]) -> None:
    block = graph.body.block
    output = block.last_op
    assert output is not None
    for op in ops:
        if op is not output:
            block.insert_op_before(block.detach_op(op), output)
