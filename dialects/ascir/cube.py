"""Matrix products and convolutions.

Products accumulate in f32, take the bias and the ReLU there, and round once. `enable_hf32` only
permits a loss of precision, and the two offsets concern integer data, which these ops do not take:
all three are kept and change nothing.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, result_def, traits_def
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ..ascend.algebra import provably_differ
from ..ascend.attributes import format_list
from ..ascend.clauses import Flag, Int
from ..ascend.shapes import swap_last_two
from ..ascend.sizes import Shape
from ..ascend.types import dtype_in
from .base import AscirOp
from .types import TensorType, tensor, tensor_of


class CubeOp(AscirOp):
    """An op of the cube unit, which is the matrix multiplier of an AI Core."""

    y = result_def(TensorType)
    has_relu = Flag()
    offset_x = Int(0)
    enable_hf32 = Flag()
    traits = traits_def(Pure())

    @property
    def added(self) -> SSAValue | None:
        """The bias, in the variants that have one."""
        return getattr(self, "bias", None)

    def result_shape(self) -> Shape:
        """Return the shape that the operands imply, or raise if they do not fit together."""
        raise NotImplementedError

    def check_bias(self, bias: Shape) -> None:
        """Raise `VerifyException` unless a bias of this shape can be added to the result."""
        raise NotImplementedError

    def infer(self) -> Sequence[Attribute]:
        return [tensor(dtype_in(self.operands[0]), self.result_shape())]

    def verify_(self) -> None:
        self.check_same_dtype(*self.operand_types[:2])
        if not (dtype := dtype_in(self.operands[0])).is_float:
            raise VerifyException(f"cannot take {dtype} operands")
        self.check_result_shape(self.result_shape())
        if self.added is not None:
            self.check_bias(tensor_of(self.added).shape)


class ProductOp(CubeOp):
    """`[..., m, k] @ [..., k, n]`. Batches and the bias broadcast by position, as in numpy."""

    @property
    def transposes(self) -> tuple[bool, bool]:
        """For the left and the right operand, whether its last two dimensions are exchanged."""
        raise NotImplementedError

    def result_shape(self) -> Shape:
        shapes = [tensor_of(operand).shape for operand in self.operands[:2]]
        left, right = map(swap_last_two, shapes, self.transposes)
        batch = _broadcast(left[:-2], right[:-2])
        if min(map(len, shapes)) < 2 or batch is None or provably_differ(left[-1], right[-2]):
            raise VerifyException(f"cannot multiply {format_list(left)} by {format_list(right)}")
        return (*batch, left[-2], right[-1])

    def check_bias(self, bias: Shape) -> None:
        shape = self.result_shape()
        whole = _broadcast(shape, bias)
        if whole is None or len(bias) > len(shape) or any(map(provably_differ, whole, shape)):
            raise VerifyException(f"cannot add a bias {format_list(bias)} to {format_list(shape)}")


def _broadcast(a: Shape, b: Shape) -> Shape | None:
    a, b = (1,) * (len(b) - len(a)) + a, (1,) * (len(a) - len(b)) + b
    pairs = list(zip(a, b, strict=True))
    if any(1 not in pair and provably_differ(*pair) for pair in pairs):
        return None
    return tuple(n if m == 1 else m for m, n in pairs)


class MatMulLike(ProductOp):
    transpose_x1 = Flag()
    transpose_x2 = Flag()

    @property
    def transposes(self) -> tuple[bool, bool]:
        return self.transpose_x1, self.transpose_x2


class BatchMatMulLike(ProductOp):
    adj_x1 = Flag()
    adj_x2 = Flag()

    @property
    def transposes(self) -> tuple[bool, bool]:
        return self.adj_x1, self.adj_x2


@irdl_op_definition
class MatMulOp(MatMulLike):
    name = "ascir.mat_mul"
    x1 = operand_def(TensorType)
    x2 = operand_def(TensorType)


@irdl_op_definition
class MatMulBiasOp(MatMulLike):
    name = "ascir.mat_mul_bias"
    x1 = operand_def(TensorType)
    x2 = operand_def(TensorType)
    bias = operand_def(TensorType)


@irdl_op_definition
class MatMulOffsetOp(MatMulLike):
    name = "ascir.mat_mul_offset"
    x1 = operand_def(TensorType)
    x2 = operand_def(TensorType)
    offset_w = operand_def(TensorType)


@irdl_op_definition
class MatMulOffsetBiasOp(MatMulLike):
    name = "ascir.mat_mul_offset_bias"
    x1 = operand_def(TensorType)
    x2 = operand_def(TensorType)
    bias = operand_def(TensorType)
    offset_w = operand_def(TensorType)


@irdl_op_definition
class BatchMatMulOp(BatchMatMulLike):
    name = "ascir.batch_mat_mul"
    x1 = operand_def(TensorType)
    x2 = operand_def(TensorType)


@irdl_op_definition
class BatchMatMulBiasOp(BatchMatMulLike):
    name = "ascir.batch_mat_mul_bias"
    x1 = operand_def(TensorType)
    x2 = operand_def(TensorType)
    bias = operand_def(TensorType)


@irdl_op_definition
class BatchMatMulOffsetOp(BatchMatMulLike):
    name = "ascir.batch_mat_mul_offset"
    x1 = operand_def(TensorType)
    x2 = operand_def(TensorType)
    offset_w = operand_def(TensorType)


@irdl_op_definition
class BatchMatMulOffsetBiasOp(BatchMatMulLike):
    name = "ascir.batch_mat_mul_offset_bias"
    x1 = operand_def(TensorType)
    x2 = operand_def(TensorType)
    bias = operand_def(TensorType)
    offset_w = operand_def(TensorType)
