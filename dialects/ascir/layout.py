"""Ops that move elements without changing them."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ..ascend.algebra import provably_differ
from ..ascend.attributes import format_list
from ..ascend.clauses import Int, Ints
from ..ascend.sizes import total
from .base import AscirOp, check_broadcasts, check_dims
from .pointwise import Pointwise
from .types import TensorType, tensor, tensor_of


@irdl_op_definition
class BroadcastOp(AscirOp):
    """`%y = ascir.broadcast %x : [s0, 8]` repeats `x` along its dimensions of extent 1."""

    name = "ascir.broadcast"
    x = operand_def(TensorType)
    y = result_def(TensorType)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        self.check_same_dtype(self.x.type, self.y.type)
        check_broadcasts(tensor_of(self.x), tensor_of(self.y))


@irdl_op_definition
class TransposeOp(AscirOp):
    """Dimension `i` of the result is dimension `perm[i]` of `x`, on the same axis."""

    name = "ascir.transpose"
    x = operand_def(TensorType)
    y = result_def(TensorType)
    perm = Ints()
    traits = traits_def(Pure())

    def infer(self) -> Sequence[Attribute]:
        x = tensor_of(self.x)
        if sorted(self.perm) != list(range(x.rank)):
            raise VerifyException(f"{format_list(self.perm)} does not permute {x.rank} dimensions")
        return [tensor(x.dtype, (x.shape[i] for i in self.perm), (x.axes[i] for i in self.perm))]

    def verify_(self) -> None:
        self.check_result_is_inferred()


def _joined(pieces: Sequence[TensorType], dim: int) -> TensorType:
    """Return the type of `pieces` joined along `dim`, or raise if they do not fit together."""
    first = pieces[0]
    check_dims([dim], first.rank)
    for piece in pieces:
        others = (i for i in range(first.rank) if i != dim)
        if piece.rank != first.rank or any(
            provably_differ(piece.shape[i], first.shape[i]) for i in others
        ):
            raise VerifyException(
                f"cannot join {format_list(first.shape)} and {format_list(piece.shape)} "
                f"along dimension {dim}"
            )
    extent = total(piece.shape[dim] for piece in pieces)
    return first.with_shape((*first.shape[:dim], extent, *first.shape[dim + 1 :]))


@irdl_op_definition
class ConcatOp(AscirOp):
    """The operands, joined in order along dimension `dim`."""

    name = "ascir.concat"
    inputs = var_operand_def(TensorType)
    y = result_def(TensorType)
    dim = Int()
    traits = traits_def(Pure())

    def infer(self) -> Sequence[Attribute]:
        if not self.inputs:
            raise VerifyException("needs at least one operand")
        return [_joined([tensor_of(piece) for piece in self.inputs], self.dim)]

    def verify_(self) -> None:
        self.check_same_dtype(*self.operand_types, self.y.type)
        self.check_result_shape(tensor_of(self.infer()[0]).shape)


@irdl_op_definition
class SplitOp(AscirOp):
    """`%a, %b = ascir.split %x dim 1 : [s0, 4], [s0, 8]`. `index` and `gid` are bookkeeping."""

    name = "ascir.split"
    x = operand_def(TensorType)
    outputs = var_result_def(TensorType)
    dim = Int()
    index = Int().optional()
    gid = Int().optional()
    traits = traits_def(Pure())

    def verify_(self) -> None:
        if not self.outputs:
            raise VerifyException("needs at least one result")
        self.check_same_dtype(self.x.type, *self.result_types)
        x = tensor_of(self.x)
        whole = _joined([tensor_of(output) for output in self.outputs], self.dim)
        # The results may stop short of the end of `x`.
        spare = x.shape[self.dim] - whole.shape[self.dim] if x.rank == whole.rank else -1
        if (isinstance(spare, int) and spare < 0) or any(
            provably_differ(x.shape[i], whole.shape[i]) for i in range(x.rank) if i != self.dim
        ):
            raise VerifyException(
                f"has results that add up to {format_list(whole.shape)}, "
                f"from {format_list(x.shape)}"
            )


class CopyOp(Pointwise):
    """The values stay; only their place or their alignment in the on-core buffer changes."""

    x = operand_def(TensorType)


@irdl_op_definition
class NopOp(CopyOp):
    name = "ascir.nop"


@irdl_op_definition
class Ub2ubOp(CopyOp):
    name = "ascir.ub2ub"


@irdl_op_definition
class PadOp(CopyOp):
    name = "ascir.pad"


@irdl_op_definition
class RemovePadOp(CopyOp):
    name = "ascir.remove_pad"
