"""Ops that move elements without changing them."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, result_def, traits_def, var_operand_def
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ..ascend.algebra import provably_differ
from ..ascend.attributes import format_list
from ..ascend.clauses import Int, Ints
from ..ascend.sizes import total
from .base import AscirOp, check_broadcasts, check_dims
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
        pieces, dim = [tensor_of(each) for each in self.inputs], self.dim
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
        return [first.with_shape((*first.shape[:dim], extent, *first.shape[dim + 1 :]))]

    def verify_(self) -> None:
        self.check_same_dtype(*self.operand_types, self.y.type)
        inferred, y = tensor_of(self.infer()[0]), tensor_of(self.y)
        # The joined dimension may lie on an axis of its own, so only the shape is checked.
        if y.rank != inferred.rank or any(map(provably_differ, y.shape, inferred.shape)):
            raise VerifyException(
                f"gives {format_list(inferred.shape)}, but its result is {format_list(y.shape)}"
            )
