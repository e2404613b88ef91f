"""`ascir-merge-subgraphs`: join the subgraphs of a fused graph, with no memory between them.

The calls are inlined into a scratch block, each as a part. A part takes in the parts before it
whose stores it reads back whole. The parts that are left become subgraphs again.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects.ascend.algebra import is_dense
from ...dialects.ascend.functions import callee_name, returned
from ...dialects.ascend.names import Names
from ...dialects.ascir.axes import Axis
from ...dialects.ascir.graph import CallOp, GraphOp, OutputOp
from ...dialects.ascir.layout import BroadcastOp
from ...dialects.ascir.memory import Access, LoadLike, StoreOp, WorkspaceOp
from .graph_pass import GraphPass, count_calls, is_unused
from .layouts import lay_out_all
from .shared_loops import can_move, matching_runs, moved_onto


@dataclass(frozen=True)
class MergeSubgraphs(GraphPass):
    """Merge subgraphs that can share loops. If all of them do, the fused graph becomes plain."""

    name = "ascir-merge-subgraphs"

    def rewrite_graphs(self, graphs: Sequence[GraphOp]) -> None:
        calls = count_calls(graphs)
        leaves = {
            graph.sym_name.data: graph
            for graph in graphs
            if not any(isinstance(op, CallOp) for op in graph.body.ops)
        }
        names = Names(graph.sym_name.data for graph in graphs)
        for graph in graphs:
            body = list(graph.body.ops)[:-1]
            callees = [callee_name(op) or "" for op in body if isinstance(op, CallOp)]
            if not callees or len(callees) < len(body) or not leaves.keys() >= set(callees):
                continue
            inlined = _Inlined(graph, leaves)
            if len(inlined.parts) == len(callees) > 1:
                continue
            calls.subtract(callees)
            freed = {name for name in callees if not calls[name]}
            for name in freed:
                Rewriter.erase_op(leaves[name])
            inlined.replace_body(graph, freed, names)


@dataclass(eq=False)
class _Part:
    """The ops of one inlined call, or of several that have merged."""

    call: CallOp
    axes: tuple[Axis, ...]
    ops: list[Operation]
    """Its ops, in no order. The scratch block has their order."""
    can_wait: bool
    """Whether it may run later than it did: nothing since has needed it."""


class _Inlined:
    """The body of a fused graph with its calls inlined into `block`, and merged into `parts`."""

    def __init__(self, fused: GraphOp, callees: Mapping[str, GraphOp]) -> None:
        self.block = _block_taking(fused.body.block.args)
        self.parts: dict[_Part, None] = {}
        self._part_of: dict[Operation | Block, _Part] = {}
        self._forwarded: dict[StoreOp, None] = {}
        values: dict[SSAValue, SSAValue] = dict(
            zip(fused.body.block.args, self.block.args, strict=True)
        )
        for op in fused.body.ops:
            if isinstance(op, CallOp):
                arguments = [values[operand] for operand in op.operands]
                results = self._inline(op, callees[callee_name(op) or ""], arguments)
                values.update(zip(op.results, results, strict=True))
                for old, new in zip(op.results, results, strict=True):
                    if isinstance(new, OpResult):
                        new.name_hint = old.name_hint
            else:
                self.block.add_op(op.clone(values))
        for store in filter(is_unused, self._forwarded):
            Rewriter.erase_op(store)

    def _inline(self, call: CallOp, callee: GraphOp, arguments: list[SSAValue]) -> list[SSAValue]:
        values: dict[SSAValue, SSAValue] = dict(zip(callee.body.block.args, arguments, strict=True))
        ops = [op.clone(values) for op in list(callee.body.ops)[:-1]]
        self.block.add_ops(ops)
        readers: dict[_Part, list[LoadLike]] = {}
        for op in ops:
            for earlier in filter(
                None, (self._part_of.get(operand.owner) for operand in op.operands)
            ):
                readers.setdefault(earlier, []).extend([op] if isinstance(op, LoadLike) else [])
        # A workspace is shared by its name, so its writer and its readers must keep their order.
        can_wait = not any(isinstance(op, WorkspaceOp) for op in ops)
        part = _Part(call, callee.axes, list(ops), can_wait)
        self._part_of.update(dict.fromkeys(ops, part))
        for earlier, loads in readers.items():
            if earlier.can_wait and _share_loops(earlier, part, loads):
                self._forward(loads, part)
                part = self._joined(earlier, part)
            else:
                earlier.can_wait = False
        self.parts[part] = None
        return [values[value] for value in returned(callee)]

    def _forward(self, loads: Sequence[LoadLike], part: _Part) -> None:
        """Let each load's users take what was stored. The load stays as a broadcast if need be."""
        for load in loads:
            store = load.buffer.owner
            assert isinstance(store, StoreOp)
            value = store.x
            if value.type != load.y.type:
                broadcast = BroadcastOp(value, type=load.y.type)
                broadcast.location = load.location
                Rewriter.insert_op(broadcast, InsertPoint.before(load))
                part.ops.append(broadcast)
                self._part_of[broadcast] = part
                value = broadcast.y
            Rewriter.replace_op(load, [], [value])
            self._forwarded[store] = None

    def _joined(self, first: _Part, second: _Part) -> _Part:
        """Merge two parts, and return the larger. Moving the smaller keeps a long chain linear."""
        del self.parts[first]
        moved, kept = sorted((first, second), key=lambda part: len(part.ops))
        kept.ops += moved.ops
        kept.call, kept.can_wait = second.call, second.can_wait
        self._part_of.update(dict.fromkeys(moved.ops, kept))
        return kept

    def replace_body(self, fused: GraphOp, freed: set[str], names: Names) -> None:
        """Give the fused graph its new body.

        `freed` are the names of subgraphs that are gone, for new ones to take.
        """
        fused.body.erase_block(0, safe_erase=False)
        fused.body.add_block(self.block)
        if len(self.parts) == 1:
            fused.axes = next(iter(self.parts)).axes
            return
        members: dict[_Part, dict[Operation, None]] = {part: {} for part in self.parts}
        for op in list(self.block.ops)[:-1]:
            members[self._part_of[op]][op] = None
        for part, ops in members.items():
            name = callee_name(part.call) or ""
            subgraph = self._outline(part, ops, name if name in freed else names.fresh(name))
            Rewriter.insert_op(subgraph, InsertPoint.before(fused))
            freed.discard(name)

    def _outline(self, part: _Part, ops: Collection[Operation], name: str) -> GraphOp:
        """Move `part` to a graph of its own, and call that last."""
        inputs = list({x: None for op in ops for x in op.operands if x.owner not in ops})
        results = (result for op in ops for result in op.results)
        outputs = [y for y in results if any(use.operation not in ops for use in y.uses)]
        call = CallOp(name, inputs, [output.type for output in outputs])
        call.location = part.call.location
        Rewriter.insert_op(call, InsertPoint(self.block, self.block.last_op))
        for old, new in zip(outputs, call.results, strict=True):
            old.replace_uses_with_if(new, lambda use: use.operation not in ops)
            new.name_hint = old.name_hint
        body = _block_taking(inputs)
        arguments = dict(zip(inputs, body.args, strict=True))
        for op in ops:
            op.detach()
            op.operands = [arguments.get(operand, operand) for operand in op.operands]
        body.add_ops([*ops, OutputOp(*outputs)])
        return GraphOp(name, body, part.axes)


