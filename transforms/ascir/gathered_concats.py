"""What a concat needs in order to run as one gather, as it does on 3510."""

from __future__ import annotations

from typing import Literal

from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.algebra import provably_differ
from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.sizes import Size, product
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir.indexing import GatherOp
from ...dialects.ascir.layout import ConcatOp
from ...dialects.ascir.memory import LoadLike
from ...dialects.ascir.types import tensor_of

ConcatAlgorithm = Literal["transpose", "gather"]

WORD_BYTES = 4
_MAX_ROW_BYTES = 128
_MAX_COPIES = 3


def concats_gather(where: Operation, algorithm: ConcatAlgorithm | None) -> bool:
    """Return whether concats run as gathers: by `algorithm`, or else on the chip of `where`."""
    return algorithm == "gather" if algorithm else architecture_of(where).generation != 1


def columns(piece: SSAValue, dim: int) -> Size:
    """Return the length of a row of `piece`: the product of its extents from `dim` on."""
    return product(tensor_of(piece).shape[dim:])


def can_gather(op: ConcatOp) -> bool:
    """Return whether one gather can join the operands, which needs no alignment."""
    extents = [tensor_of(piece).shape[op.dim] for piece in op.inputs]
    row_bytes = columns(op.inputs[0], op.dim) * dtype_in(op.y).itemsize
    return (
        not any(provably_differ(extent, extents[0]) for extent in extents)
        and not (isinstance(row_bytes, int) and row_bytes > _MAX_ROW_BYTES)
        and len(positions_to_copy(op)) <= _MAX_COPIES
    )


def positions_to_copy(op: ConcatOp) -> list[int]:
    """Return the operands that must be copied first, so that all lie side by side in one place.

    That place is the queue of the loads if all are loads, and else the buffer of computed values.
    """
    computed: dict[SSAValue, int] = {}
    for position, piece in enumerate(op.inputs):
        if not isinstance(piece.owner, LoadLike | GatherOp):
            computed.setdefault(piece, position)
    return sorted(set(range(len(op.inputs))) - set(computed.values())) if computed else []
