"""The tile framework's comparisons, truth values and selection.

Truth is bool, or packed: 8 elements of the last axis to a u8, with the first in bit 0.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import BOOL, F32, U8, DType
from ..ascend.attributes import format_list
from ..ascend.clauses import Choice, Flag, Number
from ..ascend.families import REALS, Elementwise
from ..ascend.types import dtype_in, static_shape, tensor_type
from .pointwise import BinaryOp, Pointwise, UnaryOp
from .tiling import IterationSpace, broadcasting


class Relation(StrEnum):
    """The relation that a comparison tests, in the order of upstream's `cmp_operation`."""

    EQ = "eq"
    NE = "ne"
    LT = "lt"
    LE = "le"
    GT = "gt"
    GE = "ge"


class Predicate(Pointwise, Elementwise):
    KINDS = REALS

    def result_dtype(self) -> DType:
        return BOOL


class CompareOp(Predicate):
    MATHS = "compare"

    relation = Choice(Relation, bare=True)
    packed = Flag()

    def infer(self) -> Sequence[Attribute]:
        types = super().infer()
        if not self.packed:
            return types
        shape = static_shape(types[0])
        if not shape or (shape[-1] or 0) % 8:
            raise VerifyException(f"cannot pack the last axis of {format_list(shape)} in eights")
        return [tensor_type((*shape[:-1], shape[-1] and shape[-1] // 8), U8)]

    def iteration_space(self) -> IterationSpace:
        return broadcasting(self, -1) if self.packed else broadcasting(self)


@irdl_op_definition
class CmpOp(CompareOp, BinaryOp):
    """`%m = tile.cmp %a, %b, lt`"""

    name = "tile.cmp"


@irdl_op_definition
class CmpsOp(CompareOp, UnaryOp):
    """`%m = tile.cmps %a, 0.1, eq`. The scalar is rounded to a float operand's dtype first."""

    name = "tile.cmps"
    scalar = Number(bare=True)


@irdl_op_definition
class IsNanOp(Predicate, UnaryOp):
    name = "tile.isnan"
    MATHS = "isnan"


@irdl_op_definition
class IsFiniteOp(Predicate, UnaryOp):
    name = "tile.isfinite"
    MATHS = "isfinite"


@irdl_op_definition
class SignBitOp(Predicate, UnaryOp):
    name = "tile.signbit"
    MATHS = "signbit"


@irdl_op_definition
class LogicalNotOp(Predicate, UnaryOp):
    name = "tile.logicalnot"
    MATHS = "logical_not"


@irdl_op_definition
class LogicalAndOp(Predicate, BinaryOp):
    name = "tile.logicaland"
    MATHS = "logical_and"


class WhereOp(Pointwise, Elementwise):
    """The first choice where the condition is true, else the second. A u8 condition is packed.

    In the op's name, `t` is a choice that is a tensor and `s` one that is a scalar.
    """

    MATHS = "select"
    KINDS = REALS

    @property
    def packed(self) -> bool:
        """Whether the condition holds eight truth values in each byte."""
        return dtype_in(self.operands[0]) is U8

    @property
    def scalars(self) -> tuple[float | None, float | None]:
        """The two choices, with `None` for one that is a tensor."""
        return None, None

    def result_dtype(self) -> DType:
        return dtype_in(self.tensors[1]) if len(self.tensors) > 1 else F32

    def broadcast_types(self) -> Sequence[Attribute]:
        condition, *choices = self.tensor_types
        if self.packed:
            if not (shape := static_shape(condition)):
                raise VerifyException("needs a last axis on its packed condition")
            condition = tensor_type((*shape[:-1], shape[-1] and shape[-1] * 8), BOOL)
        return [condition, *choices]

    def iteration_space(self) -> IterationSpace:
        return broadcasting(self, -1) if self.packed else broadcasting(self)


@irdl_op_definition
class WhereTTOp(WhereOp):
    name = "tile.where_tt"
    condition = operand_def(TensorType)
    x = operand_def(TensorType)
    y = operand_def(TensorType)


@irdl_op_definition
class WhereTSOp(WhereOp):
    name = "tile.where_ts"
    condition = operand_def(TensorType)
    x = operand_def(TensorType)
    scalar = Number(bare=True)

    @property
    def scalars(self) -> tuple[float | None, float | None]:
        return None, self.scalar


@irdl_op_definition
class WhereSTOp(WhereOp):
    """`%r = tile.where_st %c, %y, 1.0` gives 1.0 where `c` is true."""

    name = "tile.where_st"
    condition = operand_def(TensorType)
    y = operand_def(TensorType)
    scalar = Number(bare=True)

    @property
    def scalars(self) -> tuple[float | None, float | None]:
        return self.scalar, None


@irdl_op_definition
class WhereSSOp(WhereOp):
    """`%r = tile.where_ss %c, 1.0, 0.0 to f16`"""

    name = "tile.where_ss"
    condition = operand_def(TensorType)
    first = Number(bare=True)
    second = Number(bare=True)

    @property
    def scalars(self) -> tuple[float | None, float | None]:
        return self.first, self.second