def _block_taking(values: Sequence[SSAValue]) -> Block:
    block = Block(arg_types=[value.type for value in values])
    for argument, value in zip(block.args, values, strict=True):
        argument.name_hint = value.name_hint
    return block


def _share_loops(first: _Part, second: _Part, loads: Sequence[LoadLike]) -> bool:
    """Lay one part out on the other's axes, if then each of `loads` reads just what was stored."""
    stores = [store for load in loads if (store := _sole_store(load))]
    if not loads or len(stores) < len(loads):
        return False
    sides: list[tuple[_Part, Sequence[Access]]] = [(first, stores), (second, loads)]
    sides.sort(key=lambda side: len(side[0].ops))
    for (guest, own), (host, other) in (sides, sides[::-1]):
        runs, *others = map(matching_runs, own, other)
        if runs is None or any(more != runs for more in others):
            continue
        ops = [op for op in guest.ops if op.parent]
        if can_move(ops, runs, guest.axes, host.axes):
            lay_out_all(ops, moved_onto(runs))
            guest.axes = host.axes
            return True
    return False


def _sole_store(load: LoadLike) -> StoreOp | None:
    """Return the store that alone wrote the buffer of `load`, if it wrote no address twice."""
    store = load.buffer.owner
    if isinstance(store, StoreOp) and store.into is None:
        return store if is_dense(store.view.shape, store.actual_strides) else None
    return None
