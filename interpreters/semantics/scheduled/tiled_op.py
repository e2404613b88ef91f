"""What one op of a scheduled graph does on one tile."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ....dialects.ascend.shapes import span
from ....dialects.ascend.sizes import Shape, Size, all_of, apply, at_most, maximum, minimum
from ....dialects.ascir.memory import Access, LoadLike, StoreOp
from ....dialects.ascir.reduce import ReduceOp
from ....dialects.ascir.scheduled_ops import (
    layout_of,
    reads_global_memory,
    schedule_of,
    written_views,
)
from ....dialects.ascir.split_views import Dim, is_contiguous
from ....dialects.ascir.tile_layouts import vector_axes
from ....dialects.ascir.types import TensorType, tensor_of
from ....numerics.errors import AscendError
from ...backend import Backend, Tensor, Value
from ...evaluator import Evaluator
from ..ascir.layout import aligned
from .geometry import Geometry, Ints
from .stepped_reduce import SteppedReduce
from .tile_ops import TileOps
from .windows import Box, Window


class Tile(NamedTuple):
    tensor: Tensor
    starts: Shape
    """Where the tile starts within the whole tensor. It is empty for a whole tensor."""


class TiledOp:
    """An op of a scheduled graph, with all that stays the same from one tile to the next."""

    def __init__(self, geometry: Geometry, b: Backend, op: Operation, loops: Sequence[str]) -> None:
        schedule = schedule_of(op)
        assert schedule is not None
        self.op, self._geometry, self._b = op, geometry, b
        self._views, self._on_tiles = written_views(op), TileOps()
        self._produced = [axis for view in self._views for axis in view.axes]
        layouts = [*schedule.layouts]
        self._buffer_strides = list(map(geometry.buffer_strides, self._views, layouts))
        if isinstance(op, ReduceOp):
            loop_axis = schedule.loop_axis if loops else None
            self._reduce = SteppedReduce(b, geometry.table, op, loop_axis)
            layouts += filter(None, [layout_of(op.x)])
        vector = sorted({name for layout in layouts for name in layout.axes})
        self.window = geometry.frame(tuple(loops), tuple(vector)).window
        if isinstance(op, Access):
            self._offset = geometry.size(op.offset)
            self._strides = geometry.sizes(op.actual_strides)
            shape = geometry.sizes(op.view.shape)
            for axis in vector_axes(geometry.table, op.view, layouts[0]):
                if not is_contiguous(Dim("", shape[i], self._strides[i]) for i in axis.dims):
                    raise AscendError("has no single stride in memory along a merged axis")

    def run(
        self, evaluator: Evaluator, iterators: Shape, operands: Sequence[Tile], *kept: Tensor
    ) -> list[Value]:
        """Return each result's tile and its starts, then what the op keeps between tiles.

        A store keeps its buffer, and has no other result. A reduce keeps its running result.
        """
        b, op, window = self._b, self.op, self.window(iterators)
        boxes = [self._box(window, view) for view in self._views]
        if isinstance(op, LoadLike):
            results = [
                b.read(operands[0].tensor, self._address(boxes[0]), boxes[0].shape, self._strides)
            ]
        elif reads_global_memory(op):
            results = map(self._part, self._whole_results(evaluator, operands), boxes)
        else:
            pairs = zip(operands, op.operands, strict=False)
            tiles = [self._fetch(x, self._box(window, tensor_of(value))) for x, value in pairs]
            if isinstance(op, StoreOp):
                return [self._store(op, tiles[0], boxes[0], kept[0])]
            if isinstance(op, ReduceOp):
                running = self._reduce.step(tiles[0], *iterators[-1:], *kept)
                results, kept = [self._reduce.result(running)], (running,) * len(kept)
            else:
                results = self._on_tiles.apply(
                    evaluator, op, tiles, lambda v: self._box(window, v).shape
                )
        values: list[Value] = []
        for x, box, strides in zip(results, boxes, self._buffer_strides, strict=True):
            values += [self._as_laid_out(b.zero_padded(x, box.shape), strides), *box.starts]
        return [*values, *kept]

    def _box(self, window: Window, view: TensorType) -> Box:
        return window.box(view, self._geometry.sizes(view.shape), self._produced)

    def _address(self, box: Box) -> Size:
        return self._offset + sum(i * s for i, s in zip(box.starts, self._strides, strict=True))

    def _store(self, op: StoreOp, x: Tensor, box: Box, buffer: Tensor) -> Tensor:
        b = self._b
        x = b.broadcast(aligned(b, x, tensor_of(op.x), op.view), box.shape)
        x = self._as_laid_out(x, self._buffer_strides[0])
        return b.write(buffer, x, self._address(box), self._strides)

    def _as_laid_out(self, x: Tensor, strides: Ints | None) -> Tensor:
        if strides is None:
            return x
        b, shape = self._b, self._b.shape(x)
        memory = b.write(b.zeros((maximum(span(shape, strides), 0),), b.dtype(x)), x, 0, strides)
        return b.read(memory, 0, shape, strides)

    def _part(self, whole: Tensor, box: Box) -> Tensor:
        return self._b.slice(self._b.reshape(whole, box.within), box.starts, box.shape)

    def _fetch(self, tile: Tile, box: Box) -> Tensor:
        """`box` of a value if its last tile holds that, and else whatever that tile holds."""
        b, (x, starts) = self._b, tile
        if not starts:
            return self._part(x, box)
        if starts == box.starts:
            return b.zero_padded(x, box.shape)
        offsets = [wanted - start for wanted, start in zip(box.starts, starts, strict=True)]
        axes = list(zip(offsets, box.shape, b.shape(x), strict=True))
        holds = all_of(c for at, n, held in axes for c in (at_most(0, at), at_most(at + n, held)))
        offsets = tuple(apply("select", holds, offset, 0) for offset in offsets)
        shape = tuple(minimum(extent, held) for _, extent, held in axes)
        return b.zero_padded(b.slice(x, offsets, shape), box.shape)

    def _whole_results(self, evaluator: Evaluator, operands: Sequence[Tile]) -> Sequence[Tensor]:
        """Return the op's whole results, which `operands` already are unless an input is tiled."""
        if not any(map(layout_of, self.op.operands)):
            return [operand.tensor for operand in operands]
        return evaluator.run_op(self.op, list(map(self._whole, operands, self.op.operands)))

    def _whole(self, tile: Tile, value: SSAValue) -> Tensor:
        shape = self._geometry.sizes(tensor_of(value).shape)
        return self._fetch(tile, Box((0,) * len(shape), shape, shape))
