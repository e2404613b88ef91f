"""Ops that rearrange, repeat or pad elements."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, result_def, var_operand_def
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import U8, DType
from ..ascend.attributes import format_list
from ..ascend.clauses import Flag, Int, Ints, Number, OneSize
from ..ascend.types import dtype_in, static_shape, tensor_type
from .base import (
    OnAxis,
    PureOp,
    check_axis,
    check_keeps_dtype,
    check_shape_of,
    resized,
    shapes_agree,
)
from .tiling import IterationSpace, alike, axes_of, broadcasting, space


def last_extent(value: SSAValue) -> int | None:
    """Return the extent of the last axis, or raise for a tensor of rank 0."""
    if not (shape := static_shape(value)):
        raise VerifyException("cannot take a tensor of rank 0")
    return shape[-1]


def divided(value: SSAValue, parts: int, dtype: DType | None = None) -> TensorType:
    """The type of one of `parts` equal parts of the last axis."""
    extent = last_extent(value)
    if extent and extent % parts:
        raise VerifyException(f"needs a last axis that is a multiple of {parts}, found {extent}")
    return resized(value, -1, extent and extent // parts, dtype)


class Layout(PureOp):
    x = operand_def(TensorType)
    result = result_def(TensorType)

    def verify_(self) -> None:
        super().verify_()
        check_keeps_dtype(self)


class Broadcast(Layout):
    """`%y = tile.expand %x : tensor<8x32xf32>` repeats each axis of extent 1."""

    def verify_(self) -> None:
        super().verify_()
        source, target = static_shape(self.x), static_shape(self.result)
        if not shapes_agree([None if n == 1 else n for n in source], target):
            raise VerifyException(f"cannot expand {format_list(source)} to {format_list(target)}")


@irdl_op_definition
class ExpandOp(Broadcast):
    name = "tile.expand"

    def iteration_space(self) -> IterationSpace:
        return broadcasting(self)


@irdl_op_definition
class BrcbOp(Broadcast):
    name = "tile.brcb"


class Reordering(Layout):
    def permutation(self) -> Sequence[int]:
        """For each axis of the result, the axis of `x` that it was."""
        raise NotImplementedError

    def infer(self) -> Sequence[Attribute]:
        shape = static_shape(self.x)
        return [tensor_type([shape[axis] for axis in self.permutation()], dtype_in(self.x))]

    def iteration_space(self) -> IterationSpace:
        return space([axes_of(self)], self.permutation())


class Transpose(Reordering):
    """`%y = tile.transpose_vnchwconv %x axes [0, 1]` swaps two axes."""

    axes = Ints()

    def permutation(self) -> Sequence[int]:
        order = list(range(len(static_shape(self.x))))
        if len(self.axes) != 2:
            raise VerifyException(f"swaps two axes, not {format_list(self.axes)}")
        for axis in self.axes:
            check_axis(axis, len(order))
        first, second = self.axes
        order[first], order[second] = second, first
        return order


@irdl_op_definition
class TransposeVnchwconvOp(Transpose):
    name = "tile.transpose_vnchwconv"


@irdl_op_definition
class TransposeMoveInOp(Transpose):
    name = "tile.transpose_movein"


@irdl_op_definition
class TransposeMoveOutOp(Transpose):
    name = "tile.transpose_moveout"


class Permute(Reordering):
    """`%y = tile.permute %x perm [2, 0, 1]` is `numpy.transpose`."""

    perm = Ints()

    def permutation(self) -> Sequence[int]:
        rank = len(static_shape(self.x))
        if sorted(self.perm) != list(range(rank)):
            raise VerifyException(f"has {format_list(self.perm)} for an order of {rank} axes")
        return self.perm


@irdl_op_definition
class PermuteOp(Permute):
    name = "tile.permute"


@irdl_op_definition
class PermuteElementOp(Permute):
    name = "tile.permute_element"


@irdl_op_definition
class PadOp(Layout):
    """`%y = tile.pad %x, 0.5 right 3 bottom 1` appends columns and rows to the valid block."""

    name = "tile.pad"
    scalar = Number(bare=True)
    right = Int(0)
    bottom = Int(0)

    def padding(self) -> Sequence[int]:
        """Return by how much each axis grows."""
        rank = len(static_shape(self.x))
        if min(self.right, self.bottom) < 0:
            raise VerifyException("cannot pad by a negative amount")
        check_axis(1 if self.bottom else 0, rank)
        return [*[0] * rank, self.bottom, self.right][-rank:]

    def infer(self) -> Sequence[Attribute]:
        extents = zip(static_shape(self.x), self.padding(), strict=True)
        shape = [None if n is None else n + more for n, more in extents]
        return [tensor_type(shape, dtype_in(self.x))]

    def iteration_space(self) -> IterationSpace:
        return alike(self)


@irdl_op_definition
class FillPadOp(Layout):
    """Fills all that lies outside the valid block with the scalar, and makes it valid."""

    name = "tile.fillpad"
    scalar = Number(bare=True)

    def infer(self) -> Sequence[Attribute]:
        return [self.x.type]

    def iteration_space(self) -> IterationSpace:
        return alike(self)


@irdl_op_definition
class TriulOp(Layout):
    """`%y = tile.triul %x upper diagonal 1` is `numpy.triu`, and without `upper`, `numpy.tril`."""

    name = "tile.triul"
    upper = Flag()
    diagonal = OneSize(0)

    def infer(self) -> Sequence[Attribute]:
        check_axis(1, len(static_shape(self.x)))
        return [self.x.type]

    def iteration_space(self) -> IterationSpace:
        return alike(self)


@irdl_op_definition
class ConcatOp(OnAxis):
    """The valid blocks, joined along an axis. PyPTO's own front end writes assembles instead."""

    name = "tile.concat"
    first = operand_def(TensorType)
    others = var_operand_def(TensorType)
    result = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        for other in self.others:
            check_shape_of("operands", other, static_shape(resized(self.first, self.dim, None)))
        extents = [static_shape(tensor)[self.dim] for tensor in self.tensors]
        total = None if None in extents else sum(filter(None, extents))
        return [resized(self.first, self.dim, total)]

    def iteration_space(self) -> IterationSpace:
        return alike(self, self.dim)


