"""`ascir-concat-to-stores`: store(f(concat(a, b))) -> store(f(a)), and store(f(b)) behind it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from ...dialects.ascend.algebra import provably_equal
from ...dialects.ascend.sizes import Size
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.layout import BroadcastOp, ConcatOp, TransposeOp
from ...dialects.ascir.memory import Access, LoadLike, ScalarOp, StoreOp
from ...dialects.ascir.pointwise import Pointwise
from ...dialects.ascir.types import TensorType, tensor_of
from ..base import rewrite
from .graph_pass import GraphPass, NodeNames, erase_unused, is_outermost, producer, variant
from .layouts import set_address, set_stored_view

_MAX_CLONED_OPS = 64
"""Each piece gets a copy of the ops after the concat. Without a bound, nested concats explode."""

_BY_ELEMENT = (Pointwise, BroadcastOp, TransposeOp)


@dataclass(frozen=True)
class ConcatToStores(GraphPass):
    """Each operand of a concat goes to memory by itself, through its copy of what follows."""

    name = "ascir-concat-to-stores"

    any_dim: bool = False
    """Also take concats along an inner dimension, which give strided stores."""

    def rewrite_graph(self, graph: GraphOp) -> None:
        # Last first: once a concat is gone, one that fed it is followed by stores.
        rewrite(graph, _StorePieces(self.any_dim, NodeNames(graph)), reverse=True)


@dataclass(frozen=True)
class _Cut:
    """The part of `axis` that one operand of the concat fills."""

    axis: int
    start: Size
    extent: Size

    def of(self, whole: TensorType) -> TensorType:
        """Return the type of this part of a tensor of type `whole`."""
        extents = zip(whole.axes, whole.shape, strict=True)
        return whole.with_shape(self.extent if axis == self.axis else n for axis, n in extents)


@dataclass
class _StorePieces(RewritePattern):
    any_dim: bool
    names: NodeNames

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConcatOp, rewriter: PatternRewriter) -> None:
        whole = tensor_of(op.y)
        if not (self.any_dim or is_outermost(op.dim, whole.shape)):
            return
        if any(tensor_of(piece).axes != whole.axes for piece in op.inputs):
            return
        region = _Region(op, whole.axes[op.dim], whole.shape[op.dim])
        if not (stores := region.stores()):
            return
        copies: list[dict[SSAValue, SSAValue]] = [{op.y: piece} for piece in op.inputs]
        for store in stores:
            buffer = store.into
            for cut, copy in zip(_cuts(op), copies, strict=True):
                x = self._piece(store.x, region, cut, copy, rewriter)
                piece = variant(store, [x, buffer] if buffer else [x], store.result_types)
                set_stored_view(piece, cut.of(store.view))
                _address(piece, store, cut)
                buffer = self._insert(piece, store, rewriter).results[0]
            assert buffer
            buffer.name_hint = store.buffer.name_hint
            rewriter.replace_all_uses_with(store.buffer, buffer)
        erase_unused(rewriter, *stores)

    def _piece(
        self,
        value: SSAValue,
        region: _Region,
        cut: _Cut,
        copy: dict[SSAValue, SSAValue],
        rewriter: PatternRewriter,
    ) -> SSAValue:
        """Return the part of `value` in `cut`. It recurses no deeper than `_MAX_CLONED_OPS`."""
        if value not in copy and region.spans(value):
            op = producer(value)
            operands = [
                self._piece(operand, region, cut, copy, rewriter) for operand in op.operands
            ]
            piece = variant(op, operands, [cut.of(tensor_of(value))])
            if isinstance(piece, LoadLike) and isinstance(op, LoadLike):
                _address(piece, op, cut)
            copy[value] = self._insert(piece, op, rewriter).results[0]
        return copy.get(value, value)

    def _insert(self, piece: Operation, op: Operation, rewriter: PatternRewriter) -> Operation:
        return self.names.insert(rewriter, piece, op, "{}_piece", InsertPoint.before(op))


@dataclass
class _Region:
    """The ops that must be cut along with a concat: those after it, and what else they take."""

    concat: ConcatOp
    axis: int
    extent: Size

    def spans(self, value: SSAValue) -> bool:
        """Return whether `value` is a tensor that runs along the concat's axis."""
        return isinstance(value.type, TensorType) and self._extent_of(value.type) != 1

    def stores(self) -> list[StoreOp]:
        """Return the stores in which the region ends, or none if it cannot be cut."""
        followers = self._closure([self.concat], self._users)
        if not followers or not all(isinstance(op, (*_BY_ELEMENT, StoreOp)) for op in followers):
            return []
        needed = self._closure(followers, self._spanning_producers)
        if needed is None or not all(map(self._can_be_cut, (*followers, *needed))):
            return []
        return [op for op in followers if isinstance(op, StoreOp)]

    def _extent_of(self, view: TensorType) -> Size:
        return view.shape[view.axes.index(self.axis)] if self.axis in view.axes else 1

    def _can_be_cut(self, op: Operation) -> bool:
        if not isinstance(op, (*_BY_ELEMENT, LoadLike, ScalarOp, StoreOp)):
            return False
        view = op.view if isinstance(op, StoreOp) else tensor_of(op.y)
        return self.extent != 1 and provably_equal(self._extent_of(view), self.extent)

    def _users(self, op: Operation) -> Iterator[Operation]:
        if not isinstance(op, StoreOp):
            yield from (use.operation for result in op.results for use in result.uses)

    def _spanning_producers(self, op: Operation) -> Iterator[Operation]:
        return (producer(x) for x in op.operands if x is not self.concat.y and self.spans(x))

    @staticmethod
    def _closure(
        start: Iterable[Operation], step: Callable[[Operation], Iterator[Operation]]
    ) -> list[Operation] | None:
        """Return the ops that `step` reaches from `start`, or `None` if they are too many."""
        found: dict[Operation, None] = {}
        pending = list(start)
        while pending:
            for op in step(pending.pop()):
                if op not in found:
                    if len(found) == _MAX_CLONED_OPS:
                        return None
                    found[op] = None
                    pending.append(op)
        return list(found)


def _cuts(op: ConcatOp) -> Iterator[_Cut]:
    start: Size = 0
    for piece in map(tensor_of, op.inputs):
        yield _Cut(piece.axes[op.dim], start, piece.shape[op.dim])
        start += piece.shape[op.dim]


def _address(piece: Access, whole: Access, cut: _Cut) -> None:
    """Give `piece` the strides of `whole`, and the offset at which `cut` starts."""
    strides = whole.actual_strides
    set_address(piece, strides, whole.offset + cut.start * strides[whole.view.axes.index(cut.axis)])
