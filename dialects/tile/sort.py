"""Sorts, largest first unless `ascending`. Equal values keep their order; NaN is the largest.

The steps of a tiled sort pass rows of f32 *pairs*: a value, negated if the sort is ascending, and
the bits of its 32-bit index. Pairs always descend. The rest of a row holds pairs that come last.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, result_def, var_operand_def
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import F32, I32, DType
from ..ascend.clauses import Flag, Int, OneSize
from ..ascend.types import dtype_in, static_shape, tensor_type
from .base import OnAxis, PureOp, check_shape_of, resized
from .layout import last_extent
from .reduce import Candidates
from .tiling import IterationSpace, alike


class Sort(OnAxis):
    x = operand_def(TensorType)
    axis = Int(-1)
    ascending = Flag()
    k = Int().optional()

    def kept(self, dtype: DType | None = None) -> TensorType:
        """Return the type of the first `k` elements on the axis, or of all, in `dtype` if given."""
        extent = static_shape(self.x)[self.dim]
        if self.k is not None and (self.k < 1 or (extent is not None and self.k > extent)):
            raise VerifyException(f"cannot keep {self.k} of {extent or 'its'} elements")
        return resized(self.x, self.dim, self.k or extent, dtype)

    def iteration_space(self) -> IterationSpace:
        return alike(self, self.dim)


class SortWithValues(Sort):
    """`%values, %indices = tile.topk %x k 5`: the first `k` in order, or all; indices are i32."""

    values = result_def(TensorType)
    indices = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        return [self.kept(), self.kept(I32)]


@irdl_op_definition
class TopKOp(SortWithValues):
    name = "tile.topk"


@irdl_op_definition
class RadixSelectOp(SortWithValues):
    name = "tile.radix_select"


@irdl_op_definition
class SortUbOp(SortWithValues):
    name = "tile.sortub"


@irdl_op_definition
class SortOp(SortWithValues):
    """Sorts the tile with the number `tile` of a longer row, which the indices count along."""

    name = "tile.sort"
    tile = OneSize(0)


@irdl_op_definition
class ArgSortOp(Sort):
    """The indices that put `x` in order, as i32."""

    name = "tile.argsort"
    indices = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        return [self.kept(I32)]


@irdl_op_definition
class MergeOp(SortWithValues):
    """Sorts `x`, and moves the elements of `labels` along with it."""

    name = "tile.merge"
    x = operand_def(TensorType)
    labels = operand_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        check_shape_of("indices", self.labels, static_shape(self.x))
        return [self.kept(), self.kept(dtype_in(self.labels))]


@irdl_op_definition
class CompSwapOp(Candidates):
    """At each position, the value that comes first with its index, and then the other."""

    name = "tile.comp_swap"
    value = result_def(TensorType)
    index = result_def(TensorType)
    other = result_def(TensorType)
    other_index = result_def(TensorType)
    ascending = Flag()

    def infer(self) -> Sequence[Attribute]:
        return [*super().infer()] * 2


class OnPairs(PureOp):
    """A step of a tiled sort. Its result's rows may have any length."""

    x = operand_def(TensorType)
    result = result_def(TensorType)

    def length(self, extent: int) -> int:
        """How long the result's rows need to be, if those of `x` have `extent`."""
        return extent

    def infer(self) -> Sequence[Attribute]:
        for operand in self.tensors:
            if dtype_in(operand) is not F32:
                raise VerifyException(f"works on f32, not on {dtype_in(operand)}")
            last_extent(operand)
            check_shape_of("operands", operand, (*static_shape(self.x)[:-1], None))
        extent = last_extent(self.x)
        return [resized(self.x, -1, extent and self.length(extent))]

    def verify_(self) -> None:
        (inferred,) = self.infer()
        check_shape_of("a result", self.result, (*static_shape(inferred)[:-1], None))
        if dtype_in(self.result) is not dtype_in(inferred):
            raise VerifyException(f"gives {dtype_in(inferred)}, not {dtype_in(self.result)}")

    def iteration_space(self) -> IterationSpace:
        return alike(self, -1)


class MakePairs(OnPairs):
    def length(self, extent: int) -> int:
        return 2 * extent


@irdl_op_definition
class BitSortOp(MakePairs):
    """Pairs each value with its index, counted from `offset`, and sorts each run of 32."""

    name = "tile.bitsort"
    ascending = Flag()
    offset = OneSize(0)


@irdl_op_definition
class TopKSortOp(MakePairs):
    """`tile.bitsort` of the tile with the number `tile` of a longer row."""

    name = "tile.topk_sort"
    tile = OneSize(0)


class ReadPairs(OnPairs):
    k = Int().optional()

    def verify_(self) -> None:
        super().verify_()
        if self.k is not None and self.k < 1:
            raise VerifyException(f"cannot keep {self.k} pairs")


class MergePairs(ReadPairs):
    """Puts all the pairs of each row in order, and keeps the first `k`, or all."""

    def length(self, extent: int) -> int:
        return 2 * self.k if self.k else extent


@irdl_op_definition
class MrgSortOp(MergePairs):
    name = "tile.mrgsort"


@irdl_op_definition
class TwoTileMrgSortOp(MergePairs):
    name = "tile.twotilemrgsort"


@irdl_op_definition
class TopKMergeOp(MergePairs):
    name = "tile.topk_merge"


@irdl_op_definition
class TiledMrgSortOp(MergePairs):
    """Merges the pairs of the first `count` operands, or of all, and keeps the first `k`."""

    name = "tile.tiledmrgsort"
    x = operand_def(TensorType)
    others = var_operand_def(TensorType)
    count = Int().optional()

    def verify_(self) -> None:
        super().verify_()
        if self.count is not None and not 0 < self.count <= len(self.tensors):
            raise VerifyException(f"cannot merge {self.count} of {len(self.tensors)} operands")


class Extract(ReadPairs):
    """The values of the first `k` pairs, or of all; with `indices`, their indices."""

    indices = Flag()
    ascending = Flag()

    def length(self, extent: int) -> int:
        return self.k or extent // 2

    def infer(self) -> Sequence[Attribute]:
        (values,) = super().infer()
        return [tensor_type(static_shape(values), I32) if self.indices else values]


@irdl_op_definition
class ExtractOp(Extract):
    name = "tile.extract"


@irdl_op_definition
class ExtractSingleOp(Extract):
    name = "tile.extractsingle"


@irdl_op_definition
class TopKExtractOp(Extract):
    name = "tile.topk_extract"
