"""The scheduling steps, analyses and checks as passes."""

from __future__ import annotations

import sys
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ...dialects.ascend.locations import errors_at, node_name
from ...dialects.ascend.sizes import Size, substitute, symbol
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.opaque import VectorFuncOp
from ...dialects.ascir.reduce import ReduceOp
from ...numerics.errors import AscendError, unknown_name
from ..ascir.graph_pass import producer
from ..base import AscendPass, Contract, parse_bind, report
from .auto import auto_schedule, target_of
from .buffers import buffer_use
from .check import problems, schedule_problems
from .ordering import tiled_ops
from .primitives import Scheduler, align_strides, unschedule
from .reduce_params import Status, node_params

_NAMES_SHOWN = 4


@dataclass(frozen=True)
class _OnGraphs(AscendPass):
    graph: str | None = None
    """The one graph to work on. By default all, but for fused graphs and vector functions."""

    def _for_each(self, op: ModuleOp, work: Callable[[GraphOp], None]) -> None:
        graphs = {each.sym_name.data: each for each in op.ops if isinstance(each, GraphOp)}
        if self.graph is None:
            bodies = {each.callee for each in op.walk() if isinstance(each, VectorFuncOp)}
            chosen = [
                g for name, g in graphs.items() if name not in bodies and tiled_ops(g.body.ops)
            ]
        elif self.graph in graphs:
            chosen = [graphs[self.graph]]
        else:
            raise AscendError(unknown_name("graph", self.graph, graphs), self.name)
        for graph in chosen:
            with errors_at(graph):
                work(graph)


@dataclass(frozen=True)
class _EachGraph(_OnGraphs):
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self._for_each(op, self.apply_to)

    @abstractmethod
    def apply_to(self, graph: GraphOp) -> None: ...


def _remark(lines: Iterable[str]) -> None:
    print(*lines, sep="\n", file=sys.stderr)


@dataclass(frozen=True)
class _Split(_EachGraph):
    axis: str = "z0"
    size: int | str | None = None
    """Of the inner axis: a number, or the name of a symbol."""

    @property
    def inner_size(self) -> Size | None:
        return symbol(self.size) if isinstance(self.size, str) else self.size


@dataclass(frozen=True)
class TileSplit(_Split):
    """Split an axis into tiles that fit the on-core buffer."""

    name = "ascir-tile-split"

    def apply_to(self, graph: GraphOp) -> None:
        Scheduler(graph).tile_split(self.axis, self.inner_size)


@dataclass(frozen=True)
class BlockSplit(_Split):
    """Split an axis into blocks that run on different cores."""

    name = "ascir-block-split"

    def apply_to(self, graph: GraphOp) -> None:
        Scheduler(graph).block_split(self.axis, self.inner_size)


@dataclass(frozen=True)
class MergeLoops(_EachGraph):
    """Merge axes of the schedule into one. Tensors keep their dimensions."""

    name = "ascir-merge-loops"
    axes: tuple[str, ...] = ()

    def apply_to(self, graph: GraphOp) -> None:
        Scheduler(graph).merge(self.axes)


@dataclass(frozen=True)
class ReorderLoops(_EachGraph):
    """Put axes of the schedule in the given order."""

    name = "ascir-reorder-loops"
    axes: tuple[str, ...] = ()

    def apply_to(self, graph: GraphOp) -> None:
        Scheduler(graph).reorder(self.axes)
        if any(op.schedule and op.schedule.layouts for op in tiled_ops(graph.body.ops)):
            _refuse_if_illegal(graph)


@dataclass(frozen=True)
class Vectorize(_EachGraph):
    """Choose the axes that are held in the buffer, and loop over the others."""

    name = "ascir-vectorize"
    CONTRACT = Contract.REASSOCIATES
    axes: tuple[str, ...] = ()
    align: bool = True

    def apply_to(self, graph: GraphOp) -> None:
        Scheduler(graph).vectorize(self.axes, align=self.align)
        _refuse_if_illegal(graph)


def _refuse_if_illegal(graph: GraphOp) -> None:
    report(list(schedule_problems(graph, target_of(graph, None, None, None))))


