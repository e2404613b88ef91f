"""`ascir-eliminate-transposes`: transpose(f(load)) -> f(strided load)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from ...dialects.ascend.locations import name_op, node_name
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.layout import TransposeOp
from ...dialects.ascir.reduce import ReduceOp, SoftmaxOp
from ...dialects.ascir.types import TensorType, tensor_of
from .graph_pass import GraphPass, NodeNames, erase_unused, producer, variant
from .layouts import (
    REDUCES,
    Dim,
    Layout,
    extents_of,
    is_rigid,
    lay_out_all,
    reduced_axes,
    unchanged,
)

_Order: TypeAlias = tuple[int, ...]
"""The axes of a tensor, outermost first."""


@dataclass(frozen=True)
class EliminateTransposes(GraphPass):
    """Compute a transpose's ancestors in its order. Those that others need are duplicated."""

    name = "ascir-eliminate-transposes"

    def rewrite_graph(self, graph: GraphOp) -> None:
        ops = _reorderable(graph)
        transposes = [op for op in ops if isinstance(op, TransposeOp)]
        if not transposes:
            return
        rewriter = PatternRewriter(graph)
        copies = _Copies(NodeNames(graph), rewriter)
        wanted = _wanted_orders(ops)
        for op in ops:
            for order in wanted[op]:
                copies.add(op, order)
        for op in transposes:
            rewriter.replace_all_uses_with(op.y, copies.value(op.y, _own_order(op)))
        erase_unused(rewriter, *transposes)
        copies.inherit_names()


def _tensor_operands(op: Operation) -> list[SSAValue]:
    return [operand for operand in op.operands if isinstance(operand.type, TensorType)]


def _own_order(op: Operation) -> _Order:
    return tensor_of(op.results[0]).axes


def _in_order(view: TensorType, order: _Order) -> _Order:
    """Sort the axes of `view` by `order`. Any that it lacks have extent 1, and go first."""
    return tuple(sorted(view.axes, key=lambda axis: order.index(axis) if axis in order else -1))


def _reorderable(graph: GraphOp) -> list[Operation]:
    """Return the ops that, with their ancestors, give the same values in any order of axes."""
    found: dict[Operation, None] = {}
    for op in graph.body.ops:
        if (
            op.results
            and isinstance(op.results[0].type, TensorType)
            and not (is_rigid(op) or _depends_on_order(op))
            and all(operand.owner in found for operand in _tensor_operands(op))
        ):
            found[op] = None
    return list(found)


def _depends_on_order(op: Operation) -> bool:
    if not isinstance(op, REDUCES):
        return isinstance(op, SoftmaxOp)
    x = tensor_of(op.operands[0])
    if isinstance(op, ReduceOp) and (op.COMBINER in ("max", "min") or not x.dtype.is_float):
        return False
    return sum(extents_of(x)[axis] != 1 for axis in reduced_axes(op)) > 1


def _wanted_orders(ops: Sequence[Operation]) -> dict[Operation, dict[_Order, None]]:
    """Return, for each op, the orders of axes in which a copy of it is needed."""
    wanted: dict[Operation, dict[_Order, None]] = defaultdict(dict)
    for op in reversed(ops):
        if isinstance(op, TransposeOp):
            wanted[op][_own_order(op)] = None
        else:
            wanted[op].pop(_own_order(op), None)
        for order in wanted[op]:
            for operand in _tensor_operands(op):
                wanted[producer(operand)][_in_order(tensor_of(operand), order)] = None
    return wanted


def _sorted_by(order: _Order) -> Layout:
    def layout(view: TensorType) -> list[Dim]:
        dims = {dim.axis: dim for dim in unchanged(view)}
        return [dims[axis] for axis in _in_order(view, order)]

    return layout


class _Copies:
    """The values of a graph in other orders of their axes."""

    def __init__(self, names: NodeNames, rewriter: PatternRewriter) -> None:
        self._names, self._rewriter = names, rewriter
        self._values: dict[tuple[SSAValue, _Order], SSAValue] = {}
        self._first: dict[Operation, Operation] = {}

    def value(self, value: SSAValue, order: _Order) -> SSAValue:
        """Return the copy of `value` with its axes in `order`, or `value` if it needs none."""
        if not isinstance(value.type, TensorType):
            return value
        return self._values.get((value, _in_order(value.type, order)), value)

    def add(self, op: Operation, order: _Order) -> None:
        """Insert a copy of `op` with its axes in `order`. Its operands must have theirs."""
        operands = [self.value(operand, order) for operand in op.operands]
        if isinstance(op, TransposeOp):
            self._values[op.y, order] = operands[0]
            return
        copy = variant(op, op.operands, op.result_types)
        lay_out_all([copy], _sorted_by(order))
        copy.operands = operands
        self._names.insert(self._rewriter, copy, op, "{}_transposed", InsertPoint.before(op))
        self._first.setdefault(op, copy)
        for old, new in zip(op.results, copy.results, strict=True):
            self._values[old, order] = new

    def inherit_names(self) -> None:
        """Give each copy the name of its original, if that is gone."""
        for op, copy in self._first.items():
            if not op.parent and (name := node_name(op)):
                name_op(copy, name)
