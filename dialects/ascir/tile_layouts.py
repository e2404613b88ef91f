"""How a tensor's tile lies in the on-core buffer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...numerics.dtypes import DType
from ...numerics.errors import AscendError
from ..ascend.algebra import provably_equal
from ..ascend.attributes import format_list
from ..ascend.shapes import align, dense_strides
from ..ascend.sizes import Expr, Shape, Size, product
from .axes import AxisTable
from .reduce import ReduceOp
from .schedule import Layout
from .scheduled_ops import layout_of, reduced_axes
from .types import TensorType, tensor_of

BLOCK_BYTES = 32


class VectorAxis(NamedTuple):
    """One vectorised axis of a tile, with its stride in the on-core buffer."""

    dims: tuple[int, ...]
    """The tensor's dimensions along which it runs: several for a merged axis."""
    extent: Size
    """Its extent in a full tile."""
    stride: Size


def block_elements(dtype: DType) -> int:
    """Return how many elements of `dtype` fill one block of 32 bytes."""
    return BLOCK_BYTES // dtype.itemsize


def aligned_strides(extents: Sequence[Size], dtype: DType) -> Shape:
    """Row-major strides under which every row starts on a block of 32 bytes."""
    padded = list(extents)
    if real := [i for i, extent in enumerate(extents) if extent != 1]:
        padded[real[-1]] = align(extents[real[-1]], block_elements(dtype))
    return dense_strides(padded)


def tile_bytes(extents: Sequence[Size], strides: Sequence[Size], dtype: DType) -> Size:
    """Return the bytes that a tile takes, rounded up to whole blocks."""
    rows = (n * stride for n, stride in zip(extents, strides, strict=True) if stride != 0)
    size = next(rows, 1) * dtype.itemsize
    factor = size.args[0] if isinstance(size, Expr) and size.op == "*" else None
    is_aligned = isinstance(factor, int) and factor % BLOCK_BYTES == 0
    return size if is_aligned else align(size, BLOCK_BYTES)


def ids_behind(table: AxisTable, name: str) -> set[int]:
    """Return the ids of the axis `name` and of all the axes that it derives from."""
    return {table.ids[axis.name] for axis in table.lineage([name])}


def dims_along(table: AxisTable, view: TensorType, name: str) -> tuple[int, ...]:
    """The dimensions of `view` that the axis `name` is, or derives from."""
    dims: list[int] = []
    pending = [name]
    while pending:
        current = pending.pop()
        if table.ids[current] in view.axes:
            dims.append(view.axes.index(table.ids[current]))
        else:
            pending += reversed(table[current].parents)
    return tuple(dict.fromkeys(dims))


def merged_members(table: AxisTable, name: str) -> list[str]:
    """The axes through which the vectorised axis `name` runs in one piece."""
    axis = table[name]
    while len(axis.parents) == 1:
        if axis.kind.is_outer:
            raise AscendError(f"vectorises {name}, which is or divides the outer half of a split")
        axis = table[axis.parents[0]]
    members = [ancestor for ancestor in table.lineage([axis.name]) if len(ancestor.parents) < 2]
    if any(member.parents for member in members):
        raise AscendError(f"vectorises {name}, which merges axes that have been split")
    order, pending = [], [axis.name]
    while pending:
        current = pending.pop()
        if parents := table[current].parents:
            pending += reversed(parents)
        else:
            order.append(current)
    return order


def vector_axes(table: AxisTable, view: TensorType, layout: Layout) -> list[VectorAxis]:
    """Return the vectorised axes of `layout` in terms of `view`, or raise if it does not fit."""
    found: list[tuple[tuple[int, ...], Size]] = []
    for name in layout.axes:
        if not (dims := dims_along(table, view, name)):
            raise AscendError(f"vectorises {name}, which is not among the axes of its tensor")
        real = [dim for dim in dims if view.shape[dim] != 1]
        if table.ids[name] in view.axes:
            found.append((dims, view.shape[dims[0]]))
            continue
        if len(members := merged_members(table, name)) > 1 and real:
            _check_fills(table, view, real, members, name)
        found.append((dims, table[name].size if real else 1))
    strides = layout.strides or dense_strides(extent for _, extent in found)
    return [
        VectorAxis(*dims_and_extent, stride)
        for dims_and_extent, stride in zip(found, strides, strict=True)
    ]


def _check_fills(
    table: AxisTable, view: TensorType, dims: Sequence[int], members: Sequence[str], name: str
) -> None:
    between = [dim for dim in range(min(dims), max(dims) + 1) if view.shape[dim] != 1]
    if len(dims) == 1 and table.axes[view.axes[dims[0]]].parents:
        return  # The tensor lies on the merged axis itself.
    size = product(table[member].size for member in members)
    if between != list(dims) or not provably_equal(product(view.shape[dim] for dim in dims), size):
        raise AscendError(
            f"vectorises {name}, but {view.layout_text()} does not run through all of "
            f"{format_list(members)} in that order"
        )


def strides_by_dim(axes: Sequence[VectorAxis], rank: int) -> Shape:
    """The stride in the buffer of each dimension of a tile."""
    strides = {dim: axis.stride for axis in axes for dim in axis.dims}
    return tuple(strides.get(dim, 0) for dim in range(rank))


def vectorised_sides(table: AxisTable, op: ReduceOp) -> list[list[VectorAxis]]:
    """The vectorised axes of the operand and of the result."""
    sides = []
    for role, value in (("operand", op.x), ("result", op.y)):
        if (layout := layout_of(value)) is None or not layout.axes:
            raise AscendError(
                f"has no vectorised axes on its {role}; schedule it first, as "
                "ascir-auto-schedule does"
            )
        if layout.strides is None:
            raise AscendError(f"has no vectorised strides on its {role}")
        sides.append(vector_axes(table, tensor_of(value), layout))
    return sides


def is_multi_step(table: AxisTable, op: ReduceOp, loop_axis: str) -> bool:
    """Whether the loop runs along reduced axes, so that the reduction takes several steps.

    As upstream does, it judges a merged axis by its first member.
    """
    axes, reduced = tensor_of(op.y).axes, reduced_axes(op)
    pending, seen = [loop_axis], set[str]()
    while pending:
        seen.add(name := pending.pop())
        for candidate in (name, *table[name].parents):
            if table.ids[candidate] in axes:
                if table.ids[candidate] not in reduced:
                    return False
                break
            if candidate != name:
                pending += (parent for parent in table[candidate].parents if parent not in seen)
    return True
