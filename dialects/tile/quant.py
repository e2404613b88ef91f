"""Quantisation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, opt_operand_def, result_def
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import E2M1, E4M3FN, E8M0, F32, I8, U8, DType
from ..ascend.clauses import Flag, Int
from ..ascend.types import dtype_in, static_shape, tensor_type
from .base import OnAxis, check_shape_of
from .tiling import IterationSpace, alike, axes_of, space

MX_GROUP = 32
"""How many elements share a scale in the microscaling formats."""


class RowScaled(OnAxis):
    """An op whose further operands hold a number per row: they lack `axis`, or have it as 1."""

    GIVES: ClassVar[DType]
    x = operand_def(TensorType)
    scale = operand_def(TensorType)
    result = result_def(TensorType)
    axis = Int(-1)

    def infer(self) -> Sequence[Attribute]:
        shape = static_shape(self.x)
        for tensor in self.tensors[1:]:
            kept = [1] if len(static_shape(tensor)) == len(shape) else []
            rows = (*shape[: self.dim], *kept, *shape[self.dim + 1 :])
            check_shape_of("a scale and a zero point", tensor, rows)
        return [tensor_type(shape, self.GIVES)]

    def verify_(self) -> None:
        super().verify_()
        if self.GIVES.is_integer and not dtype_in(self.result).is_integer:
            raise VerifyException(f"gives integers, not {dtype_in(self.result)}")

    def iteration_space(self) -> IterationSpace:
        axes = axes_of(self, self.dim)
        rows = [axis for axis in axes if axis is not None]
        scales = [axes if len(static_shape(x)) == len(axes) else rows for x in self.tensors[1:]]
        return space([axes_of(self), *scales], axes_of(self))


@irdl_op_definition
class QuantizeSymOp(RowScaled):
    """`x * scale`, rounded to even and clamped to i8."""

    name = "tile.quantize_sym"
    GIVES = I8


@irdl_op_definition
class QuantizeAsymOp(RowScaled):
    """`x * scale + zero`, rounded to even and clamped to u8."""

    name = "tile.quantize_asym"
    GIVES = U8
    x = operand_def(TensorType)
    scale = operand_def(TensorType)
    zero = operand_def(TensorType)


@irdl_op_definition
class DequantizeOp(RowScaled):
    """`(x - zero) * scale`, in f32."""

    name = "tile.dequantize"
    GIVES = F32
    x = operand_def(TensorType)
    scale = operand_def(TensorType)
    zero = opt_operand_def(TensorType)


@irdl_op_definition
class QuantMxOp(OnAxis):
    """`%q, %e = tile.quant_mx %x to e2m1`: each 32 elements along `axis` share an e8m0 scale.

    The scale follows the OCP rule, or with `round_up` is the least that avoids clamping. Along the
    last axis, `%e` is [..., M, N/32], or [..., M * N/32] if `flat`. Along the one before, it is
    [..., M/64, N * 2], with the scales of two neighbouring groups side by side.
    """

    name = "tile.quant_mx"
    x = operand_def(TensorType)
    result = result_def(TensorType)
    scales = result_def(TensorType)
    axis = Int(-1)
    round_up = Flag()
    flat = Flag()

    def infer(self) -> Sequence[Attribute]:
        shape = static_shape(self.x)
        extent = shape[self.dim]
        if self.dim == len(shape) - 1:
            scales = [*shape[:-1], extent and -(-extent // MX_GROUP)]
            if self.flat:
                scales[-2:] = [
                    None if None in scales[-2:] else math.prod(n or 0 for n in scales[-2:])
                ]
        elif self.dim == len(shape) - 2:
            scales = [
                *shape[:-2],
                extent and -(-extent // (2 * MX_GROUP)),
                shape[-1] and shape[-1] * 2,
            ]
        else:
            raise VerifyException(f"quantises one of the last two axes, not axis {self.axis}")
        return [tensor_type(shape, E4M3FN), tensor_type(scales, E8M0)]

    def verify_(self) -> None:
        super().verify_()
        if dtype_in(self.result) not in (E4M3FN, E2M1):
            raise VerifyException(f"gives e4m3fn or e2m1, not {dtype_in(self.result)}")

    def iteration_space(self) -> IterationSpace | None:
        return None if self.flat else alike(self, self.dim, -1)
