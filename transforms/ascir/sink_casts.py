"""`ascir-sink-casts`: cast(concat(a, b)) -> concat(cast(a), cast(b))."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects.ascend.algebra import provably_equal, remainder
from ...dialects.ascend.sizes import Size
from ...dialects.ascir.cast import CastOp
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.layout import ConcatOp
from ...dialects.ascir.memory import LoadLike
from ...dialects.ascir.types import tensor_of
from ..base import rewrite, set_operands
from .gathered_concats import WORD_BYTES, ConcatAlgorithm, can_gather, columns, concats_gather
from .graph_pass import GraphPass, NodeNames, producer, same_layout, variant


@dataclass(frozen=True)
class SinkCasts(GraphPass):
    """Move the cast that follows a concat onto its operands, where the concat gains by it."""

    name = "ascir-sink-casts"

    concat_alg: ConcatAlgorithm | None = None
    """How the chip concatenates. By default `transpose` on 2201 and `gather` on 3510."""
    allow_lossy: bool = False
    """Delete every reverse cast, as upstream does, even one that rounds."""

    def rewrite_graph(self, graph: GraphOp) -> None:
        gathers = concats_gather(graph, self.concat_alg)
        scattered = _fed_by_scattered_loads(graph) if gathers else set[Operation]()
        rewrite(graph, _SinkCast(gathers, self.allow_lossy, scattered, NodeNames(graph)))


@dataclass
class _SinkCast(RewritePattern):
    gathers: bool
    allow_lossy: bool
    scattered: set[Operation]
    names: NodeNames

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConcatOp, rewriter: PatternRewriter) -> None:
        cast = op.y.get_user_of_unique_use()
        if not isinstance(cast, CastOp) or not same_layout(op.y, cast.y):
            return
        if not self._pays(op, cast):
            return
        pieces = {
            piece: self._source_undone(piece, cast) or self._cast_of(piece, cast, rewriter)
            for piece in dict.fromkeys(op.inputs)
        }
        set_operands(rewriter, op, [pieces[piece] for piece in op.inputs])
        rewriter.replace_all_uses_with(cast.y, op.y)
        rewriter.replace_value_with_new_type(op.y, cast.y.type)
        rewriter.erase(cast)
        for piece in pieces:
            if not piece.first_use:
                rewriter.erase(producer(piece))

    def _pays(self, op: ConcatOp, cast: CastOp) -> bool:
        if cast.target.itemsize < cast.source.itemsize:
            return not self.gathers or not _risks_alignment(op, cast) or can_gather(op)
        # A concat that gets no narrower gains only if all the casts go.
        return (
            self.gathers
            and op not in self.scattered
            and all(self._source_undone(piece, cast) for piece in op.inputs)
        )

    def _source_undone(self, piece: SSAValue, cast: CastOp) -> SSAValue | None:
        """Return what `piece` was cast from, if `cast` would only turn it back."""
        reverse = piece.owner
        if (
            isinstance(reverse, CastOp)
            and reverse.source is cast.target
            and same_layout(reverse.x, piece)
            and (self.allow_lossy or cast.undoes(reverse))
        ):
            return reverse.x
        return None

    def _cast_of(self, piece: SSAValue, cast: CastOp, rewriter: PatternRewriter) -> SSAValue:
        moved = variant(cast, [piece], [tensor_of(piece).with_dtype(cast.target)])
        return self.names.insert(rewriter, moved, producer(piece), "{}_cast_optimization_pass").y


def _risks_alignment(op: ConcatOp, cast: CastOp) -> bool:
    """Return whether an operand's rows may fill whole words before the cast, but not after."""
    return any(
        not remainder(count * cast.source.itemsize, WORD_BYTES)
        and remainder(count * cast.target.itemsize, WORD_BYTES) != 0
        for count in (columns(piece, op.dim) for piece in op.inputs)
    )


def _discontinuities(load: LoadLike) -> int:
    """Return how often the view jumps in memory, not counting its first dimension."""
    count = 0
    expected: Size = 1
    for extent, stride in reversed([*zip(load.view.shape, load.actual_strides, strict=True)][1:]):
        if extent != 1 and stride != 0:
            count += not provably_equal(stride, expected)
            expected = stride * extent
    return count


def _fed_by_scattered_loads(graph: GraphOp) -> set[Operation]:
    found: set[Operation] = set()
    for op in graph.body.ops:
        if any(operand.owner in found for operand in op.operands) or (
            isinstance(op, LoadLike) and _discontinuities(op) > 1
        ):
            found.add(op)
    return found
