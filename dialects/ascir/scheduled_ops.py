"""What a schedule has to know about each kind of op."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation, OpResult, SSAValue

from ..ascend.sizes import Size
from . import cube, elementwise, indexing, layout, memory, opaque, reduce
from .base import AscirOp
from .graph import graph_named
from .pointwise import Pointwise
from .schedule import Layout, Schedule
from .types import TensorType, tensor_of

SOURCES = (memory.LoadLike, memory.ScalarOp, memory.IndexExprOp)
"""Ops that can give their value again anywhere, as they take no tensor."""


def schedule_of(op: Operation) -> Schedule | None:
    """The schedule of an op that runs tile by tile. Any other op runs once, on whole tensors."""
    schedule = op.schedule if isinstance(op, AscirOp) else None
    return schedule if schedule and schedule.layouts else None


def layout_of(value: SSAValue) -> Layout | None:
    if isinstance(value, OpResult) and (schedule := schedule_of(value.op)):
        return schedule.layouts[value.index]
    return None


def tensors_among(values: Iterable[SSAValue]) -> list[SSAValue]:
    return [each for each in values if isinstance(each.type, TensorType)]


def written_views(op: Operation) -> list[TensorType]:
    """One view for each of `op`'s layouts."""
    if isinstance(op, memory.StoreOp):
        return [op.view]
    return [tensor_of(each) for each in tensors_among(op.results)]


def axes_in(ops: Iterable[Operation]) -> set[int]:
    return {axis for op in ops for view in written_views(op) for axis in view.axes}


def tiled_views(op: Operation) -> list[TensorType]:
    """All the tensors of which `op` handles a tile at a time."""
    operands = () if reads_global_memory(op) else tensors_among(op.operands)
    return [*written_views(op), *map(tensor_of, operands)]


def reads_global_memory(op: object) -> bool:
    """Such an op gives its result in tiles, from whole operands that are never in the buffer."""
    return isinstance(op, indexing.IndexingOp | cube.CubeOp)


def is_elementwise(op: Operation) -> bool:
    """Whether `op` may stand in a vector function that runs in tiles."""
    if isinstance(op, memory.Access):
        return op.offset == 0 and op.strides is None and len(op.operands) == 1
    return isinstance(op, _POSITIONWISE) and not isinstance(op, reduce.ReduceOp)


def varying_extents(view: TensorType) -> dict[int, Size]:
    """By axis, in the order of the dimensions, but for those of extent 1."""
    return {axis: n for axis, n in zip(view.axes, view.shape, strict=True) if n != 1}


def reduced_axes(op: reduce.ReduceOp) -> set[int]:
    x = tensor_of(op.x)
    return {x.axes[dim] for dim in op.dims if x.shape[dim] != 1}


def whole_axes(op: Operation) -> set[int]:
    """The axes that one call of `op` must have in full. A reduce can merge partial results."""
    if reads_global_memory(op) or isinstance(op, _POSITIONWISE):
        return set()
    views = tiled_views(op)
    if isinstance(op, layout.ConcatOp | layout.SplitOp):
        labels = [set(each) for each in zip(*(view.axes for view in views), strict=True)]
        return set().union(*(s for dim, s in enumerate(labels) if dim == op.dim or len(s) > 1))
    if isinstance(op, reduce.ArgReduceOp):
        return {views[0].axes[dim] for dim in op.dims}
    if isinstance(op, reduce.SoftmaxOp):
        return {tensor_of(op.x).axes[-1]}
    if isinstance(op, opaque.VectorFuncOp) and _has_elementwise_body(op):
        return set()
    return {axis for view in views for axis in view.axes}


def _has_elementwise_body(op: opaque.VectorFuncOp) -> bool:
    """Its loads and stores must also have the very types of the operands and results."""
    body = graph_named(op, SymbolRefAttr(op.callee)).body.block
    *inner, output = body.ops
    loads = (
        (use.operation, x)
        for arg, x in zip(body.args, op.operands, strict=True)
        for use in arg.uses
    )
    stores = ((buffer.owner, y) for buffer, y in zip(output.operands, op.results, strict=True))
    return all(map(is_elementwise, inner)) and all(
        isinstance(access, memory.Access) and access.view == value.type
        for access, value in (*loads, *stores)
    )


_POSITIONWISE = (
    *SOURCES,
    Pointwise,
    elementwise.FrexpOp,
    layout.BroadcastOp,
    layout.TransposeOp,
    memory.StoreOp,
    reduce.ReduceOp,
)
