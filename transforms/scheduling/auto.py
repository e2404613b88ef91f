"""A legal schedule for any hint graph, with tiles that fit the buffer."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from xdsl.ir import Operation

from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.locations import OpError
from ...dialects.ascend.sizes import apply
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.layout import ConcatOp, SplitOp
from ...dialects.ascir.memory import StoreOp
from ...dialects.ascir.reduce import ReduceOp
from ...dialects.ascir.scheduled_ops import SOURCES
from ...numerics.errors import AscendError
from .buffers import reserved_bytes
from .ordering import reorder_body, tiled_ops
from .primitives import AxisMaker, set_strides, unschedule, vectorize
from .stages import Cutter, Levels, halves, latest_levels
from .tiling import Nest, Target, Tiling

Stage = tuple[Sequence[Operation], Tiling | None]
"""A loop nest, or one op that runs between nests."""


def target_of(
    graph: GraphOp, ub_bytes: int | None, cores: int | None, sizes: Mapping[str, int] | None
) -> Target:
    chip = architecture_of(graph)
    for option, value in (("ub-bytes", ub_bytes), ("cores", cores)):
        if value is not None and value < 1:
            raise AscendError(f"{option} must be 1 or more, not {value}")
    return Target(ub_bytes or chip.ub_bytes, cores or chip.vector_cores, sizes or {})


def auto_schedule(
    graph: GraphOp,
    *,
    ub_bytes: int | None = None,
    cores: int | None = None,
    sizes: Mapping[str, int] | None = None,
) -> None:
    """Replace any schedule that `graph` has. The defaults are those of its architecture.

    `sizes` gives the most that symbols will be. Without it, tiles fit whatever they are.
    """
    target = target_of(graph, ub_bytes, cores, sizes)
    unschedule(graph)
    if not tiled_ops(graph.body.ops):
        return
    planner = _Planner(graph, target)
    stages = list(planner.plan())
    maker = AxisMaker(graph)
    body: list[Operation] = []
    for ops, tiling in stages:
        body += _schedule_nest(maker, ops, tiling, target.cores) if tiling else ops
    graph.axes = maker.table.axes
    reorder_body(graph, body)
    set_strides(maker.table, body)


class _Planner:
    """Keeps as much as fits in one nest, and cuts what does not."""

    def __init__(self, graph: GraphOp, target: Target) -> None:
        self._graph, self._cutter = graph, Cutter(graph)
        self._reserved = reserved_bytes(graph.body.ops)
        self._target = replace(target, ub_bytes=target.ub_bytes - self._reserved)

    def plan(self) -> Iterator[Stage]:
        self._cutter.isolate_whole_operands()
        ops = list(self._graph.body.ops)[:-1]
        return self._plan_levels(ops, latest_levels(ops))

    def _plan_levels(self, ops: Sequence[Operation], levels: Levels) -> Iterator[Stage]:
        for group in self._cutter.cut(ops, levels):
            yield from self._plan_nest(group) if tiled_ops(group) else [(group, None)]

    def _plan_nest(self, ops: Sequence[Operation]) -> Iterator[Stage]:
        nest = Nest(ops)
        if nest.reduces:
            nest = Nest(ops := [each for op in ops for each in self._prepared(nest, op)])
        if tiling := nest.tiling(self._target):
            yield ops, tiling
            return
        for levels in (latest_levels(ops, around_barriers=True), halves(ops)):
            if len(set(levels.values())) > 1:
                yield from self._plan_levels(ops, levels)
                return
        culprit = next((op for op in ops if not isinstance(op, (*SOURCES, StoreOp))), ops[-1])
        if isinstance(culprit, ConcatOp | SplitOp):
            at = ops.index(culprit)
            ops = [*ops[:at], *self._cutter.through_memory(culprit), *ops[at + 1 :]]
            yield from self._plan_levels(ops, latest_levels(ops))
        elif tiling := nest.tiling(self._target, guess=True):
            yield ops, tiling
        else:
            need = nest.least_bytes(self._target) + self._reserved
            reserved = f", of which {self._reserved} are reserved" if self._reserved else ""
            raise OpError(
                culprit,
                f"needs {need} bytes of buffer at its smallest tile{reserved}, "
                f"but there are {self._target.ub_bytes + self._reserved}",
            )

    def _prepared(self, nest: Nest, op: Operation) -> list[Operation]:
        if not isinstance(op, ReduceOp):
            return [op]
        return self._cutter.fit_for_instruction(op, regroup=nest.needs_regrouping(op))


def _schedule_nest(
    maker: AxisMaker, ops: Sequence[Operation], tiling: Tiling, cores: int
) -> list[Operation]:
    """Upstream's order: the blocks, the steps of a block, those of the reduction, then the tile."""
    kept: list[str] = []
    stepped: list[str] = []
    vector: list[str] = []
    # Even a tile of 1 is split off here, to give a reduce its own loop and a vectorised axis.
    cut = [axis for axis in tiling.extents if axis in tiling.tiles]
    always_split = {*cut[-1:], *[axis for axis in cut if axis in tiling.stepped][-1:]}
    for axis, extent in tiling.extents.items():
        name = maker.table.axes[axis].name
        if (tile := tiling.tiles.get(axis)) is None:
            vector.append(name)
            continue
        name = maker.resized(name, extent)
        if tile != 1 or axis in always_split:
            name, inner = maker.split(name, tile)
            vector.append(inner)
        (stepped if axis in tiling.stepped else kept).append(name)
    kept, stepped = ([maker.merge(axes)] if axes[1:] else axes for axes in (kept, stepped))
    if kept:
        steps = apply("ceildiv", maker.table[kept[0]].size, cores)
        kept = [*maker.split(kept[0], steps, block=True)]
    orders = dict.fromkeys(tiled_ops(ops), (*kept, *stepped, *vector))
    return vectorize(maker.table, orders, set(vector), ops)
