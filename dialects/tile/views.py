"""Ops that take a block from a tensor, put one into it, or give it another shape."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, opt_operand_def, result_def, traits_def
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ..ascend.attributes import format_list
from ..ascend.base import FreshResult
from ..ascend.clauses import Sizes
from ..ascend.sizes import Shape
from ..ascend.types import dtype_in, static_shape
from .base import TileOp, check_rank


class Placed(TileOp):
    """An op on the block that starts `at` an offset, which is the origin unless given."""

    at = Sizes().optional()

    @property
    def offsets(self) -> Shape:
        return self.at or (0,) * len(static_shape(self.operands[0]))

    def verify_(self) -> None:
        super().verify_()
        rank = len(static_shape(self.operands[0]))
        check_rank("the offset", self.offsets, rank)
        check_rank("the result shape", static_shape(self.results[0]), rank)
        source, target = dtype_in(self.operands[0]), dtype_in(self.results[0])
        if source is not target:
            raise VerifyException(f"cannot turn {source} into {target}")


@irdl_op_definition
class ViewOp(Placed):
    """`%v = tile.view %x at [8 * i, 0] valid [5, 40] : tensor<8x40xbf16>`

    Without `valid`, the block is cut short where the valid block of `x` ends.
    """

    name = "tile.view"
    x = operand_def(TensorType)
    result = result_def(TensorType)
    traits = traits_def(Pure())


@irdl_op_definition
class AssembleOp(Placed):
    """What `into` held, with the valid block of `x` written over it.

    Without `into` it starts a tensor. What no assemble writes is zero, or, in an output, stays as
    the caller gave it. `valid` is the extent of the whole tensor, and belongs on the first one.
    """

    name = "tile.assemble"
    x = operand_def(TensorType)
    into = opt_operand_def(TensorType)
    result = result_def(TensorType)
    traits = traits_def(FreshResult())

    def infer(self) -> Sequence[Attribute] | None:
        return [self.into.type] if self.into else None

    def verify_(self) -> None:
        super().verify_()
        if self.into and self.into.type != self.result.type:
            raise VerifyException(f"writes into {self.into.type}, but gives {self.result.type}")


@irdl_op_definition
class ReshapeOp(TileOp):
    """The same elements in row-major order. A partly valid block becomes the block `valid`."""

    name = "tile.reshape"
    x = operand_def(TensorType)
    result = result_def(TensorType)
    traits = traits_def(Pure())

    def verify_(self) -> None:
        super().verify_()
        shapes = static_shape(self.x), static_shape(self.result)
        counts = {math.prod(n for n in shape if n is not None) for shape in shapes}
        if len(counts) > 1 and None not in shapes[0] + shapes[1] and self.valid is None:
            raise VerifyException(f"cannot reshape {' to '.join(map(format_list, shapes))}")
