"""The families of elementwise ops. Operands are matched by axis, and are never promoted."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute
from xdsl.irdl import operand_def, result_def, traits_def
from xdsl.traits import Pure

from ...numerics.dtypes import DType
from ..ascend.families import Elementwise
from ..ascend.types import dtype_in
from .base import AscirOp, check_broadcasts
from .types import TensorType, tensor_of


class Pointwise(AscirOp):
    """The result has the axes of the first operand of full rank, and the extents of all."""

    y = result_def(TensorType)
    traits = traits_def(Pure())

    def result_dtype(self) -> DType:
        """Return the dtype of the result, unless `to` gives another."""
        return dtype_in(self.operands[0])

    def infer(self) -> Sequence[Attribute]:
        operands = [tensor_of(operand) for operand in self.operands]
        widest = max(operands, key=lambda operand: operand.rank)
        extents = dict(zip(widest.axes, widest.shape, strict=True))
        for operand in operands:
            for axis, extent in zip(operand.axes, operand.shape, strict=True):
                if extents.get(axis) == 1:
                    extents[axis] = extent
        return [widest.with_shape(extents.values()).with_dtype(self.result_dtype())]

    def check_dtypes(self) -> None:
        """Raise `VerifyException` unless the dtypes fit the op. By default all must be the same."""
        self.check_same_dtype(*self.operand_types, self.y.type)

    def verify_(self) -> None:
        self.check_dtypes()
        for operand in self.operands:
            check_broadcasts(tensor_of(operand), tensor_of(self.y))


class UnaryOp(Pointwise, Elementwise):
    x = operand_def(TensorType)


class BinaryOp(Pointwise, Elementwise):
    x1 = operand_def(TensorType)
    x2 = operand_def(TensorType)


class TernaryOp(Pointwise, Elementwise):
    x1 = operand_def(TensorType)
    x2 = operand_def(TensorType)
    x3 = operand_def(TensorType)
