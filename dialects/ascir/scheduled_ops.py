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
"""Ops that take no tensor, so that their value can be computed again in any loop."""


def schedule_of(op: Operation) -> Schedule | None:
    """Return the schedule of an op that runs tile by tile, or `None` if it runs whole."""
    schedule = op.schedule if isinstance(op, AscirOp) else None
    return schedule if schedule and schedule.layouts else None


def layout_of(value: SSAValue) -> Layout | None:
    """Return how `value` lies in the on-core buffer, or `None` if it does not come in tiles."""
    if isinstance(value, OpResult) and (schedule := schedule_of(value.op)):
        return schedule.layouts[value.index]
    return None


def tensors_among(values: Iterable[SSAValue]) -> list[SSAValue]:
    """Return those of `values` that are tensors, and not buffers."""
    return [value for value in values if isinstance(value.type, TensorType)]


def written_views(op: Operation) -> list[TensorType]:
    """Return the type of each tensor that `op` produces or stores, in the order of its layouts."""
    if isinstance(op, memory.StoreOp):
        return [op.view]
    return [tensor_of(result) for result in tensors_among(op.results)]


def axes_in(ops: Iterable[Operation]) -> set[int]:
    """Return the ids of the axes of all the tensors that `ops` produce or store."""
    return {axis for op in ops for view in written_views(op) for axis in view.axes}


def tiled_views(op: Operation) -> list[TensorType]:
    """All the tensors of which `op` handles a tile at a time."""
    operands = () if reads_global_memory(op) else tensors_among(op.operands)
    return [*written_views(op), *map(tensor_of, operands)]


def reads_global_memory(op: object) -> bool:
    """Whether `op` gives its result in tiles, from whole operands that stay in global memory."""
    return isinstance(op, indexing.IndexingOp | cube.CubeOp)


def is_elementwise(op: Operation) -> bool:
    """Whether `op` may stand in a vector function that runs in tiles."""
    if isinstance(op, memory.Access):
        return op.offset == 0 and op.strides is None and len(op.operands) == 1
    return isinstance(op, _POSITIONWISE) and not isinstance(op, reduce.ReduceOp)


def varying_extents(view: TensorType) -> dict[int, Size]:
    """Return the extents other than 1, by axis id, in the order of the dimensions."""
    return {axis: n for axis, n in zip(view.axes, view.shape, strict=True) if n != 1}


def reduced_axes(op: reduce.ReduceOp) -> set[int]:
    """Return the ids of the axes that `op` reduces, without those of extent 1."""
    x = tensor_of(op.x)
    return {x.axes[dim] for dim in op.dims if x.shape[dim] != 1}


def whole_axes(op: Operation) -> set[int]:
    """Return the axes along which `op` cannot be tiled. A reduction can be, since it merges."""
    if reads_global_memory(op) or isinstance(op, _POSITIONWISE):
        return set()
    views = tiled_views(op)
    if isinstance(op, layout.ConcatOp | layout.SplitOp):
        by_dim = [set(axes) for axes in zip(*(view.axes for view in views), strict=True)]
        whole = (axes for dim, axes in enumerate(by_dim) if dim == op.dim or len(axes) > 1)
        return set().union(*whole)
    if isinstance(op, reduce.ArgReduceOp):
        return {views[0].axes[dim] for dim in op.dims}
    if isinstance(op, reduce.SoftmaxOp):
        return {tensor_of(op.x).axes[-1]}
    if isinstance(op, opaque.VectorFuncOp) and _has_elementwise_body(op):
        return set()
    return {axis for view in views for axis in view.axes}


def _has_elementwise_body(op: opaque.VectorFuncOp) -> bool:
    """Whether the callee is elementwise, and loads and stores exactly the types of `op`."""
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