@dataclass(frozen=True)
class AlignStrides(_EachGraph):
    """Give vectorised axes strides under which each row starts on a block of 32 bytes."""

    name = "ascir-align-strides"

    def apply_to(self, graph: GraphOp) -> None:
        align_strides(graph)


@dataclass(frozen=True)
class Unschedule(_EachGraph):
    """Drop schedules, reduce parameters and derived axes."""

    name = "ascir-unschedule"
    CONTRACT = Contract.REASSOCIATES

    def apply_to(self, graph: GraphOp) -> None:
        unschedule(graph)


@dataclass(frozen=True)
class _WithSizes(_OnGraphs):
    ub_bytes: int | None = None
    bind: tuple[str, ...] = ()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        sizes = parse_bind(" ".join(self.bind), op)
        for name, value in sizes.items():
            if value < 1:
                raise AscendError(f"{name} must be bound to 1 or more, not {value}", self.name)
        self._for_each(op, lambda graph: self.apply_with(graph, sizes))

    @abstractmethod
    def apply_with(self, graph: GraphOp, sizes: dict[str, int]) -> None: ...


@dataclass(frozen=True)
class _ForTarget(_WithSizes):
    cores: int | None = None


@dataclass(frozen=True)
class AutoSchedule(_ForTarget):
    """Give each graph a legal schedule whose tiles fit the buffer."""

    name = "ascir-auto-schedule"
    CONTRACT = Contract.REASSOCIATES

    def apply_with(self, graph: GraphOp, sizes: dict[str, int]) -> None:
        auto_schedule(graph, ub_bytes=self.ub_bytes, cores=self.cores, sizes=sizes)


@dataclass(frozen=True)
class CheckSchedule(_ForTarget):
    """Refuse a schedule that would change values, or that exceeds the buffer or the cores."""

    name = "ascir-check-schedule"

    def apply_with(self, graph: GraphOp, sizes: dict[str, int]) -> None:
        report(problems(graph, target_of(graph, self.ub_bytes, self.cores, sizes)))


@dataclass(frozen=True)
class ReduceParams(_EachGraph):
    """Attach its parameters to each reduce, and report the other ops as skipped."""

    name = "ascir-reduce-params"
    CONTRACT = Contract.REASSOCIATES

    def apply_to(self, graph: GraphOp) -> None:
        records = node_params(graph)
        for op, record in records.items():
            if isinstance(op, ReduceOp):
                op.params = record.reduce

        def summary(status: Status) -> str:
            counts = Counter(each.api_name for each in records.values() if each.status is status)
            names = (name if n == 1 else f"{name} ({n})" for name, n in counts.items())
            return f"{status} {', '.join(names) or 'nothing'}"

        _remark([f"@{graph.sym_name.data}: reduce parameters: {'; '.join(map(summary, Status))}"])


@dataclass(frozen=True)
class ReportBuffers(_WithSizes):
    """Print each graph's use of the on-core buffer, as an expression and in bytes."""

    name = "ascir-report-buffers"

    def apply_with(self, graph: GraphOp, sizes: dict[str, int]) -> None:
        if not any(op.schedule and op.schedule.layouts for op in tiled_ops(graph.body.ops)):
            raise AscendError("has no tiles to measure; ascir-auto-schedule gives a schedule")
        target = target_of(graph, self.ub_bytes, None, sizes)
        use = buffer_use(graph)
        size = substitute(use.expression, target.sizes)
        if isinstance(size, int):
            amount = f"{size} of {target.ub_bytes} bytes ({size / target.ub_bytes:.0%})"
        else:
            amount = f'depends on {", ".join(sorted(size.symbols))}; give bind="NAME=VALUE"'
        lines = [f"@{graph.sym_name.data}: buffer use: {amount}"]
        for part in use.parts:
            copies = f"{part.copies} x " if part.copies > 1 else ""
            lines.append(f"  {part.name}: {copies}{part.size}{_holding(part.values)}")
        _remark([*lines, f"  total: {use.expression}"])


def _holding(values: Sequence[SSAValue]) -> str:
    ops = map(producer, values[:_NAMES_SHOWN])
    names = [node_name(op) or op.name for op in ops]
    names += [f"{len(values) - len(names)} more"] if values[_NAMES_SHOWN:] else []
    return f" ({', '.join(names)})" if names else ""
