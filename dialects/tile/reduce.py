"""Reductions and scans. Narrow floats are combined in f32 and rounded once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, result_def, var_operand_def

from ...numerics.dtypes import BF16, I32
from ..ascend.clauses import Int, Number
from ..ascend.types import static_shape, tensor_type
from .base import OnAxis, PureOp, check_holds_indices, check_rank, check_shape_of, resized
from .tiling import IterationSpace, alike, broadcasting


class Reduction(OnAxis):
    """`%s = tile.rowsum_single %x axis 1`. The axis stays, with extent 1.

    Tiling turns a `_single` op into a `line` op where the axis is not the last.
    """

    COMBINER: ClassVar[str]
    x = operand_def(TensorType)
    result = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        return [resized(self.x, self.dim, 1)]


@irdl_op_definition
class RowSumSingleOp(Reduction):
    name = "tile.rowsum_single"
    COMBINER = "sum"


@irdl_op_definition
class RowMaxSingleOp(Reduction):
    name = "tile.rowmax_single"
    COMBINER = "max"


@irdl_op_definition
class RowMinSingleOp(Reduction):
    name = "tile.rowmin_single"
    COMBINER = "min"


@irdl_op_definition
class RowProdSingleOp(Reduction):
    name = "tile.rowprod_single"
    COMBINER = "prod"


@irdl_op_definition
class RowSumLineOp(Reduction):
    name = "tile.rowsumline"
    COMBINER = "sum"


@irdl_op_definition
class RowMaxLineOp(Reduction):
    name = "tile.rowmaxline"
    COMBINER = "max"


@irdl_op_definition
class RowMinLineOp(Reduction):
    name = "tile.rowminline"
    COMBINER = "min"


@irdl_op_definition
class RowProdLineOp(Reduction):
    name = "tile.rowprodline"
    COMBINER = "prod"


class AlongAxis(OnAxis):
    """A combination of the elements along an axis that keeps the shape."""

    COMBINER: ClassVar[str]
    x = operand_def(TensorType)
    result = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        return [resized(self.x, self.dim, static_shape(self.x)[self.dim])]

    def iteration_space(self) -> IterationSpace:
        return alike(self, self.dim)


class RepeatedReduction(AlongAxis):
    """A reduction whose result is repeated along the axis."""

    axis = Int(-1)


@irdl_op_definition
class RowExpSumOp(RepeatedReduction):
    name = "tile.rowexpsum"
    COMBINER = "sum"


@irdl_op_definition
class RowExpMaxOp(RepeatedReduction):
    name = "tile.rowexpmax"
    COMBINER = "max"


class Scan(AlongAxis):
    """The inclusive running sum or product, taken in order."""


@irdl_op_definition
class CumSumOp(Scan):
    name = "tile.cum_sum"
    COMBINER = "sum"


@irdl_op_definition
class CumProdOp(Scan):
    name = "tile.cum_prod"
    COMBINER = "prod"


class Pair(PureOp):
    """One step of a tiled reduction. Where `rhs` is the smaller, the rest of `lhs` is kept."""

    COMBINER: ClassVar[str]
    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)
    result = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        check_rank("a second operand", static_shape(self.rhs), len(static_shape(self.lhs)))
        return [self.lhs.type]


@irdl_op_definition
class PairSumOp(Pair):
    name = "tile.pairsum"
    COMBINER = "sum"


@irdl_op_definition
class PairMaxOp(Pair):
    name = "tile.pairmax"
    COMBINER = "max"


@irdl_op_definition
class PairMinOp(Pair):
    name = "tile.pairmin"
    COMBINER = "min"


@irdl_op_definition
class PairProdOp(Pair):
    name = "tile.pairprod"
    COMBINER = "prod"


@irdl_op_definition
class ReduceAccOp(PureOp):
    """The sum of the operands, in order: the partial products of a matmul that is split along K."""

    name = "tile.reduce_acc"
    first = operand_def(TensorType)
    others = var_operand_def(TensorType)
    result = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        for other in self.others:
            check_shape_of("operands", other, static_shape(self.first))
        return [self.first.type]

    def iteration_space(self) -> IterationSpace:
        return broadcasting(self)


class ArgReduction(OnAxis):
    """A search along an axis, which stays with extent 1."""

    COMBINER: ClassVar[str]
    x = operand_def(TensorType)

    def verify_(self) -> None:
        super().verify_()
        check_holds_indices(self.results[-1])

    def iteration_space(self) -> IterationSpace:
        return alike(self, self.dim)


class ArgOnly(ArgReduction):
    """`%i = tile.rowargmax_single %x axis 1`: where the first extreme or NaN is, as i32."""

    index = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        return [resized(self.x, self.dim, 1, I32)]


@irdl_op_definition
class RowArgMaxSingleOp(ArgOnly):
    name = "tile.rowargmax_single"
    COMBINER = "max"


@irdl_op_definition
class RowArgMinSingleOp(ArgOnly):
    name = "tile.rowargmin_single"
    COMBINER = "min"


class ArgWithValue(ArgReduction):
    """The extreme along the axis, and where it first occurs. A NaN counts as an extreme."""

    value = result_def(TensorType)
    index = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        return [resized(self.x, self.dim, 1), resized(self.x, self.dim, 1, I32)]


@irdl_op_definition
class RowArgMaxWithValueSingleOp(ArgWithValue):
    name = "tile.rowargmaxwithvalue_single"
    COMBINER = "max"


@irdl_op_definition
class RowArgMinWithValueSingleOp(ArgWithValue):
    name = "tile.rowargminwithvalue_single"
    COMBINER = "min"


@irdl_op_definition
class RowArgMaxWithValueLineOp(ArgWithValue):
    name = "tile.rowargmaxwithvalue_line"
    COMBINER = "max"


@irdl_op_definition
class RowArgMinWithValueLineOp(ArgWithValue):
    name = "tile.rowargminwithvalue_line"
    COMBINER = "min"


class Candidates(PureOp):
    """An op that chooses, at each position, between two values that each have an index."""

    first = operand_def(TensorType)
    first_index = operand_def(TensorType)
    second = operand_def(TensorType)
    second_index = operand_def(TensorType)
    value = result_def(TensorType)
    index = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        for other in self.tensors[1:]:
            check_shape_of("operands", other, static_shape(self.first))
        return [self.first.type, self.first_index.type]

    def iteration_space(self) -> IterationSpace:
        return broadcasting(self)


class PairArg(Candidates):
    """The more extreme of two values, with its index. The first wins a tie."""

    COMBINER: ClassVar[str]


@irdl_op_definition
class PairArgMaxOp(PairArg):
    name = "tile.pairargmax"
    COMBINER = "max"


@irdl_op_definition
class PairArgMinOp(PairArg):
    name = "tile.pairargmin"
    COMBINER = "min"


@irdl_op_definition
class OnlineSoftmaxOp(PureOp):
    """With `s = scalar * scores`: `exp(s - max)` in bf16, and each column's max and sum."""

    name = "tile.online_softmax"
    scores = operand_def(TensorType)
    weights = result_def(TensorType)
    maximum = result_def(TensorType)
    total = result_def(TensorType)
    scalar = Number(bare=True)

    def infer(self) -> Sequence[Attribute]:
        check_shape_of("scores", self.scores, (None, None))
        column = resized(self.scores, 0, 1)
        return [tensor_type(static_shape(self.scores), BF16), column, column]

    def iteration_space(self) -> IterationSpace:
        return alike(self, 0)


@irdl_op_definition
class OnlineSoftmaxUpdateOp(PureOp):
    """Joins two blocks' (max, sum, output): each is rescaled to the larger max, and they add."""

    name = "tile.online_softmax_update"
    old_maximum = operand_def(TensorType)
    old_total = operand_def(TensorType)
    old_output = operand_def(TensorType)
    new_maximum = operand_def(TensorType)
    new_total = operand_def(TensorType)
    new_output = operand_def(TensorType)
    maximum = result_def(TensorType)
    total = result_def(TensorType)
    output = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        check_shape_of("outputs", self.old_output, (None, None))
        shape = static_shape(self.old_output)
        check_shape_of("outputs", self.new_output, shape)
        for statistic in (self.old_maximum, self.old_total, self.new_maximum, self.new_total):
            check_shape_of("statistics", statistic, (1, shape[1]))
        return self.tensor_types[:3]

    def iteration_space(self) -> IterationSpace:
        return alike(self, 0)
