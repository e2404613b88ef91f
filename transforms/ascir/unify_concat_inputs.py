"""`ascir-unify-concat-inputs`: copies that let a concat of short rows run as one gather."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects.ascend.algebra import remainder
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.layout import ConcatOp, Ub2ubOp
from ...dialects.ascir.types import tensor_of
from ..base import rewrite, set_operands
from .check_dtypes import chip_takes
from .gathered_concats import (
    WORD_BYTES,
    ConcatAlgorithm,
    can_gather,
    columns,
    concats_gather,
    positions_to_copy,
)
from .graph_pass import GraphPass, NodeNames, is_outermost, producer


@dataclass(frozen=True)
class UnifyConcatInputs(GraphPass):
    """Copy the loads among a concat's computed operands, and each repeat of an operand."""

    name = "ascir-unify-concat-inputs"

    concat_alg: ConcatAlgorithm | None = None
    """How the chip concatenates. By default `transpose` on 2201 and `gather` on 3510."""

    def rewrite_graph(self, graph: GraphOp) -> None:
        if concats_gather(graph, self.concat_alg):
            rewrite(graph, _CopyInputs(NodeNames(graph)))


@dataclass
class _CopyInputs(RewritePattern):
    names: NodeNames

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConcatOp, rewriter: PatternRewriter) -> None:
        dtype = dtype_in(op.y)
        if is_outermost(op.dim, tensor_of(op.y).shape):
            return
        # Rows of whole words are scattered as fast as they would be gathered.
        if remainder(columns(op.inputs[0], op.dim) * dtype.itemsize, WORD_BYTES) == 0:
            return
        if not can_gather(op) or not chip_takes(op, Ub2ubOp, dtype):
            return
        pieces = list(op.inputs)
        for position in positions_to_copy(op):
            piece, pattern = pieces[position], f"{{}}_ub_cpy_input_{position}"
            pieces[position] = self.names.insert(
                rewriter, Ub2ubOp(piece), producer(piece), pattern
            ).y
        set_operands(rewriter, op, pieces)
