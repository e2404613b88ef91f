"""What the tile framework's fills, ranges and random numbers compute."""

from ....dialects.ascend.types import dtype_in
from ....dialects.tile import create
from ....numerics import maths
from ....numerics.casts.float_formats import FORMATS
from ....numerics.casts.rules import c_like_mode
from ....numerics.dtypes import F64, I64, U32
from ....numerics.element import Values
from ....numerics.philox import philox, unit_interval
from ...backend import Backend, Tensor
from ...registry import semantics
from ..composites import (
    full,
)
from .valid import valid_shape


@semantics.register
def _fill(op: create.VecDupOp, b: Backend) -> Tensor:
    dtype, shape = dtype_in(op.result), valid_shape(op, b)
    if op.dynamic is None:
        return full(b, op.scalar, dtype, shape)
    return b.broadcast(b.cast(b.size_value(b.size(op.dynamic)), dtype), shape)


def _positions(op: create.Series, b: Backend) -> Tensor:
    (count,) = valid_shape(op, b)
    return b.map(maths.add, [b.iota(count), b.size_value(b.size(op.first))], I64)


def _term(position: Values, start: Values, step: Values) -> Values:
    return start + position.astype(step.dtype) * step


@semantics.register
def _range(op: create.RangeOp, b: Backend) -> Tensor:
    dtype = dtype_in(op.result)
    wide = I64 if dtype.is_integer and op.start % 1 == op.step % 1 == 0 else F64
    start, step = b.constant(op.start, wide), b.constant(op.step, wide)
    terms = b.map(_term, [_positions(op, b), start, step], wide)
    return b.cast(terms, dtype, c_like_mode(wide, dtype))


@semantics.register
def _uniform(op: create.UniformOp, b: Backend) -> Tensor:
    seeds = map(b.size_value, b.sizes((op.counter, op.counter_high, op.key)))
    words = b.map(philox, [_positions(op, b), *seeds], U32, rounds=op.rounds)
    dtype = dtype_in(op.result)
    return b.map(unit_interval, [words], dtype, bits=FORMATS[dtype].mantissa_bits)
