"""Ops that make a tensor from nothing."""

from __future__ import annotations

from xdsl.dialects.builtin import TensorType
from xdsl.irdl import irdl_op_definition, result_def
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import BF16, F16, F32
from ..ascend.clauses import Int, Number, OneSize
from ..ascend.types import dtype_in
from .base import PureOp, check_shape_of
from .tiling import IterationSpace, alike


@irdl_op_definition
class VecDupOp(PureOp):
    """`%y = tile.vec_dup 1.5 : tensor<8x32xf32>`. A `dynamic` size replaces the scalar."""

    name = "tile.vec_dup"
    result = result_def(TensorType)
    scalar = Number(bare=True)
    dynamic = OneSize().optional()

    def iteration_space(self) -> IterationSpace:
        return alike(self)


class Series(PureOp):
    """A vector whose elements depend on their position, which counts from `first`."""

    result = result_def(TensorType)
    first = OneSize(0)

    def verify_(self) -> None:
        super().verify_()
        check_shape_of("a result", self.result, (None,))

    def iteration_space(self) -> IterationSpace:
        return alike(self)


@irdl_op_definition
class RangeOp(Series):
    """`%y = tile.range start 2 step 0.5 : tensor<8xf32>`: `start + i * step`, rounded from f64."""

    name = "tile.range"
    start = Number(0)
    step = Number(1)


@irdl_op_definition
class UniformOp(Series):
    """Random numbers in [0, 1) from Philox 4x32, whose low bits become the mantissa.

    Each four elements take one step of the counter: `counter` and `counter_high`, 64 bits each.
    """

    name = "tile.uniform"
    key = OneSize()
    counter = OneSize(0)
    counter_high = OneSize(0)
    rounds = Int(10)

    def verify_(self) -> None:
        super().verify_()
        if dtype_in(self.result) not in (F16, BF16, F32):
            raise VerifyException(f"gives f16, bf16 or f32, not {dtype_in(self.result)}")
        if self.rounds not in (7, 10):
            raise VerifyException(f"takes 7 or 10 rounds, not {self.rounds}")
