"""One step of a scheduled reduce: the instruction on a tile, and the merge with earlier steps."""

from __future__ import annotations

from collections.abc import Sequence

from ....dialects.ascend.shapes import span
from ....dialects.ascend.sizes import Shape, Size, at_most, maximum, product
from ....dialects.ascend.types import dtype_in
from ....dialects.ascir.axes import AxisKind, AxisTable
from ....dialects.ascir.reduce import MeanOp, ReduceOp
from ....dialects.ascir.reduce_params import MergeMode, Pattern
from ....dialects.ascir.tile_layouts import is_multi_step, strides_by_dim, vectorised_sides
from ....dialects.ascir.types import tensor_of
from ....numerics import maths
from ....numerics.dtypes import BOOL, I64, U8, DType
from ....numerics.reductions import COMBINE, identity
from ...backend import Backend, Tensor
from ..ascir.reduce import scaled_to_mean


class SteppedReduce:
    """A reduction that runs tile by tile, as its `params` say, or else as its schedule implies.

    The running result stays in the dtype that the op computes in.
    """

    def __init__(self, b: Backend, table: AxisTable, op: ReduceOp, loop_axis: str | None) -> None:
        self._b, self._op, self._params = b, op, op.params
        self._count = product(b.size(tensor_of(op.x).shape[dim]) for dim in op.dims)
        self._strides: list[Shape] = []
        self._merges = loop_axis is not None and table[loop_axis].kind is not AxisKind.BLOCK_OUTER
        if self._params is None:
            self._merges = self._merges and is_multi_step(table, op, loop_axis or "")
            return
        self._merges &= self._params.merge_mode is MergeMode.COPY
        x, y = vectorised_sides(table, op)
        reduced = {dim for dim in op.dims if tensor_of(op.x).shape[dim] != 1}
        if any(axis.stride != 0 and reduced.intersection(axis.dims) for axis in x):
            self._strides = [b.sizes(strides_by_dim(side, tensor_of(op.x).rank)) for side in (x, y)]

    def step(self, x: Tensor, index: Size = 0, running: Tensor = None) -> Tensor:
        """The running result after the tile `x`, which is at `index` of the loop axis."""
        b, op, params = self._b, self._op, self._params
        x = b.cast(x, running_dtype(op))
        if params and params.dims and self._strides:
            part = self._instruction(x, b.sizes(params.dims), params.pattern)
        else:
            part = b.reduce(x, op.COMBINER, op.dims)
        if not self._merges or running is None:
            return part

        def later_step() -> Sequence[Tensor]:
            is_merged = 1 if params is None else at_most(index + 1, b.size(params.merge_times))
            return b.branch(is_merged, lambda: [self._merged(running, part)], lambda: [running])

        return b.branch(at_most(index, 0), lambda: [part], later_step)[0]

    def result(self, running: Tensor) -> Tensor:
        """The op's result so far."""
        if isinstance(self._op, MeanOp):
            return scaled_to_mean(self._b, running, self._count, self._op)
        return self._b.cast(running, dtype_in(self._op.y))

    def _instruction(self, x: Tensor, dims: Shape, pattern: Pattern) -> Tensor:
        """Lay `x` out among neutral elements, and reduce that memory as a matrix of `dims`."""
        b, op, (x_strides, y_strides) = self._b, self._op, self._strides
        dtype, shape = b.dtype(x), b.shape(x)
        neutral = b.constant(identity(op.COMBINER, dtype.storage), dtype)
        length = maximum(span(shape, x_strides), dims[0] * dims[1])
        memory = b.write(b.copy(b.broadcast(neutral, (length,))), x, 0, x_strides)
        matrix = b.read(memory, 0, dims, (dims[1], 1))
        result = b.reduce(matrix, op.COMBINER, [1 if pattern is Pattern.AR else 0])
        shape = tuple(1 if dim in op.dims else extent for dim, extent in enumerate(shape))
        flat = b.reshape(result, (dims[0 if pattern is Pattern.AR else 1],))
        return b.read(
            b.zero_padded(flat, (maximum(span(shape, y_strides), 0),)), 0, shape, y_strides
        )

    def _merged(self, running: Tensor, part: Tensor) -> Tensor:
        b, params, dtype = self._b, self._params, self._b.dtype(part)
        running = b.zero_padded(running, shape := b.shape(part))
        merged = b.map(COMBINE[self._op.COMBINER], [running, part], dtype)
        count = product(shape)
        if params is None or at_most(count, size := b.size(params.merge_size)) == 1:
            return merged
        reached = b.map(maths.less, [b.reshape(b.iota(count), shape), b.size_value(size)], BOOL)
        return b.map(maths.select, [reached, merged, running], dtype)


def running_dtype(op: ReduceOp) -> DType:
    """The dtype in which `op` combines its elements."""
    dtype = dtype_in(op.x)
    if isinstance(op, MeanOp) and not dtype.is_float:
        return I64
    return U8 if dtype is BOOL else dtype.computed_in
