"""Whether one graph can run in the loops of another, given a store of one and a load of the other.

The *guest* moves onto the axes of the *host*. Each of its axes becomes a run of the host's.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from xdsl.ir import Operation

from ...dialects.ascend.algebra import provably_equal
from ...dialects.ascend.sizes import Size, product
from ...dialects.ascir.axes import Axis
from ...dialects.ascir.memory import Access
from ...dialects.ascir.reduce import SoftmaxOp
from ...dialects.ascir.types import TensorType, tensor_of
from .layouts import JOINS, Dim, Layout, extents_of, rigid_axes, unchanged, views_of

Runs: TypeAlias = dict[int, list[Dim]]
"""For each axis of the guest, the host's dimensions that take its place."""


def matching_runs(guest: Access, host: Access) -> Runs | None:
    """Return the runs with which `guest` walks the addresses of `host` in order, or `None`."""
    if not provably_equal(guest.offset, host.offset):
        return None
    remaining, runs = unchanged(host.view), Runs()
    for own, stride in zip(unchanged(guest.view), guest.actual_strides, strict=True):
        length = _length_of_run(own.extent, remaining, is_last=len(runs) + 1 == guest.view.rank)
        if not length:
            return None
        run, remaining = remaining[:length], remaining[length:]
        runs[own.axis] = []
        for position, dim in enumerate(run):
            step = product(later.extent for later in run[position + 1 :])
            if dim.extent != 1 and not provably_equal(
                host.actual_strides[dim.sources[0]], stride * step
            ):
                return None
            runs[own.axis].append(Dim(dim.axis, dim.extent, step=step))
    return runs if all(dim.extent == 1 for dim in remaining) else None


def _length_of_run(extent: Size, dims: Sequence[Dim], is_last: bool) -> int:
    """Return how many leading `dims` multiply to `extent`, or 0. The last run takes them all."""
    for length in range(len(dims) if is_last else 1, len(dims) + 1):
        if provably_equal(product(dim.extent for dim in dims[:length]), extent):
            return length
    return 0


def can_move(
    ops: Iterable[Operation], runs: Runs, guest_axes: Sequence[Axis], host_axes: Sequence[Axis]
) -> bool:
    """Return whether the guest, which is `ops`, can be laid out on `runs`."""
    whole = {axis: product(dim.extent for dim in run) for axis, run in runs.items()}
    split = {axis for axis, run in runs.items() if len(run) > 1}
    if guest_axes and host_axes:
        for axis in runs.keys() - split:
            # The host's loop must be as long as the guest needs.
            sizes = (whole[axis], host_axes[runs[axis][0].axis].size)
            if not any(provably_equal(guest_axes[axis].size, size) for size in sizes):
                return False
    return all(
        split.isdisjoint(_indivisible_axes(op))
        and all(
            axis in runs and (axis not in split or n == 1 or provably_equal(n, whole[axis]))
            for view in views_of(op)
            for axis, n in extents_of(view).items()
        )
        for op in ops
    )


def _indivisible_axes(op: Operation) -> set[int]:
    axes = rigid_axes([op])
    if isinstance(op, (*JOINS, SoftmaxOp)):
        axes.add(tensor_of(op.operands[0]).axes[op.dim if isinstance(op, JOINS) else -1])
    return axes


def moved_onto(runs: Runs) -> Layout:
    """Return the layout that replaces each axis of the guest by its run."""

    def layout(view: TensorType) -> list[Dim]:
        return [
            dim._replace(
                extent=own.extent if len(runs[own.axis]) == 1 or own.extent == 1 else dim.extent,
                sources=own.sources,
            )
            for own in unchanged(view)
            for dim in runs[own.axis]
        ]

    return layout
