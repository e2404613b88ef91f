"""`ascir-sink-casts`: cast(concat(a, b)) -> concat(cast(a), cast(b))."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects.ascend.algebra import provably_differ, provably_equal, remainder
from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.sizes import Size, product
from ...dialects.ascir.cast import CastOp
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.layout import ConcatOp
from ...dialects.ascir.memory import LoadLike
from ...dialects.ascir.types import tensor_of
from ..base import rewrite, set_operands
from .graph_pass import GraphPass, NodeNames, producer, same_layout, sole_user, variant

_WORD_BYTES = 4
_MAX_GATHERED_ROW_BYTES = 128
_MAX_GATHER_COPIES = 3


@dataclass(frozen=True)
class SinkCasts(GraphPass):
    """Move the cast that follows a concat onto its operands, where the concat gains by it."""

    name = "ascir-sink-casts"

    concat_alg: Literal["transpose", "gather"] | None = None
    """How the chip concatenates. By default `transpose` on 2201 and `gather` on 3510."""
    allow_lossy: bool = False
    """Delete every reverse cast, as upstream does, even one that rounds."""

    def rewrite_graph(self, graph: GraphOp) -> None:
        default = "transpose" if architecture_of(graph).generation == 1 else "gather"
        gathers = (self.concat_alg or default) == "gather"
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
        cast = sole_user(op.y)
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
            return not self.gathers or not _risks_alignment(op, cast) or _can_gather(op, cast)
        # A concat that gets no narrower gains only if all the casts go.
        return (
            self.gathers
            and op not in self.scattered
            and all(self._source_undone(piece, cast) for piece in op.inputs)
        )

    def _source_undone(self, piece: SSAValue, cast: CastOp) -> SSAValue | None:
        """What `piece` was cast from, if `cast` would only turn it back."""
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


def _columns(piece: SSAValue, dim: int) -> Size:
    return product(tensor_of(piece).shape[dim:])


def _risks_alignment(op: ConcatOp, cast: CastOp) -> bool:
    """Whether some operand's rows may fill whole words before the cast, and may not after it."""
    return any(
        not remainder(columns * cast.source.itemsize, _WORD_BYTES)
        and remainder(columns * cast.target.itemsize, _WORD_BYTES) != 0
        for columns in (_columns(piece, op.dim) for piece in op.inputs)
    )


def _can_gather(op: ConcatOp, cast: CastOp) -> bool:
    """Whether one gather can join the operands, which needs no alignment."""
    extents = [tensor_of(piece).shape[op.dim] for piece in op.inputs]
    columns = _columns(op.inputs[0], op.dim)
    return (
        not any(provably_differ(extent, extents[0]) for extent in extents)
        and not (
            isinstance(columns, int) and columns * cast.source.itemsize > _MAX_GATHERED_ROW_BYTES
        )
        and _copies_needed(op.inputs) <= _MAX_GATHER_COPIES
    )


def _copies_needed(pieces: Sequence[SSAValue]) -> int:
    """A gather reads from one place: memory if all are loads, and else one on-chip buffer."""
    computed = {piece for piece in pieces if not isinstance(piece.owner, LoadLike)}
    return len(pieces) - len(computed) if computed else 0


def _discontinuities(load: LoadLike) -> int:
    """How often the view jumps in memory, not counting its first dimension."""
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
