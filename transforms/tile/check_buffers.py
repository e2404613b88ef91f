"""Whether the tiles fit the chip's buffers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ...dialects.ascend.attributes import architecture_of, format_list
from ...dialects.ascend.locations import OpError
from ...dialects.ascend.types import dtype_in, static_shape
from ...dialects.tile import index, layout
from ...dialects.tile.base import PureOp, StaticShape, TileOp
from ...dialects.tile.matmul import Matmul
from ...dialects.tile.pointwise import Pointwise
from ...numerics.dtypes import DType
from ..base import AscendPass, report

_BLOCK_BITS = 256
_FRACTAL_ROWS = 16


@dataclass(frozen=True)
class CheckBuffers(AscendPass):
    """Reports each tile that a compute op reads or writes and that is larger than its buffer."""

    name = "tile-check-buffers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        report(list(oversized_tiles(op)))


def oversized_tiles(module: ModuleOp) -> Iterator[OpError]:
    """Yield an error for each tile that does not fit its buffer by itself."""
    seen: set[SSAValue] = set()
    for op in module.walk():
        if isinstance(op, Matmul):
            yield from _cube_faults(op)
        elif isinstance(op, Pointwise | PureOp):
            for tile in _in_unified_buffer(op):
                if tile not in seen:
                    seen.add(tile)
                    capacity = architecture_of(op).ub_bytes
                    yield from _fault(op, static_shape(tile), dtype_in(tile), "UB", capacity)


def crowded_ops(module: ModuleOp) -> Iterator[OpError]:
    """Yield an error for each op whose tiles do not fit UB side by side.

    An op that works in place may still run.
    """
    for op in module.walk():
        if isinstance(op, Pointwise | PureOp) and not isinstance(op, Matmul):
            tiles = [(dtype_in(x), static_shape(x)) for x in dict.fromkeys(_in_unified_buffer(op))]
            size, arch = sum(_bytes(x, dtype, "UB") for dtype, x in tiles), architecture_of(op)
            if size > arch.ub_bytes:
                shown = ", ".join(f"{dtype}{format_list(shape)}" for dtype, shape in tiles)
                limit = f"UB holds {arch.ub_bytes} on architecture {arch.name}"
                yield OpError(op, f"has the tiles {shown}, of {size} bytes in all, but {limit}")


def _in_unified_buffer(op: TileOp) -> Sequence[SSAValue]:
    """Return all the operands and results, but for those that stay in global memory."""
    match op:
        case index.GatherInL1Op():
            return ()
        case index.IndexOutcastOp():
            return op.operands[:2]
        case index.IndexPutOp() | index.IndexAddOp():
            return op.tensors[1:]
        case (
            index.GatherOp() | index.GatherInUbOp() | layout.TransposeMoveInOp() | layout.Permute()
        ):
            return op.results
        case layout.TransposeMoveOutOp():
            return op.tensors
        case _:
            return (*op.tensors, *op.results)


def _cube_faults(op: Matmul) -> Iterator[OpError]:
    arch, (m, k, n) = architecture_of(op), op.extents()
    a, b = dtype_in(op.a), dtype_in(op.b)
    yield from _fault(op, (m, k), a, "L0A", arch.l0ab_bytes)
    yield from _fault(op, (n, k), b, "L0B", arch.l0ab_bytes)
    yield from _fault(op, (m, n), op.accumulates_in, "L0C", arch.l0c_bytes)
    if op.cube and len(op.cube) in (6, 7):
        _, rows, _, *depths, _, columns = op.cube
        yield from _fault(op, (rows, depths[0]), a, "L1", arch.l1_bytes)
        yield from _fault(op, (columns, depths[-1]), b, "L1", arch.l1_bytes)


def _fault(
    op: TileOp, shape: StaticShape, dtype: DType, buffer: str, capacity: int
) -> Iterator[OpError]:
    tile = f"has a tile {dtype}{format_list(shape)}"
    if None in shape:
        yield OpError(op, f"{tile}, whose size in {buffer} is not known before it runs")
        return
    if (size := _bytes(shape, dtype, buffer)) > capacity:
        arch = architecture_of(op).name
        yield OpError(
            op, f"{tile} of {size} bytes, but {buffer} holds {capacity} on architecture {arch}"
        )


def _bytes(shape: StaticShape, dtype: DType, buffer: str) -> int:
    """Return the size of a tile in `buffer`, with the padding that it gets there."""
    *outer, rows, columns = 1, 1, *(extent or 0 for extent in shape)
    # Rows are whole blocks of 32 bytes; the cube's buffers hold them in sixteens.
    rows = rows if buffer == "UB" else _padded(rows, _FRACTAL_ROWS)
    columns = _padded(columns, _FRACTAL_ROWS) if buffer == "L0C" else columns
    return math.prod(outer) * rows * _padded(columns * dtype.bits, _BLOCK_BITS) // 8


def _padded(extent: int, unit: int) -> int:
    return -(-extent // unit) * unit
