"""The dtype in which a `tile` op takes its operands and constants, and gives raw bytes."""

from xdsl.ir import SSAValue

from ....dialects.ascend.types import dtype_in
from ....dialects.tile.base import TileOp, computes_in
from ....numerics.dtypes import F16, DType
from ....numerics.errors import AscendError
from ...backend import Backend, Tensor
from ..composites import bitcast


def promoted(op: TileOp, b: Backend, x: Tensor) -> Tensor:
    """Return `x`, widened if it holds integers and the op's result is wider."""
    if (dtype := b.dtype(x)).is_float:
        return x
    return b.cast(x, computes_in(dtype, dtype_in(op.results[0])))


def scalar_for(b: Backend, number: int | float, dtype: DType) -> Tensor:
    """`number` as the other operand of arithmetic on `dtype`.

    An f16 instruction takes an f16 scalar. The other narrow floats are computed in f32. An integer
    may be written with either sign, as a mask of bits often is.
    """
    if dtype.is_integer:
        if number % 1 != 0 or not -(1 << (dtype.bits - 1)) <= number < 1 << dtype.bits:
            raise AscendError(f"has the constant {number}, which is not a value of {dtype}")
        number = int(number)
    return b.constant(number, F16 if dtype is F16 else dtype.computed_in)


def as_declared(b: Backend, x: Tensor, result: SSAValue) -> Tensor:
    """Return the bytes `x`, which are a mask or codes, in the dtype that `result` declares."""
    if (dtype := dtype_in(result)).bits != 8:
        raise AscendError(f"gives bytes, which {dtype} cannot hold")
    return bitcast(b, x, dtype)
