"""What the tile framework's quantising ops compute."""

import math

import numpy as np

from ....dialects.ascend.sizes import product
from ....dialects.ascend.types import dtype_in
from ....dialects.tile import quant
from ....numerics import maths
from ....numerics.casts.float_formats import FORMATS
from ....numerics.dtypes import E8M0, F32, U8
from ....numerics.element import Values
from ...backend import Backend, Tensor
from ...registry import semantics
from ..composites import (
    bitcast,
    replaced,
    split_axis,
)
from .operands import as_declared
from .valid import with_valid_shape

_NAN_SCALE = 255


def _per_row(op: quant.RowScaled, b: Backend, x: Tensor, numbers: Tensor) -> Tensor:
    shape = b.shape(numbers)
    if len(shape) < len(b.shape(x)):
        numbers = b.reshape(numbers, (*shape[: op.dim], 1, *shape[op.dim :]))
    return b.cast(b.padded(numbers, replaced(b.shape(x), op.dim, 1)), F32)


@semantics.register
def _row_scaled(
    op: quant.RowScaled, b: Backend, x: Tensor, scale: Tensor, zero: Tensor = None
) -> Tensor:
    steps = [(maths.multiply, scale), (maths.add, zero)]
    if isinstance(op, quant.DequantizeOp):
        steps = [(maths.subtract, zero), (maths.multiply, scale)]
    for function, numbers in steps:
        if numbers is not None:
            x = b.map(function, [b.cast(x, F32), _per_row(op, b, x, numbers)], F32)
    dtype = dtype_in(op.result)
    return with_valid_shape(op, b, b.cast(x, dtype, saturate=dtype.is_integer))


def _scale_code(peak: Values, *, largest: float, round_up: bool) -> Values:
    """The e8m0 code of the power of two that brings `peak` down to about `largest`."""
    if round_up:
        ratio = (peak.astype(np.float64) / largest).view(np.int64)
        code = (((ratio + ((1 << 52) - 1)) >> 52) - (1023 - 127)).astype(np.int32)
    else:
        code = (peak.view(np.int32) >> 23) - int(math.log2(largest))
    return np.where(np.isnan(peak), _NAN_SCALE, np.minimum(np.maximum(code, 0), _NAN_SCALE - 1))


@semantics.register
def _quant_mx(op: quant.QuantMxOp, b: Backend, x: Tensor) -> tuple[Tensor, Tensor]:
    shape, axis, dtype = b.shape(x), op.dim, dtype_in(op.result)
    groups = split_axis(b, b.cast(x, F32), axis, quant.MX_GROUP)
    count = b.shape(groups)[axis]
    peaks = b.reduce(b.map(maths.absolute, [groups], F32), "max", [axis + 1])
    codes = b.map(_scale_code, [peaks], U8, largest=FORMATS[dtype].largest, round_up=op.round_up)
    scales = bitcast(b, codes, E8M0)
    scaled = b.cast(b.map(maths.divide, [groups, scales], F32), dtype, saturate=True)
    result = b.padded(b.reshape(scaled, replaced(shape, axis, count * quant.MX_GROUP)), shape)
    scales = b.reshape(scales, replaced(shape, axis, count))
    if axis < len(shape) - 1:
        pairs = b.transpose(split_axis(b, scales, axis, 2), (*range(axis + 1), axis + 2, axis + 1))
        scales = b.reshape(pairs, (*b.shape(pairs)[:-2], 2 * shape[-1]))
    elif op.flat:
        scales = b.reshape(scales, (*shape[:-2], product(b.shape(scales)[-2:])))
    return with_valid_shape(op, b, result), as_declared(b, scales, op.results[1])
