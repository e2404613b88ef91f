"""What the passes know about scalars and constants."""

from __future__ import annotations

from xdsl.ir import SSAValue

from .graph import GraphOp
from .layout import BroadcastOp
from .memory import IndexExprOp, ScalarDataOp, ScalarOp


def is_scalar(value: SSAValue) -> bool:
    """Whether `value` comes from one of upstream's three scalar nodes."""
    return isinstance(value.owner, ScalarOp | ScalarDataOp | IndexExprOp)


def before_broadcasts(value: SSAValue) -> SSAValue:
    """Return the value that `value` is a broadcast of, through any number of broadcasts."""
    while isinstance(value.owner, BroadcastOp):
        value = value.owner.x
    return value


def broadcast_sources(graph: GraphOp) -> dict[SSAValue, SSAValue]:
    """Return `before_broadcasts` for the result of every broadcast, in one pass over the graph."""
    sources: dict[SSAValue, SSAValue] = {}
    for op in graph.body.ops:
        if isinstance(op, BroadcastOp):
            sources[op.y] = sources.get(op.x, op.x)
    return sources
