"""Ops that take a block from a tensor, put one into it, or give it another shape."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import ClassVar

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, opt_operand_def, result_def, traits_def
from xdsl.utils.exceptions import VerifyException

from ..ascend.attributes import format_list
from ..ascend.clauses import Choice, Flag, Sizes
from ..ascend.sizes import Shape
from ..ascend.types import dtype_in, static_shape
from ..ascend.writes import WritesInto
from .base import PureOp, TileOp, check_keeps_dtype, check_rank
from .speculation import PureIfReached
from .tiling import IterationSpace, alike


class Memory(StrEnum):
    """The memory to which a view moves its block. `DDR` is global memory."""

    DDR = "ddr"
    UB = "ub"
    L1 = "l1"
    L0A = "l0a"
    L0B = "l0b"
    L0C = "l0c"
    BT = "bt"
    FIX = "fix"


class Combiner(StrEnum):
    """How an atomic write combines a block with what is there."""

    ADD = "add"
    MAX = "max"
    MIN = "min"


class Placed(TileOp):
    """An op on the block that starts `at` an offset, which is the origin unless given."""

    at = Sizes().optional()

    @property
    def offsets(self) -> Shape:
        """The `at` clause, or zeros if it is absent."""
        return self.at or (0,) * len(static_shape(self.operands[0]))

    def verify_(self) -> None:
        super().verify_()
        rank = len(static_shape(self.operands[0]))
        check_rank("the offset", self.offsets, rank)
        check_rank("the result shape", static_shape(self.results[0]), rank)


class Reading(Placed):
    """`%v = tile.view %x at [8 * i, 0] valid [5, 40] : tensor<8x40xbf16>`

    Without `valid`, the block is cut short where the valid block of `x` ends; with it, what `x`
    lacks is undefined. `transpose` swaps the block's last two axes, and `memory` is where it goes.
    With another dtype, a view reads the same bytes of each row; a move, or a view into `bt`,
    converts the values.
    """

    CONVERTS: ClassVar[bool] = False
    TRANSPOSED: ClassVar[bool] = False
    x = operand_def(TensorType)
    result = result_def(TensorType)
    transpose = Flag()
    memory = Choice(Memory).optional()
    traits = traits_def(PureIfReached())

    @property
    def never_fails(self) -> bool:
        if self.valid is not None or self.transposes or self.reinterprets:
            return False
        axes = zip(self.offsets, static_shape(self.result), static_shape(self.x), strict=True)
        return all(
            isinstance(at, int) and n and capacity and 0 <= at <= capacity - n
            for at, n, capacity in axes
        )

    @property
    def transposes(self) -> bool:
        """Whether the last two axes are swapped, by the clause or by the opcode."""
        return self.transpose or self.TRANSPOSED

    @property
    def reinterprets(self) -> bool:
        """Whether the op reads the same bytes as another dtype, and does not convert the values."""
        converts = self.CONVERTS or self.memory is Memory.BT
        return not converts and dtype_in(self.x) is not dtype_in(self.result)

    def verify_(self) -> None:
        super().verify_()
        rank = len(static_shape(self.x))
        if self.transposes and rank < 2:
            raise VerifyException(f"cannot transpose a tensor of rank {rank}")
        source, target = dtype_in(self.x), dtype_in(self.result)
        if self.reinterprets and (not rank or {source.bits, target.bits} - {8, 16, 32, 64}):
            raise VerifyException(f"cannot read {self.x.type} as {target}")


@irdl_op_definition
class ViewOp(Reading):
    name = "tile.view"


@irdl_op_definition
class SliceOp(Reading):
    name = "tile.slice"


@irdl_op_definition
class ViewTypeOp(Reading):
    name = "tile.view_type"


class Writing(Placed):
    """`%t = tile.assemble %x into %old at [8, 0]`: `old`, with the valid block of `x` over it.

    Without `into` it starts a tensor. What nothing writes is undefined, or, in an output, stays as
    the caller gave it. `valid` is the extent of the whole tensor, and belongs on the first write.
    With `atomic`, the block is combined with what is there. A move may convert the values.
    """

    CONVERTS: ClassVar[bool] = False
    x = operand_def(TensorType)
    into = opt_operand_def(TensorType)
    result = result_def(TensorType)
    atomic = Choice(Combiner).optional()
    traits = traits_def(WritesInto())

    def infer(self) -> Sequence[Attribute] | None:
        return [self.into.type] if self.into else None

    def verify_(self) -> None:
        super().verify_()
        if self.into and self.into.type != self.result.type:
            raise VerifyException(f"writes into {self.into.type}, but gives {self.result.type}")
        if not self.CONVERTS:
            check_keeps_dtype(self)


@irdl_op_definition
class AssembleOp(Writing):
    name = "tile.assemble"


@irdl_op_definition
class ContractOp(Writing):
    name = "tile.contract"


@irdl_op_definition
class AssembleSsaOp(Writing):
    name = "tile.assemble_ssa"


@irdl_op_definition
class AtomicRmwOp(Writing):
    name = "tile.atomic_rmw"

    def verify_(self) -> None:
        super().verify_()
        if self.atomic is None:
            raise VerifyException(f"needs 'atomic', one of {', '.join(Combiner)}")


class Identity(PureOp):
    """The value of `x`."""

    x = operand_def(TensorType)
    result = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        return [self.x.type]

    def verify_(self) -> None:
        super().verify_()
        check_keeps_dtype(self)


@irdl_op_definition
class RegisterCopyOp(Identity):
    name = "tile.register_copy"

    def iteration_space(self) -> IterationSpace:
        return alike(self)


@irdl_op_definition
class ReshapeOp(TileOp):
    """The same elements in row-major order. A partly valid block becomes the block `valid`."""

    name = "tile.reshape"
    x = operand_def(TensorType)
    result = result_def(TensorType)
    traits = traits_def(PureIfReached())

    def verify_(self) -> None:
        super().verify_()
        check_keeps_dtype(self)
        shapes = static_shape(self.x), static_shape(self.result)
        counts = {math.prod(n for n in shape if n is not None) for shape in shapes}
        if len(counts) > 1 and None not in shapes[0] + shapes[1] and self.valid is None:
            raise VerifyException(f"cannot reshape {' to '.join(map(format_list, shapes))}")
