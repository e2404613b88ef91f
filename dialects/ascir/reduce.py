"""Reductions. A reduced dimension stays, with extent 1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, result_def, traits_def
from xdsl.traits import Pure

from ..ascend.clauses import Ints
from .base import AscirOp, check_dims
from .types import TensorType, tensor_of


class ReduceOp(AscirOp):
    """`%s = ascir.sum %x dims [1]`"""

    COMBINER: ClassVar[str]
    """How two partial results join: `sum`, `prod`, `max` or `min`."""

    x = operand_def(TensorType)
    y = result_def(TensorType)
    dims = Ints()
    traits = traits_def(Pure())

    def infer(self) -> Sequence[Attribute]:
        x, dims = tensor_of(self.x), self.dims
        check_dims(dims, x.rank)
        return [x.with_shape(1 if i in dims else extent for i, extent in enumerate(x.shape))]

    def verify_(self) -> None:
        self.check_result_is_inferred()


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
