"""Reductions. A reduced dimension stays, with extent 1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, result_def, traits_def
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import I64
from ..ascend.clauses import Ints
from ..ascend.types import check_indices
from .base import AscirOp, check_broadcasts, check_dims
from .reduce_params import ReduceParamsClause
from .types import TensorType, tensor_of


def _reduced(x: TensorType, dims: Sequence[int]) -> TensorType:
    check_dims(dims, x.rank)
    return x.with_shape(1 if i in dims else extent for i, extent in enumerate(x.shape))


class ReduceOp(AscirOp):
    """`%s = ascir.sum %x dims [1]`"""

    COMBINER: ClassVar[str]
    """How two partial results join: `sum`, `prod`, `max` or `min`."""

    x = operand_def(TensorType)
    y = result_def(TensorType)
    dims = Ints()
    params = ReduceParamsClause().optional()
    traits = traits_def(Pure())

    def infer(self) -> Sequence[Attribute]:
        return [_reduced(tensor_of(self.x), self.dims)]

    def verify_(self) -> None:
        self.check_result_is_inferred()
        if self.params and self.params.reuse_source and not self.x.has_one_use():
            raise VerifyException(
                "has 'reuse', and would overwrite an operand that has other users; "
                "run ascir-reduce-params after the passes that share values"
            )


@irdl_op_definition
class SumOp(ReduceOp):
    name = "ascir.sum"
    COMBINER = "sum"


@irdl_op_definition
class MeanOp(ReduceOp):
    """The sum times the f32 value `1 / N`, which is not a division."""

    name = "ascir.mean"
    COMBINER = "sum"


@irdl_op_definition
class ProdOp(ReduceOp):
    name = "ascir.prod"
    COMBINER = "prod"


@irdl_op_definition
class MaxOp(ReduceOp):
    name = "ascir.max"
    COMBINER = "max"


@irdl_op_definition
class MinOp(ReduceOp):
    name = "ascir.min"
    COMBINER = "min"


@irdl_op_definition
class AnyOp(ReduceOp):
    """The maximum, of data that is 0 or 1."""

    name = "ascir.any"
    COMBINER = "max"


@irdl_op_definition
class AllOp(ReduceOp):
    """The minimum, of data that is 0 or 1."""

    name = "ascir.all"
    COMBINER = "min"


class ArgReduceOp(AscirOp):
    """The i64 position of the first maximum, in row-major order over `dims`. NaN is greatest."""

    dims = Ints()
    traits = traits_def(Pure())

    def infer(self) -> Sequence[Attribute]:
        return [_reduced(tensor_of(self.operands[0]), self.dims).with_dtype(I64)]

    def verify_(self) -> None:
        self.check_result_is_inferred()


@irdl_op_definition
class ArgMaxOp(ArgReduceOp):
    name = "ascir.arg_max"
    x = operand_def(TensorType)
    y = result_def(TensorType)


@irdl_op_definition
class ArgMaxMultiRPhase1Op(ArgReduceOp):
    """One core's share of an `arg_max`: the maximum, and its position."""

    name = "ascir.arg_max_multi_r_phase1"
    x = operand_def(TensorType)
    value = result_def(TensorType)
    index = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        return [_reduced(tensor_of(self.x), self.dims), *super().infer()]


@irdl_op_definition
class ArgMaxMultiRPhase2Op(ArgReduceOp):
    """Joins the cores' shares: the least `index` at which `value` has its maximum."""

    name = "ascir.arg_max_multi_r_phase2"
    value = operand_def(TensorType)
    index = operand_def(TensorType)
    y = result_def(TensorType)

    def verify_(self) -> None:
        super().verify_()
        check_indices(self.index)
        check_broadcasts(tensor_of(self.index), tensor_of(self.value))


@irdl_op_definition
class SoftmaxOp(AscirOp):
    """The softmax over the last dimension. Narrow floats are computed in f32 and rounded once."""

    name = "ascir.softmax"
    x = operand_def(TensorType)
    y = result_def(TensorType)
    traits = traits_def(Pure())

    def infer(self) -> Sequence[Attribute]:
        if not tensor_of(self.x).rank:
            raise VerifyException("needs an operand with at least one dimension")
        return [self.x.type]

    def verify_(self) -> None:
        self.check_result_is_inferred()
