"""Matrix products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Generic, NamedTuple, TypeVar

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, result_def, var_operand_def
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import BF16, E8M0, F16, F64, I32, I64, U64, DType
from ...numerics.modes import Mode
from ..ascend.attributes import format_list
from ..ascend.clauses import Choice, Flag, Number
from ..ascend.types import dtype_in, static_shape, tensor_type
from .base import PureOp, StaticShape, check_shape_of

_T = TypeVar("_T")


class Extras(NamedTuple, Generic[_T]):
    """The optional operands of a product, or what stands for them."""

    a_scale: _T | None
    b_scale: _T | None
    accumulator: _T | None
    bias: _T | None
    channel_scale: _T | None


class Matmul(PureOp):
    """`%c = tile.a_mul_b %a, %b, %bias to f32 trans_b has_bias relu`

    The result is `relu(accumulator + a @ b + bias) * scale`. Floats accumulate in f32 and integers
    in i32, and the result is rounded once. A further operand's dtype tells what it is:

    - two of e8m0 scale each 32 elements along K, [M, K/64, 2] for `a` and [K/64, N, 2] for `b`;
    - a [1, N] of 64-bit integers holds the bits of an f32 scale per column;
    - of the others, the last is the [1, N] bias under `has_bias`, and one more is an accumulator.

    `scale` is cut to 19 bits, as on the device. `tf32` rounds f32 operands to 10 mantissa bits.
    """

    TRANSPOSED: ClassVar[tuple[bool, bool]] = (False, False)
    ACCUMULATES: ClassVar[bool] = False
    a = operand_def(TensorType)
    b = operand_def(TensorType)
    extras = var_operand_def(TensorType)
    result = result_def(TensorType)
    trans_a = Flag()
    trans_b = Flag()
    trans_a_scale = Flag()
    trans_b_scale = Flag()
    has_bias = Flag()
    relu = Flag()
    scale = Number().optional()
    tf32 = Choice(Mode, Mode.NONE)

    @property
    def transposed(self) -> tuple[bool, bool]:
        """Whether `a` is stored as [K, M], and whether `b` is stored as [N, K]."""
        return self.trans_a or self.TRANSPOSED[0], self.trans_b or self.TRANSPOSED[1]

    @property
    def accumulates_in(self) -> DType:
        """The dtype in which the products are summed."""
        dtype = dtype_in(self.a)
        result = dtype_in(self.result) if self.results else dtype
        if dtype.is_float:
            return F64 if result is F64 else dtype.computed_in
        return I64 if max(dtype.bits, result.bits) > 32 else I32

    def extents(self) -> tuple[int | None, int | None, int | None]:
        """Return M, K and N, or raise if the operands cannot be multiplied."""
        for name, matrix in (("a left", self.a), ("a right", self.b)):
            check_shape_of(f"{name} operand", matrix, (None, None))
        (m, k), (rows, n) = (
            static_shape(matrix)[:: -1 if flipped else 1]
            for matrix, flipped in zip((self.a, self.b), self.transposed, strict=True)
        )
        if k != rows and None not in (k, rows):
            raise VerifyException(
                f"cannot multiply {format_list((m, k))} by {format_list((rows, n))}"
            )
        return m, k, n

    def roles(self, extras: Sequence[_T]) -> Extras[_T]:
        """Sort `extras`, which has an item for each further operand, by that operand's role."""
        scales: list[_T] = []
        channels: list[_T] = []
        addends: list[_T] = []
        for operand, extra in zip(self.extras, extras, strict=True):
            dtype = dtype_in(operand)
            is_channel = dtype is U64 or (dtype is I64 and self.accumulates_in is not I64)
            if dtype is E8M0:
                scales.append(extra)
            elif is_channel:
                channels.append(extra)
            else:
                addends.append(extra)
        if len(addends) < self.has_bias + self.ACCUMULATES:
            raise VerifyException(f"lacks its {'bias' if self.has_bias else 'accumulator'}")
        bias = addends.pop() if self.has_bias else None
        if len(scales) not in (0, 2) or len(channels) > 1 or len(addends) > 1:
            raise VerifyException(
                "takes at most two e8m0 scales, an accumulator, a bias and a 64-bit scale"
            )
        a_scale, b_scale = scales or (None, None)
        accumulator = addends[0] if addends else None
        channel_scale = channels[0] if channels else None
        return Extras(a_scale, b_scale, accumulator, bias, channel_scale)

    def infer(self) -> Sequence[Attribute]:
        m, k, n = self.extents()
        if dtype_in(self.a).is_float != dtype_in(self.b).is_float:
            raise VerifyException(f"cannot multiply {dtype_in(self.a)} by {dtype_in(self.b)}")
        if self.tf32 not in (Mode.NONE, Mode.RINT, Mode.ROUND):
            raise VerifyException(f"rounds to TF32 by rint or round, not by {self.tf32}")
        groups = k and -(-k // 64)
        shapes = Extras[StaticShape](
            (groups, m, 2) if self.trans_a_scale else (m, groups, 2),
            (n, groups, 2) if self.trans_b_scale else (groups, n, 2),
            (m, n),
            (1, n),
            (1, n),
        )
        extras = self.roles(self.extras)
        for name, operand, shape in zip(Extras._fields, extras, shapes, strict=True):
            if operand and shape:
                check_shape_of(f"its {name.replace('_', ' ')}", operand, shape)
        if self.scale is not None or extras.channel_scale:
            dtype = F16
        elif extras.accumulator:
            dtype = dtype_in(extras.accumulator)
        else:
            dtype = dtype_in(self.a) if dtype_in(self.a) in (F16, BF16) else self.accumulates_in
        return [tensor_type((m, n), dtype)]


@irdl_op_definition
class AMulBOp(Matmul):
    name = "tile.a_mul_b"


@irdl_op_definition
class AMulAccBOp(Matmul):
    """`%c = tile.a_mulacc_b %a, %b, %accumulator`: a later step of a tiled product."""

    name = "tile.a_mulacc_b"
    ACCUMULATES = True


@irdl_op_definition
class AMulBtOp(Matmul):
    name = "tile.a_mul_bt"
    UPSTREAM = "A_MUL_Bt"
    TRANSPOSED = (False, True)


@irdl_op_definition
class AMulAccBtOp(Matmul):
    name = "tile.a_mulacc_bt"
    UPSTREAM = "A_MULACC_Bt"
    TRANSPOSED = (False, True)
    ACCUMULATES = True


@irdl_op_definition
class AtMulBOp(Matmul):
    name = "tile.at_mul_b"
    UPSTREAM = "At_MUL_B"
    TRANSPOSED = (True, False)


@irdl_op_definition
class AtMulBtOp(Matmul):
    name = "tile.at_mul_bt"
    UPSTREAM = "At_MUL_Bt"
    TRANSPOSED = (True, True)
