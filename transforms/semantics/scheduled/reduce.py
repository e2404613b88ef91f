"""One step of a scheduled reduce: the instruction on a tile, and the merge with earlier steps."""

from __future__ import annotations

from math import prod
from typing import cast

from ....dialects.ascend.sizes import Shape, span
from ....dialects.ascend.types import dtype_in
from ....dialects.ascir.axes import AxisKind, AxisTable
from ....dialects.ascir.reduce import MeanOp, ReduceOp
from ....dialects.ascir.reduce_params import MergeMode, Pattern
from ....dialects.ascir.types import tensor_of
from ....numerics import maths
from ....numerics.dtypes import BOOL, I64, U8
from ....numerics.reductions import COMBINE, identity
from ...scheduling.layouts import strides_by_dim
from ...scheduling.reduce_params import is_multi_step, vectorised_sides
from ..ascir.reduce import scaled_to_mean
from ..backend import Backend, Tensor


class SteppedReduce:
    """It does what the op's `params` say, or without them what its schedule implies.

    The running result stays in the type that the op computes in.
    """

    def __init__(self, b: Backend, table: AxisTable, op: ReduceOp, loop_axis: str | None) -> None:
        self._b, self._op, self._params = b, op, op.params
        self._running: Tensor = None
        self._count = prod(cast(int, b.size(tensor_of(op.x).shape[dim])) for dim in op.dims)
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

    def step(self, x: Tensor, index: int) -> Tensor:
        """The result so far, after the tile `x` at `index` of the loop axis."""
        b, op = self._b, self._op
        if isinstance(op, MeanOp) and not b.dtype(x).is_float:
            x = b.cast(x, I64)
        if self._params and self._params.dims and self._strides:
            part = self._instruction(x, b.sizes(self._params.dims), self._params.pattern)
        else:
            part = b.reduce(x, op.COMBINER, op.dims)
        first = index == 0 or not self._merges or self._running is None
        self._running = part if first else self._merged(part, index)
        if isinstance(op, MeanOp):
            return scaled_to_mean(b, self._running, self._count, op)
        return b.cast(self._running, dtype_in(op.y))

    def _instruction(self, x: Tensor, dims: Shape, pattern: Pattern) -> Tensor:
        """Lay `x` out among neutral elements, and reduce that memory as a matrix of `dims`."""
        b, op, (x_strides, y_strides) = self._b, self._op, self._strides
        x = b.cast(x, U8) if b.dtype(x) is BOOL else b.widen(x)
        dtype, shape = b.dtype(x), b.shape(x)
        neutral = b.constant(identity(op.COMBINER, dtype.storage), dtype)
        length = max(cast(int, span(shape, x_strides)), cast(int, dims[0] * dims[1]))
        memory = b.write(b.copy(b.broadcast(neutral, (length,))), x, 0, x_strides)
        matrix = b.read(memory, 0, dims, (dims[1], 1))
        result = b.reduce(matrix, op.COMBINER, [1 if pattern is Pattern.AR else 0])
        shape = tuple(1 if dim in op.dims else extent for dim, extent in enumerate(shape))
        flat = b.reshape(result, (dims[0 if pattern is Pattern.AR else 1],))
        return b.read(b.fit(flat, (span(shape, y_strides),)), 0, shape, y_strides)

    def _merged(self, part: Tensor, index: int) -> Tensor:
        b, params, dtype = self._b, self._params, self._b.dtype(part)
        if params and index >= cast(int, b.size(params.merge_times)):
            return self._running
        running = b.fit(self._running, shape := b.shape(part))
        merged = b.map(COMBINE[self._op.COMBINER], [running, part], dtype)
        count = prod(cast(tuple[int, ...], shape))
        if params is None or (size := cast(int, b.size(params.merge_size))) >= count:
            return merged
        reached = b.map(maths.less, [b.reshape(b.iota(count), shape), b.size_value(size)], BOOL)
        return b.map(maths.select, [reached, merged, running], dtype)