@irdl_op_definition
class PackOp(PureOp):
    """The little-endian bytes of the last axis, as u8."""

    name = "tile.pack"
    RETYPES = False
    x = operand_def(TensorType)
    result = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        extent = last_extent(self.x)
        return [resized(self.x, -1, extent and extent * dtype_in(self.x).itemsize, U8)]


@irdl_op_definition
class UnpackOp(PureOp):
    """`%y = tile.unpack %bytes : tensor<4xf32>` undoes `tile.pack`."""

    name = "tile.unpack"
    x = operand_def(TensorType)
    result = result_def(TensorType)

    def verify_(self) -> None:
        super().verify_()
        if dtype_in(self.x) is not U8:
            raise VerifyException(f"unpacks u8, not {dtype_in(self.x)}")
        shape = static_shape(divided(self.x, dtype_in(self.result).itemsize))
        check_shape_of("a result", self.result, shape)


class Shuffle(PureOp):
    RETYPES = False
    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)
    first = result_def(TensorType)
    second = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        last_extent(self.lhs)  # This refuses rank 0.
        check_shape_of("operands", self.rhs, static_shape(self.lhs))
        return [self.lhs.type, self.lhs.type]

    def iteration_space(self) -> IterationSpace:
        return alike(self, -1)


@irdl_op_definition
class InterleaveOp(Shuffle):
    """The two halves of the rows `lhs[0], rhs[0], lhs[1], rhs[1], ...`."""

    name = "tile.interleave"


@irdl_op_definition
class DeinterleaveOp(Shuffle):
    """The even and the odd elements of the rows of `lhs` followed by those of `rhs`."""

    name = "tile.deinterleave"


@irdl_op_definition
class DeinterleaveSingleOp(PureOp):
    """The even and the odd elements of each row."""

    name = "tile.deinterleave_single"
    RETYPES = False
    x = operand_def(TensorType)
    first = result_def(TensorType)
    second = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        return [divided(self.x, 2)] * 2

    def iteration_space(self) -> IterationSpace:
        return alike(self, -1)
