"""The parameters of each scheduled reduce, derived without changing the graph."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from itertools import dropwhile, takewhile
from typing import NamedTuple

from xdsl.ir import Operation

from ...dialects.ascend.algebra import provably_differ
from ...dialects.ascend.locations import errors_at
from ...dialects.ascend.shapes import align
from ...dialects.ascend.sizes import Size, product
from ...dialects.ascir.axes import Axis, AxisKind, AxisTable
from ...dialects.ascir.base import AscirOp
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.reduce import ReduceOp
from ...dialects.ascir.reduce_params import MergeMode, Pattern, ReduceParams
from ...dialects.ascir.scheduled_ops import schedule_of
from ...dialects.ascir.tile_layouts import (
    VectorAxis,
    block_elements,
    is_multi_step,
    vectorised_sides,
)
from ...dialects.ascir.types import tensor_of
from ...numerics.dtypes import DType
from ...numerics.errors import AscendError


class Status(StrEnum):
    BUILT = "built"
    SKIPPED = "skipped"


class NodeParams(NamedTuple):
    api_name: str
    """The op's type upstream, such as `Max`."""
    reduce: ReduceParams | None

    @property
    def status(self) -> Status:
        """Upstream builds a record for a vector function too, and fills it in only later."""
        return Status.BUILT if self.reduce or self.api_name == "VectorFunc" else Status.SKIPPED


def node_params(graph: GraphOp) -> dict[Operation, NodeParams]:
    """A record for every op of `graph`. Only reduces have parameters; the rest are skipped."""
    table = AxisTable(graph.axes)
    return {
        op: NodeParams(
            op.upstream_name(), reduce_params(table, op) if isinstance(op, ReduceOp) else None
        )
        for op in graph.body.ops
        if isinstance(op, AscirOp)
    }


def reduce_params(table: AxisTable, op: ReduceOp) -> ReduceParams:
    with errors_at(op):
        x, y = vectorised_sides(table, op)
        loop_axis = _loop_axis(table, op)
        steps = loop_axis if loop_axis and is_multi_step(table, op, loop_axis.name) else None
        times = steps.size if steps else 1
        factors = tuple(axis.extent for axis in y)
        size = product(tensor_of(op.y).shape)
        return ReduceParams(
            pattern=pattern_of(x, y),
            merge_mode=MergeMode.COPY if steps else MergeMode.NONE,
            # Upstream fails where the whole result is provably more than one tile of it.
            merge_size=product(factors) if provably_differ(size, product(factors)) else size,
            size_factors=factors,
            merge_times=times,
            times_factors=(times,),
            dims=merged_dims(x, y, tensor_of(op.x).dtype),
            reuse_source=op.x.has_one_use(),
        )


def _loop_axis(table: AxisTable, op: ReduceOp) -> Axis | None:
    schedule = schedule_of(op)
    if schedule is None or schedule.loop_axis is None:
        return None
    on_one_core = (name for name in schedule.order if table[name].kind is not AxisKind.BLOCK_OUTER)
    if not schedule.loops and table[schedule.loop_axis] not in table.lineage(on_one_core):
        raise AscendError(f"has the loop axis {schedule.loop_axis}, which is not in its schedule")
    return table[schedule.loop_axis]


def _live_pairs(
    x: Sequence[VectorAxis], y: Sequence[VectorAxis]
) -> list[tuple[VectorAxis, VectorAxis]]:
    return [(a, b) for a, b in zip(x, y, strict=True) if a.stride != 0 or b.stride != 0]


def pattern_of(x: Sequence[VectorAxis], y: Sequence[VectorAxis]) -> Pattern:
    live = _live_pairs(x, y) if len(x) == len(y) else []
    last = live[-1][1] if live else y[-1]
    return Pattern.AR if last.stride == 0 else Pattern.RA


def merged_dims(
    x: Sequence[VectorAxis], y: Sequence[VectorAxis], dtype: DType
) -> tuple[Size, Size] | None:
    """The leading axes that are all kept or all reduced make one dimension, the rest the other."""
    if len(x) != len(y) or not (live := _live_pairs(x, y)):
        return None
    *leading, (last, _) = live
    row = align(last.extent, block_elements(dtype))
    if all(result.stride == 0 for _, result in live):
        return 1, product(axis.extent for axis, _ in leading) * row

    def is_like_the_first(pair: tuple[VectorAxis, VectorAxis]) -> bool:
        return (pair[1].stride == 0) == (live[0][1].stride == 0)

    first = product(axis.extent for axis, _ in takewhile(is_like_the_first, leading))
    if rest := [axis for axis, _ in dropwhile(is_like_the_first, leading)]:
        stride = next((axis.stride for axis in reversed(rest) if axis.stride != 0), 0)
        row = product(axis.extent for axis in rest) * stride
    return first, row
