"""Reads at positions that the data gives.

`negative_index_support` lets a negative index count from the end, and an index that is then out
of range gives 0. What 2201's gather does is not known: there we always count a negative index from
the end, and refuse one that is out of range.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, result_def, traits_def
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ..ascend.attributes import format_list
from ..ascend.clauses import Flag, Int
from ..ascend.types import check_indices
from .base import AscirOp
from .types import TensorType, tensor, tensor_of


class IndexingOp(AscirOp):
    """A read of the table `x1` at the indices `x2`, along `axis`."""

    x1 = operand_def(TensorType)
    x2 = operand_def(TensorType)
    y = result_def(TensorType)
    axis = Int(0)
    negative_index_support = Flag()
    traits = traits_def(Pure())

    @property
    def dim(self) -> int:
        """The dimension that `axis` names, counted from the front even if `axis` is negative."""
        rank = tensor_of(self.x1).rank
        if not -rank <= self.axis < rank:
            raise VerifyException(f"names axis {self.axis} of a tensor of rank {rank}")
        return self.axis % rank

    def verify_(self) -> None:
        self.check_same_dtype(self.x1.type, self.y.type)
        check_indices(self.x2)
        self.check_result_shape(tensor_of(self.infer()[0]).shape)

    def infer(self) -> Sequence[Attribute]:
        raise NotImplementedError


@irdl_op_definition
class GatherOp(IndexingOp):
    """`numpy.take`: the dimensions of the indices `x2` stand in place of `axis` of `x1`."""

    name = "ascir.gather"

    def infer(self) -> Sequence[Attribute]:
        table, indices = tensor_of(self.x1), tensor_of(self.x2)
        dim = self.dim
        shape = (*table.shape[:dim], *indices.shape, *table.shape[dim + 1 :])
        axes = (*table.axes[:dim], *indices.axes, *table.axes[dim + 1 :])
        return [tensor(table.dtype, shape, axes if len(set(axes)) == len(axes) else None)]


@irdl_op_definition
class IndirectLoadOp(IndexingOp):
    """`torch.gather` of tensors. `need_check_bound` and `max` are kept, and change nothing."""

    name = "ascir.indirect_load"
    need_check_bound = Flag()
    max = Int().optional()

    def infer(self) -> Sequence[Attribute]:
        x, indices = tensor_of(self.x1), tensor_of(self.x2)
        if x.rank != indices.rank or any(
            isinstance(spare := x.shape[i] - indices.shape[i], int) and spare < 0
            for i in {*range(x.rank)} - {self.dim}
        ):
            raise VerifyException(
                f"has indices of shape {format_list(indices.shape)} for {format_list(x.shape)}"
            )
        return [indices.with_dtype(x.dtype)]
