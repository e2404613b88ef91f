"""Reads and writes at positions that a tensor holds.

An index out of range is refused when the graph runs; `onehot` alone gives zeros for it. Among equal
indices the last write wins.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, result_def, var_operand_def
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import I64
from ..ascend.attributes import format_list
from ..ascend.clauses import Choice, Flag, Int, Number
from ..ascend.types import check_indices, dtype_in, static_shape, tensor_type
from .base import OnAxis, PureOp, StaticShape, check_rank, check_shape_of, resized
from .layout import divided
from .tiling import IterationSpace, alike, axes_of, space


class ScatterMode(StrEnum):
    REPLACE = "replace"
    ADD = "add"
    MULTIPLY = "multiply"


def _index_shape(indices: SSAValue) -> StaticShape:
    check_indices(indices)
    return static_shape(indices)


class Indexed(OnAxis):
    x = operand_def(TensorType)
    indices = operand_def(TensorType)
    result = result_def(TensorType)

    def check_within(self, name: str, value: SSAValue, free_axis: int | None) -> None:
        """Raise unless `indices` has the rank of `value`, and fits in it off `free_axis`."""
        shapes = _index_shape(self.indices), static_shape(value)
        if len(shapes[0]) != len(shapes[1]) or any(
            axis != free_axis and m is not None and n is not None and m > n
            for axis, (m, n) in enumerate(zip(*shapes, strict=True))
        ):
            raise VerifyException(
                f"has indices of shape {format_list(shapes[0])} "
                f"for {name} of shape {format_list(shapes[1])}"
            )


class Take(Indexed):
    """`%y = tile.gather %x, %indices axis 0` is `numpy.take`."""

    def infer(self) -> Sequence[Attribute]:
        shape = list(static_shape(self.x))
        shape[self.dim : self.dim + 1] = _index_shape(self.indices)
        return [tensor_type(shape, dtype_in(self.x))]

    def iteration_space(self) -> IterationSpace:
        axes, end = axes_of(self), self.dim + len(static_shape(self.indices))
        return space([[*axes[: self.dim], None, *axes[end:]], axes[self.dim : end]], axes)


@irdl_op_definition
class GatherOp(Take):
    name = "tile.gather"


@irdl_op_definition
class GatherFromUbOp(Take):
    name = "tile.gather_from_ub"


@irdl_op_definition
class GatherElementOp(Indexed):
    """`torch.gather`: the result has the shape of `indices`."""

    name = "tile.gather_element"

    def infer(self) -> Sequence[Attribute]:
        self.check_within("a tensor", self.x, self.dim)
        return [tensor_type(static_shape(self.indices), dtype_in(self.x))]

    def iteration_space(self) -> IterationSpace:
        return space([axes_of(self, self.dim), axes_of(self)], axes_of(self))


class Scatter(Indexed):
    mode = Choice(ScatterMode, ScatterMode.REPLACE)

    def infer(self) -> Sequence[Attribute]:
        self.check_within("a tensor", self.x, self.dim)
        for updates in self.tensors[2:]:
            self.check_within("updates", updates, None)
        return [self.x.type]

    def iteration_space(self) -> IterationSpace:
        pairs = enumerate(zip(static_shape(self.x), static_shape(self.indices), strict=True))
        return alike(self, self.dim, *(axis for axis, (m, n) in pairs if m != n))


@irdl_op_definition
class ScatterOp(Scatter):
    """`%y = tile.scatter %x, %indices, %updates axis 1 mode add` is `torch.scatter`."""

    name = "tile.scatter"
    x = operand_def(TensorType)
    indices = operand_def(TensorType)
    updates = operand_def(TensorType)


@irdl_op_definition
class ScatterElementOp(Scatter):
    """`%y = tile.scatter_element %x, %indices, 2.5 axis 1` is `torch.scatter` of one number."""

    name = "tile.scatter_element"
    scalar = Number(bare=True)


@irdl_op_definition
class IndexPutOp(PureOp):
    """`x[indices] = updates`, or `+=` with `accumulate`: a vector of indices per leading axis."""

    name = "tile.index_put"
    x = operand_def(TensorType)
    updates = operand_def(TensorType)
    indices = var_operand_def(TensorType)
    result = result_def(TensorType)
    accumulate = Flag()

    def infer(self) -> Sequence[Attribute]:
        shape = static_shape(self.x)
        if not 0 < len(self.indices) <= len(shape):
            raise VerifyException(f"needs 1 to {len(shape)} vectors of indices")
        count = _index_shape(self.indices[0])[:1] or (None,)
        for index in self.indices:
            _index_shape(index)
            check_shape_of("indices", index, count)
        check_shape_of("updates", self.updates, (*count, *shape[len(self.indices) :]))
        return [self.x.type]


class IndexAdd(OnAxis):
    """`%y = tile.index_add %x, %updates, %indices axis 0 alpha 2` is `torch.index_add`."""

    x = operand_def(TensorType)
    updates = operand_def(TensorType)
    indices = operand_def(TensorType)
    result = result_def(TensorType)
    alpha = Number(1)

    def infer(self) -> Sequence[Attribute]:
        check_rank("indices of shape", count := _index_shape(self.indices), 1)
        check_shape_of("updates", self.updates, static_shape(resized(self.x, self.dim, count[0])))
        return [self.x.type]

    def iteration_space(self) -> IterationSpace:
        axes = axes_of(self, self.dim)
        return space([axes, axes, [None]], axes)


@irdl_op_definition
class IndexAddOp(IndexAdd):
    name = "tile.index_add"


@irdl_op_definition
class IndexAddUbOp(IndexAdd):
    name = "tile.index_add_ub"


@irdl_op_definition
class IndexOutcastOp(PureOp):
    """The update of a paged cache: `cache` with the rows that `indices` names replaced.

    A cache of rank 2 is [row, D]. One of rank 4 is [page, row in the page, N, D], and its rows
    are numbered through the pages. A negative index marks padding, and writes nothing.
    """

    name = "tile.index_outcast"
    updates = operand_def(TensorType)
    indices = operand_def(TensorType)
    cache = operand_def(TensorType)
    result = result_def(TensorType)

    def infer(self) -> Sequence[Attribute]:
        shape = static_shape(self.cache)
        if len(shape) not in (2, 4):
            raise VerifyException(f"needs a cache of rank 2 or 4, found {format_list(shape)}")
        check_rank("indices of shape", _index_shape(self.indices), 2)
        half = len(shape) // 2
        check_shape_of("updates", self.updates, (*[None] * half, *shape[half:]))
        return [self.cache.type]


class PagedGather(PureOp):
    """Rows of a paged `x`: row `i` is `x[pages[i // block_size] * block_size + i % block_size]`.

    `indices` and `pages` have one row. The result holds `width` columns from `start` on.
    """

    x = operand_def(TensorType)
    indices = operand_def(TensorType)
    pages = operand_def(TensorType)
    result = result_def(TensorType)
    block_size = Int()
    start = Int(0)
    width = Int().optional()

    def infer(self) -> Sequence[Attribute]:
        check_shape_of("a tensor", self.x, (None, None))
        for operand in (self.indices, self.pages):
            _index_shape(operand)
            check_shape_of("indices and pages", operand, (1, None))
        if self.block_size < 1:
            raise VerifyException(f"needs a positive block_size, not {self.block_size}")
        width = static_shape(self.x)[1] if self.width is None else self.width
        return [tensor_type((static_shape(self.indices)[1], width), dtype_in(self.x))]

    def iteration_space(self) -> IterationSpace:
        return space([[None, None], [None, 0], [None, None]], [0, None])


@irdl_op_definition
class GatherInUbOp(PagedGather):
    name = "tile.gather_in_ub"


@irdl_op_definition
class GatherInL1Op(PagedGather):
    name = "tile.gather_in_l1"


_PATTERNS = {1: (0, 2), 2: (1, 2), 3: (0, 4), 4: (1, 4), 5: (2, 4), 6: (3, 4), 7: (0, 1)}


class MaskedGather(PureOp):
    """Keeps every second element of a row (`pattern` 1, 2), every fourth (3 to 6) or all (7)."""

    x = operand_def(TensorType)
    result = result_def(TensorType)
    pattern = Int()

    @property
    def first_and_step(self) -> tuple[int, int]:
        """The position of the first element that is kept, and the distance between those kept."""
        if self.pattern not in _PATTERNS:
            raise VerifyException(f"has the patterns 1 to 7, not {self.pattern}")
        return _PATTERNS[self.pattern]

    def infer(self) -> Sequence[Attribute]:
        return [divided(self.x, self.first_and_step[1])]

    def iteration_space(self) -> IterationSpace:
        return alike(self, -1)


@irdl_op_definition
class GatherMaskOp(MaskedGather):
    name = "tile.gather_mask"


@irdl_op_definition
class GatherMaskBuildinOp(MaskedGather):
    name = "tile.gather_mask_buildin"


@irdl_op_definition
class OneHotOp(PureOp):
    """`%y = tile.onehot %indices classes 10` adds an axis that holds 1 at each index, as i64."""

    name = "tile.onehot"
    indices = operand_def(TensorType)
    result = result_def(TensorType)
    classes = Int()

    def infer(self) -> Sequence[Attribute]:
        if self.classes < 1:
            raise VerifyException(f"needs a positive number of classes, not {self.classes}")
        return [tensor_type((*_index_shape(self.indices), self.classes), I64)]

    def iteration_space(self) -> IterationSpace:
        return space([axes_of(self)[:-1]], axes_of(self, -1))
