"""Converts the views of upstream's scheduled graphs to ours, which stay on unsplit axes.

Upstream rewrites a view at each split: `(n, stride)` becomes `(n / t, stride * t), (t, stride)`,
where `n / t` is an exact fraction. `fold_views` undoes that.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from ...numerics.errors import AscendError
from ..ascend.algebra import provably_equal, simplify
from ..ascend.sizes import Expr, Size, apply
from .axes import Axis, AxisTable


class Dim(NamedTuple):
    """One dimension of upstream's view of a tensor."""

    axis: str
    repeat: Size
    stride: Size


def fold_views(table: AxisTable, views: Sequence[Sequence[Dim]]) -> list[list[Dim]]:
    """Return all the views of one graph with whole extents, and on unsplit axes.

    A merged axis stays only if no view needs the axes that it was made from.
    """
    used = {dim.axis for view in views for dim in view}
    dissolved: set[str] = set()
    for axis in table.axes:
        if table.halves(axis.name) or any(p in used or p in dissolved for p in axis.parents):
            dissolved.add(axis.name)
    # Parents that one view is dissolved into are in use too, for any other merge of them.
    for axis in reversed(table.lineage(used)):
        if axis.name in dissolved:
            used.update(axis.parents)
    dissolved.update(axis.name for axis in table.axes if not used.isdisjoint(axis.parents))
    return [_fold(table, list(view), dissolved) for view in views]


def _fold(table: AxisTable, dims: list[Dim], dissolved: set[str]) -> list[Dim]:
    while derived := [dim for dim in dims if dim.axis in dissolved]:
        dim = max(derived, key=lambda derived_dim: table.ids[derived_dim.axis])
        axis = table[dim.axis]
        if halves := table.halves(axis.name):
            present = {dim.axis: dim for dim in dims}
            outer, inner = (present.get(half.name, Dim(half.name, 1, 0)) for half in halves)
            dims[dims.index(inner if inner in dims else outer)] = _join(table, outer, inner)
            dims = [dim for dim in dims if dim != outer]
        else:
            position = dims.index(dim)
            dims[position : position + 1] = _separate(table, axis, dim)
    return dims


def _join(table: AxisTable, outer: Dim, inner: Dim) -> Dim:
    """Return the dimension that was split into `outer` and `inner`."""
    parent, tile = table[table[inner.axis].parents[0]], table[inner.axis].size
    if outer.repeat == 1:
        return inner._replace(axis=parent.name)
    stride = inner.stride if inner.stride != 0 else _over(outer.stride, tile)
    if not provably_equal(inner.repeat, tile) or not provably_equal(outer.stride, stride * tile):
        raise AscendError(
            f"has the repeats {outer.repeat}, {inner.repeat} and the strides {outer.stride}, "
            f"{inner.stride} on {outer.axis}, {inner.axis}, which no split of {parent.name} gives"
        )
    rounded_up = provably_equal(outer.repeat, table[outer.axis].size)
    extent = _exact_size(table, parent) if rounded_up else _times([outer.repeat, tile])
    return Dim(parent.name, extent, stride)


def _separate(table: AxisTable, axis: Axis, dim: Dim) -> list[Dim]:
    """Return one dimension for each of the parents of the merged `axis`."""
    if len(axis.parents) == 1 or dim.repeat == 1:
        return [dim._replace(axis=name) for name in axis.parents]
    if not any(provably_equal(dim.repeat, n) for n in (axis.size, _exact_size(table, axis))):
        raise AscendError(
            f"has the repeat {dim.repeat} on {axis.name}, of size {axis.size}, "
            f"which cannot be shared out among {', '.join(axis.parents)}"
        )
    dims: list[Dim] = []
    stride = dim.stride
    for name in reversed(axis.parents):
        repeat = _exact_size(table, table[name])
        dims.append(Dim(name, repeat, 0 if repeat == 1 else stride))
        stride = _times([stride, repeat])
    return dims[::-1]


def _exact_size(table: AxisTable, axis: Axis) -> Size:
    """The repeat of a tensor that fills `axis`: as its size, but never rounded up."""
    sizes: dict[str, Size] = {}
    for ancestor in table.lineage([axis.name]):
        if (halves := table.halves(ancestor.name)) and ancestor.kind.is_outer:
            sizes[ancestor.name] = _over(sizes[ancestor.parents[0]], halves[1].size)
        elif len(ancestor.parents) > 1:
            sizes[ancestor.name] = _times([sizes[name] for name in ancestor.parents])
        else:
            sizes[ancestor.name] = ancestor.size
    return sizes[axis.name]


def _times(factors: Sequence[Size]) -> Size:
    size = apply("*", *factors)
    return simplify(size) if isinstance(size, Expr) and size.symbols and "/" in str(size) else size


def _over(size: Size, divisor: Size) -> Size:
    return 0 if size == 0 else _times([apply("/", size, divisor)])


def is_contiguous(dims: Iterable[Dim]) -> bool:
    """Whether one stride steps through all of `dims` in row-major order."""
    real = [dim for dim in dims if dim.repeat != 1]
    return all(
        provably_equal(outer.stride, inner.stride * inner.repeat) for outer, inner in pairwise(real)
    )
