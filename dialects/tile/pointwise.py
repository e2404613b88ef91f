"""The families of elementwise ops. Operands have one rank, and an extent of 1 is repeated."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute
from xdsl.irdl import operand_def, result_def, traits_def
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import DType
from ..ascend.attributes import format_list
from ..ascend.clauses import Flag, Number
from ..ascend.families import Elementwise
from ..ascend.types import dtype_in, static_shape, tensor_type
from .base import TileOp
from .speculation import PureIfReached
from .tiling import IterationSpace, broadcasting


class Pointwise(TileOp):
    result = result_def(TensorType)
    traits = traits_def(PureIfReached())

    @property
    def never_fails(self) -> bool:
        return self.valid is None and None not in static_shape(self.result)

    def result_dtype(self) -> DType:
        """Return the dtype of the result, unless `to` gives another."""
        return dtype_in(self.operands[0])

    def broadcast_types(self) -> Sequence[Attribute]:
        """The operands' types, as they are when they broadcast against each other."""
        return self.tensor_types

    def infer(self) -> Sequence[Attribute]:
        shapes = [static_shape(type_) for type_ in self.broadcast_types()]
        columns = [set(extents) - {1} for extents in zip(*shapes, strict=False)]
        if len(set(map(len, shapes))) > 1 or any(len(column - {None}) > 1 for column in columns):
            raise VerifyException(f"cannot broadcast {' with '.join(map(format_list, shapes))}")
        shape = [_broadcast_extent(column) for column in columns]
        return [tensor_type(shape, self.result_dtype())]

    def iteration_space(self) -> IterationSpace:
        return broadcasting(self)


def _broadcast_extent(extents: set[int | None]) -> int | None:
    """Choose among an axis's extents other than 1: a static one, else a dynamic one, else 1."""
    static = extents - {None}
    if static:
        return static.pop()
    return None if extents else 1


class UnaryOp(Pointwise, Elementwise):
    x = operand_def(TensorType)


class BinaryOp(Pointwise, Elementwise):
    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)


class ScalarOp(Pointwise, Elementwise):
    """`%y = tile.subs %x, 1.5`, or `1.5 - x` with `reverse`.

    The scalar is rounded to f16 if `x` is f16, and to f32 for the other narrow floats. For an
    integer `x` it must be a value that the integer type holds.
    """

    x = operand_def(TensorType)
    scalar = Number(bare=True)
    reverse = Flag()


class Approximate(Pointwise, Elementwise):
    """An op that is one instruction, or with `precise` PyPTO's high-precision routine.

    On Ascend 950 the instruction has no subnormals, and the routine keeps them.
    """

    FLUSHES = True
    precise = Flag()

    def flushes(self) -> bool:
        return not self.precise and super().flushes()


class Remainder(Pointwise):
    """Each step of a float remainder is rounded, as on the device. With `precise` it is exact."""

    precise = Flag()
