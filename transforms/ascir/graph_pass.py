"""The base of the passes over `ascir` graphs, and the steps that they share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.transforms.dead_code_elimination import is_trivially_dead

from ...dialects.ascend.algebra import provably_equal
from ...dialects.ascend.functions import callee_name, input_names, output_names, set_names
from ...dialects.ascend.locations import OpError, node_name
from ...dialects.ascend.names import Names
from ...dialects.ascend.sizes import Shape
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.types import TensorType, tensor_of
from ..base import AscendPass, insert

_Op = TypeVar("_Op", bound=Operation)


def _graphs_in(module: ModuleOp) -> list[GraphOp]:
    return [op for op in module.ops if isinstance(op, GraphOp)]


def _callees(graph: GraphOp) -> Iterator[str]:
    return filter(None, map(callee_name, graph.body.ops))


def count_calls(graphs: Iterable[GraphOp]) -> Counter[str]:
    """Return how often `graphs` call each subgraph, by its name."""
    return Counter(name for graph in graphs for name in _callees(graph))


def _erase_orphans(module: ModuleOp, once_called: Iterable[str]) -> None:
    """Erase each subgraph whose last call is gone, as it would pass for an entry point."""
    graphs = {graph.sym_name.data: graph for graph in _graphs_in(module)}
    calls, pending = count_calls(graphs.values()), list(once_called)
    while pending:
        if not calls[name := pending.pop()] and (orphan := graphs.pop(name, None)):
            calls.subtract(_callees(orphan))
            pending += _callees(orphan)
            Rewriter.erase_op(orphan)


def refuse_scheduled(module: ModuleOp, pass_name: str) -> None:
    """Raise an error that names the pass if any graph of `module` is scheduled."""
    for graph in _graphs_in(module):
        if graph.is_scheduled or any(axis.parents for axis in graph.axes):
            raise OpError(
                graph,
                f"@{graph.sym_name.data} is scheduled, and {pass_name} takes hint graphs; "
                "run it before scheduling, or after ascir-unschedule",
            )


@dataclass(frozen=True)
class GraphPass(AscendPass):
    """Rewrites each graph of a module. Inputs and outputs keep their names."""

    KEEPS_SCHEDULE: ClassVar[bool] = False
    """Whether the pass leaves a scheduled graph rightly scheduled. If not, it refuses one."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not self.KEEPS_SCHEDULE:
            refuse_scheduled(op, self.name)
        graphs = _graphs_in(op)
        interfaces = [(input_names(graph), output_names(graph)) for graph in graphs]
        called = count_calls(graphs)
        self.rewrite_graphs(graphs)
        _erase_orphans(op, called)
        for graph, interface in zip(graphs, interfaces, strict=True):
            if graph.parent:
                set_names(graph, *interface)

    def rewrite_graphs(self, graphs: Sequence[GraphOp]) -> None:
        """Rewrite all graphs of a module. Override this only if `rewrite_graph` will not do."""
        for graph in graphs:
            self.rewrite_graph(graph)

    def rewrite_graph(self, graph: GraphOp) -> None:
        """Rewrite one graph in place."""
        raise NotImplementedError


class NodeNames(Names):
    """The names of a graph's nodes. A new op is named after the one that it comes from."""

    def __init__(self, graph: GraphOp) -> None:
        super().__init__(map(node_name, graph.body.ops))

    def after(self, op: Operation, pattern: str) -> str | None:
        """Return a fresh name: `pattern` with `op`'s name for its `{}`. `None` if `op` has none."""
        name = node_name(op)
        return self.fresh(pattern.format(name)) if name else None

    def insert(
        self,
        rewriter: PatternRewriter,
        op: _Op,
        like: Operation,
        pattern: str,
        at: InsertPoint | None = None,
    ) -> _Op:
        """Insert and return `op`, named by `pattern` after `like`, and on its source line."""
        return insert(rewriter, op, like=like, name=self.after(like, pattern), at=at)


def producer(value: SSAValue) -> Operation:
    """Return the op that defines a tensor. Every tensor has one: only buffers are arguments."""
    owner = value.owner
    assert isinstance(owner, Operation)
    return owner


def variant(op: _Op, operands: Sequence[SSAValue], types: Sequence[Attribute]) -> _Op:
    """Return a new op with the clauses and attributes of `op`, but other operands and types."""
    return op.create(
        operands=operands,
        result_types=types,
        properties=dict(op.properties),
        attributes=dict(op.attributes),
    )


def same_sizes(a: Shape, b: Shape) -> bool:
    """Return whether two shapes are provably equal."""
    return len(a) == len(b) and all(map(provably_equal, a, b))


def same_layout(a: SSAValue | Attribute, b: SSAValue | Attribute) -> bool:
    """Return whether two tensors have the same axes and extents, whatever their dtypes."""
    first, second = tensor_of(a), tensor_of(b)
    return first.axes == second.axes and same_sizes(first.shape, second.shape)


def is_outermost(dim: int, shape: Shape) -> bool:
    """Return whether only extents of 1 come before `dim`, which upstream calls the first dim."""
    return all(provably_equal(extent, 1) for extent in shape[:dim])


def is_unused(op: Operation) -> bool:
    """Return whether `op` has no users and no side effects, so that it can be erased."""
    return not any(result.first_use for result in op.results) and is_trivially_dead(op)


def erase_unused(rewriter: PatternRewriter, *ops: Operation) -> None:
    """Erase those of `ops` that nothing uses, and then the tensors that only they used."""
    pending = list(ops)
    while pending:
        op = pending.pop()
        if op.parent and is_unused(op):
            pending += (
                producer(operand) for operand in op.operands if isinstance(operand.type, TensorType)
            )
            rewriter.erase(op)
