"""Cutting a graph into loop nests. What one nest hands to another goes through a workspace."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeAlias, TypeVar

from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.locations import node_name
from ...dialects.ascend.names import Names
from ...dialects.ascend.shapes import dense_strides
from ...dialects.ascend.sizes import Size
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.layout import ConcatOp, PadOp, SplitOp, TransposeOp
from ...dialects.ascir.memory import LoadLike, LoadOp, StoreOp, WorkspaceOp
from ...dialects.ascir.reduce import ReduceOp
from ...dialects.ascir.scheduled_ops import (
    SOURCES,
    reads_global_memory,
    tensors_among,
    varying_extents,
    whole_axes,
)
from ...dialects.ascir.types import tensor_of
from ..ascir.graph_pass import NodeNames, producer, variant
from ..base import placed_like
from .ordering import predecessors, tiled_ops

_Op = TypeVar("_Op", bound=Operation)
Levels: TypeAlias = dict[Operation, int]
"""Ops of a higher level run later, in other loops."""


def latest_levels(ops: Sequence[Operation], *, around_barriers: bool = False) -> Levels:
    """A new level after each store; on request after each reduce and around each whole op too."""
    earlier, levels = predecessors(ops), dict.fromkeys(ops, 0)
    barriers = {op for op in ops if around_barriers and whole_axes(op)}

    def gap(first: Operation, then: Operation) -> bool:
        if isinstance(first, StoreOp):
            return True
        if not around_barriers or isinstance(first, SOURCES) or isinstance(then, StoreOp):
            return False
        return isinstance(first, ReduceOp) or first in barriers or then in barriers

    for op in reversed(ops):
        for each in earlier[op]:
            levels[each] = min(levels[each], levels[op] - gap(each, op))
    for op in ops:
        if isinstance(op, StoreOp) and earlier[op]:
            levels[op] = max(levels[each] + gap(each, op) for each in earlier[op])
    return levels


def halves(ops: Sequence[Operation]) -> Levels:
    """Two levels of about one length, or one if `ops` is a single op with its loads and stores."""

    def follows_its_operand(op: Operation) -> bool:
        return isinstance(op, StoreOp) and op.x.owner in computing

    computing = {op for op in ops if not isinstance(op, (*SOURCES, StoreOp))}
    units = [op for op in ops if not isinstance(op, SOURCES) and not follows_its_operand(op)]
    levels: Levels = {op: int(2 * position >= len(units)) for position, op in enumerate(units)}
    for op in ops:
        if follows_its_operand(op):
            levels[op] = levels[producer(op.operands[0])]
    for op in ops:
        if isinstance(op, SOURCES):
            levels[op] = min((levels[use.operation] for use in op.results[0].uses), default=0)
    return levels


def connected(ops: Sequence[Operation]) -> list[list[Operation]]:
    """The groups that exchange tiles, each in the order of `ops`."""
    leaders: dict[object, object] = {op: op for op in ops}

    def leader(op: object) -> object:
        while leaders[op] is not op:
            leaders[op] = op = leaders[leaders[op]]
        return op

    for op in ops:
        for operand in tensors_among(op.operands):
            if operand.owner in leaders:
                leaders[leader(op)] = leader(operand.owner)
    groups: dict[object, list[Operation]] = defaultdict(list)
    for op in ops:
        groups[leader(op)].append(op)
    return list(groups.values())


class Cutter:
    """Each method leaves the graph valid, with the values that it had."""

    def __init__(self, graph: GraphOp) -> None:
        self._graph, self._block = graph, graph.body.block
        self._names = NodeNames(graph)
        self._labels = Names(op.label for op in graph.body.ops if isinstance(op, WorkspaceOp))

    def _insert(self, op: _Op, like: Operation, suffix: str, before: Operation | None) -> _Op:
        assert before is not None
        name = self._names.after(like, "{}_" + suffix)
        self._block.insert_op_before(placed_like(op, like, name), before)
        return op

    def _workspace(self, store: StoreOp, like: Operation) -> WorkspaceOp:
        label = self._labels.fresh(f"{self._graph.sym_name.data}/{node_name(like) or 'spill'}")
        return self._insert(WorkspaceOp(store, label=label), like, "workspace", store.next_op)

    def _spill(self, value: SSAValue) -> tuple[StoreOp, WorkspaceOp]:
        source = producer(value)
        store = self._insert(StoreOp(value), source, "spill", source.next_op)
        return store, self._workspace(store, source)

    def _again(self, value: SSAValue, spilled: WorkspaceOp | None, before: Operation) -> Operation:
        source = producer(value)
        if spilled:
            return self._insert(LoadOp(spilled, type=value.type), source, "reload", before)
        copy = variant(source, source.operands, source.result_types)
        return self._insert(copy, source, "again", before)

    def isolate_whole_operands(self) -> None:
        """Give each op that reads global memory loads of its own."""
        spills: dict[SSAValue, WorkspaceOp] = {}
        for op in filter(reads_global_memory, list(self._block.ops)):
            for position, value in enumerate(op.operands):
                if not isinstance(value.owner, LoadLike):
                    if value not in spills:
                        spills[value] = self._spill(value)[1]
                elif value.has_one_use():
                    continue
                op.operands[position] = self._again(value, spills.get(value), op).results[0]

    def cut(self, ops: Sequence[Operation], levels: Levels) -> Iterator[list[Operation]]:
        """The nests, and between them the other ops one by one, in an order to run them in."""
        tiled: set[object] = set(tiled_ops(ops))
        by_level: dict[int, list[Operation]] = defaultdict(list)
        spills: dict[SSAValue, WorkspaceOp] = {}
        closing: dict[int, list[Operation]] = defaultdict(list)
        stores: dict[int, list[Operation]] = defaultdict(list)
        fetched: dict[tuple[SSAValue, int], Operation] = {}
        for op in ops:
            level = levels[op]
            for position, value in enumerate(op.operands):
                if value.owner not in tiled or not tensors_among([value]):
                    continue
                if (home := levels[source := producer(value)]) == level:
                    continue
                if not isinstance(source, SOURCES) and value not in spills:
                    store, spills[value] = self._spill(value)
                    stores[home].append(store)
                    closing[home].append(spills[value])
                    tiled.add(store)
                if (value, level) not in fetched:
                    fetched[value, level] = self._again(value, spills.get(value), op)
                    by_level[level].append(fetched[value, level])
                    tiled.add(fetched[value, level])
                op.operands[position] = fetched[value, level].results[0]
            by_level[level].append(op)
        for level in sorted(by_level):
            members = self._with_stores_early(by_level[level], stores[level])
            yield from ([op] for op in members if op not in tiled)
            yield from connected([op for op in members if op in tiled])
            yield from ([op] for op in closing[level])

    @staticmethod
    def _with_stores_early(ops: list[Operation], stores: list[Operation]) -> list[Operation]:
        """Each spill right after its producer, so that the tile is soon free."""
        after: dict[object, list[Operation]] = defaultdict(list)
        for store in stores:
            after[store.operands[0].owner].append(store)
        return [each for op in ops for each in (op, *after.get(op, ()))]

    def through_memory(self, op: ConcatOp | SplitOp) -> list[Operation]:
        """Replace `op` by stores of its operands to one workspace, and loads of its results."""
        whole = tensor_of(op.y if isinstance(op, ConcatOp) else op.x)
        strides = dense_strides(whole.shape)

        def offsets(values: Sequence[SSAValue]) -> Iterator[tuple[SSAValue, Size]]:
            offset: Size = 0
            for value in values:
                yield value, offset
                offset += tensor_of(value).shape[op.dim] * strides[op.dim]

        stores: list[StoreOp] = []
        for value, offset in offsets(op.operands):
            into = stores[-1] if stores else None
            store = StoreOp(value, into=into, offset=offset, strides=strides)
            stores.append(self._insert(store, op, "part", op))
        new: list[Operation] = [*stores, workspace := self._workspace(stores[-1], op)]
        for value, offset in offsets(op.results):
            load = LoadOp(workspace, offset=offset, strides=strides, type=value.type)
            new.append(self._insert(load, op, "reload", op))
            value.replace_all_uses_with(load.y)
        self._block.erase_op(op)
        return new

    def fit_for_instruction(self, op: ReduceOp, *, regroup: bool) -> list[Operation]:
        """`op` and the copies it needs: the instruction takes aligned rows, kept axes together."""
        x = tensor_of(op.x)
        if not regroup:
            if not isinstance(op.x.owner, ReduceOp) or len(varying_extents(x)) < 2:
                return [op]
            op.operands[0] = (pad := self._insert(PadOp(op.x), op, "pad", op)).y
            return [pad, op]
        dims = sorted(op.dims)
        order = [dim for dim in range(x.rank) if dim not in dims] + dims
        there = self._insert(TransposeOp(op.x, perm=order), op, "regroup", op)
        reduce = type(op)(there, dims=range(x.rank - len(dims), x.rank))
        reduce.location, reduce.y.name_hint = op.location, op.y.name_hint
        self._block.insert_op_before(reduce, op)
        back = TransposeOp(reduce, perm=map(order.index, range(x.rank)), type=op.y.type)
        op.y.replace_all_uses_with(self._insert(back, op, "ungroup", op).y)
        self._block.erase_op(op)
        return [there, reduce, back]
