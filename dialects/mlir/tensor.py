"""The `tensor` ops that xDSL lacks, or verifies more strictly than MLIR does."""

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, TensorType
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


OPS = [ExpandShapeOp, PadOp, GenerateOp]
