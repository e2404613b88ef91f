"""What the tile framework's transposes, broadcasts, pads and shuffles compute."""

import numpy as np

from ....dialects.ascend.types import dtype_in, static_shape
from ....dialects.tile import layout
from ....dialects.tile.base import TileOp
from ....numerics.dtypes import U8, DType, as_dtype
from ....numerics.element import Values, choosing, on_encodings
from ...backend import Backend, Tensor
from ...registry import semantics
from ..composites import (
    bitcast,
    filled,
    interleaved,
    lane,
    positions,
    replaced,
)
from .valid import valid_shape, with_valid_shape


@semantics.register
def _expand(op: layout.Broadcast, b: Backend, x: Tensor) -> Tensor:
    capacities = static_shape(op.x), static_shape(op.result)
    if op.valid is not None:
        shape = valid_shape(op, b)
    else:
        shape = tuple(
            capacity if own == 1 and capacity not in (1, None) else held
            for held, own, capacity in zip(b.shape(x), *capacities, strict=True)
        )
    source = tuple(1 if own == 1 else n for own, n in zip(capacities[0], shape, strict=True))
    return b.broadcast(b.padded(x, source), shape)


@semantics.register
def _reorder(op: layout.Reordering, b: Backend, x: Tensor) -> Tensor:
    return with_valid_shape(op, b, b.transpose(x, op.permutation()))


@semantics.register
def _pad(op: layout.PadOp, b: Backend, x: Tensor) -> Tensor:
    grown = tuple(extent + more for extent, more in zip(b.shape(x), op.padding(), strict=True))
    shape = grown if op.valid is None else valid_shape(op, b)
    return filled(b, x, shape, b.constant(op.scalar, b.dtype(x)))


@semantics.register
def _fill_pad(op: layout.FillPadOp, b: Backend, x: Tensor) -> Tensor:
    return filled(b, x, valid_shape(op, b), b.constant(op.scalar, b.dtype(x)))


@choosing(0)
@on_encodings
def _triangle(x: Values, row: Values, column: Values, diagonal: Values, *, upper: bool) -> Values:
    kept = column - row >= diagonal if upper else column - row <= diagonal
    return np.where(kept, x, np.zeros_like(x))


@semantics.register
def _triul(op: layout.TriulOp, b: Backend, x: Tensor) -> Tensor:
    row, column = (positions(b, b.shape(x), axis) for axis in (-2, -1))
    operands = [x, row, column, b.size_value(b.size(op.diagonal))]
    return with_valid_shape(op, b, b.map(_triangle, operands, b.dtype(x), upper=op.upper))


@semantics.register
def _concat(op: layout.ConcatOp, b: Backend, *pieces: Tensor) -> Tensor:
    shape, dtype = b.shape(pieces[0]), dtype_in(op.result)
    fitted = [
        b.padded(b.cast(piece, dtype), replaced(shape, op.dim, b.shape(piece)[op.dim]))
        for piece in pieces
    ]
    return with_valid_shape(op, b, b.concat(fitted, op.dim))


def _unsigned(dtype: DType) -> DType:
    return as_dtype(f"u{8 * dtype.itemsize}")


def _byte(word: Values, *, position: int) -> Values:
    return (word >> (8 * position)).astype(np.uint8)


def _word(*parts: Values, dtype: DType) -> Values:
    return sum(part.astype(dtype.storage) << (8 * i) for i, part in enumerate(parts))


def pack(b: Backend, x: Tensor) -> Tensor:
    """Return the little-endian bytes of each row, as u8."""
    if (whole := b.reinterpreted(x, U8)) is not None:
        return whole
    dtype = b.dtype(x)
    words = bitcast(b, x, _unsigned(dtype))
    return interleaved(b, [b.map(_byte, [words], U8, position=i) for i in range(dtype.itemsize)])


def unpack(b: Backend, x: Tensor, dtype: DType) -> Tensor:
    """Return the rows of bytes `x` as elements of `dtype`, which undoes `pack`."""
    if (words := b.reinterpreted(x, _unsigned(dtype))) is not None:
        return bitcast(b, words, dtype)
    parts = [lane(b, x, i, dtype.itemsize) for i in range(dtype.itemsize)]
    return bitcast(b, b.map(_word, parts, _unsigned(dtype), dtype=_unsigned(dtype)), dtype)


@semantics.register
def _pack(op: layout.PackOp, b: Backend, x: Tensor) -> Tensor:
    return with_valid_shape(op, b, pack(b, x))


@semantics.register
def _unpack(op: layout.UnpackOp, b: Backend, x: Tensor) -> Tensor:
    return with_valid_shape(op, b, unpack(b, x, dtype_in(op.result)))


@semantics.register
def _interleave(
    op: layout.InterleaveOp, b: Backend, lhs: Tensor, rhs: Tensor
) -> tuple[Tensor, ...]:
    shape = b.shape(lhs)
    rows = interleaved(b, [lhs, b.padded(rhs, shape)])
    starts = (replaced((0,) * len(shape), -1, start) for start in (0, shape[-1]))
    return tuple(with_valid_shape(op, b, b.slice(rows, start, shape)) for start in starts)


@semantics.register(layout.DeinterleaveOp)
@semantics.register(layout.DeinterleaveSingleOp)
def _deinterleave(op: TileOp, b: Backend, *pieces: Tensor) -> tuple[Tensor, ...]:
    shape = b.shape(pieces[0])
    rows = b.concat([b.padded(piece, shape) for piece in pieces], len(shape) - 1)
    return tuple(with_valid_shape(op, b, lane(b, rows, first, 2)) for first in (0, 1))
