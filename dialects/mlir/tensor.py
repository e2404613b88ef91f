"""The `tensor` ops that xDSL lacks, or verifies otherwise than MLIR does."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IndexType, TensorType
from xdsl.ir import SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import RecursiveMemoryEffect, SingleBlockImplicitTerminator
from xdsl.utils.exceptions import VerifyException

from ..ascend.types import static_shape


class ExpandShapeOp(tensor.ExpandShapeOp):
    def verify_(self) -> None:
        """A tensor of rank 0 may become one whose extents are all 1."""
        self.get_irdl_definition().verify(self)
        _check_dynamic_entries(self.static_output_shape, self.dynamic_output_shape)
        if static_shape(self.src) or set(static_shape(self.result)) != {1}:
            super().verify_()


class PadOp(tensor.PadOp):
    def verify_(self) -> None:
        """The result may have a static extent where the source or the padding has none."""
        self.get_irdl_definition().verify(self)
        lists = (self.static_low.get_values(), self.static_high.get_values())
        shapes = (static_shape(self.source), static_shape(self.result))
        if (
            len({len(per_dimension) for per_dimension in (*lists, *shapes, self.region.block.args)})
            > 1
        ):
            raise VerifyException("needs a low, a high and a block argument for each dimension")
        _check_dynamic_entries(self.static_low, self.low)
        _check_dynamic_entries(self.static_high, self.high)


class ExtractSliceOp(tensor.ExtractSliceOp):
    def verify_(self) -> None:
        self.get_irdl_definition().verify(self)
        _check_slice(self, self.source, self.result)


class InsertSliceOp(tensor.InsertSliceOp):
    def verify_(self) -> None:
        self.get_irdl_definition().verify(self)
        _check_slice(self, self.dest, self.source)


def _check_slice(op: ExtractSliceOp | InsertSliceOp, whole: SSAValue, part: SSAValue) -> None:
    """Raise unless the op's offsets, sizes and strides describe `part` as a slice of `whole`."""
    for static, dynamic in (
        (op.static_offsets, op.offsets),
        (op.static_sizes, op.sizes),
        (op.static_strides, op.strides),
    ):
        if len(static) != len(static_shape(whole)):
            raise VerifyException("needs an offset, a size and a stride for each dimension")
        _check_dynamic_entries(static, dynamic)
    sizes = [None if size == DYNAMIC_INDEX else size for size in op.static_sizes.get_values()]
    # The slice's type may leave out extents of 1.
    stated, typed = ([n for n in shape if n != 1] for shape in (sizes, static_shape(part)))
    if stated != typed or len(static_shape(part)) > len(sizes):
        raise VerifyException(f"has sizes that do not give the type {part.type}")


def _check_dynamic_entries(static: DenseArrayBase[Any], dynamic: Sequence[SSAValue]) -> None:
    if list(static.get_values()).count(DYNAMIC_INDEX) != len(dynamic):
        raise VerifyException("needs one operand for each size that it leaves open")


@irdl_op_definition
class GenerateOp(IRDLOperation):
    """The tensor whose elements its region gives, from their positions."""

    name = "tensor.generate"
    dynamic_sizes = var_operand_def(IndexType)
    result = result_def(TensorType)
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect(), SingleBlockImplicitTerminator(tensor.YieldOp))
    assembly_format = "$dynamic_sizes $body attr-dict `:` type($result)"

    def verify_(self) -> None:
        shape = self.result.type.get_shape()
        if len(self.dynamic_sizes) != shape.count(DYNAMIC_INDEX):
            raise VerifyException("needs an operand for each dynamic extent")
        if len(self.body.block.args) != len(shape):
            raise VerifyException("needs a block argument for each dimension")


OPS = [ExpandShapeOp, ExtractSliceOp, InsertSliceOp, PadOp, GenerateOp]
