"""What the tile framework's matrix products compute."""

import numpy as np

from ....dialects.ascend.sizes import apply
from ....dialects.ascend.types import dtype_in
from ....dialects.tile import matmul
from ....dialects.tile.quant import MX_GROUP
from ....numerics import maths
from ....numerics.dtypes import F32
from ....numerics.element import Values
from ....numerics.modes import Mode
from ...backend import Backend, Tensor
from ...registry import semantics
from .valid import with_valid_shape

_BEYOND_TF32 = 0x1FFF


def _to_tf32(x: Values, *, mode: Mode) -> Values:
    bits = x.view(np.uint32)
    half = 0xFFF + ((bits >> 13) & 1) if mode is Mode.RINT else 0x1000
    return np.where(np.isnan(x), x, _cut(bits + half))


def _cut(bits: Values) -> Values:
    return (bits & (0xFFFFFFFF - _BEYOND_TF32)).view(np.float32)


def _times_tensor_scale(x: Values, scale: Values) -> Values:
    return x.astype(np.float32) * _cut(scale.view(np.uint32))


def _times_channel_scale(x: Values, scale: Values) -> Values:
    return x.astype(np.float32) * scale.astype(np.uint32).view(np.float32)


def _microscaled(b: Backend, rows: Tensor, scales: Tensor, k_first: bool) -> Tensor:
    """`rows`, which run along K, times scales that are [row, K/64, 2] or [K/64, row, 2]."""
    scales = b.transpose(scales, (1, 0, 2)) if k_first else scales
    count, pairs, two = b.shape(scales)
    runs = b.broadcast(b.reshape(scales, (count, pairs * two, 1)), (count, pairs * two, MX_GROUP))
    spread = b.reshape(runs, (count, pairs * two * MX_GROUP))
    return b.map(maths.multiply, [rows, b.padded(spread, b.shape(rows))], F32)


@semantics.register
def _matmul(op: matmul.Matmul, b: Backend, lhs: Tensor, rhs: Tensor, *further: Tensor) -> Tensor:
    extras, wide = op.roles(further), op.accumulates_in
    flip, keep = (1, 0), (0, 1)
    rows = b.transpose(lhs, flip if op.transposed[0] else keep)
    columns = b.transpose(rhs, keep if op.transposed[1] else flip)
    (m, k), (n, other_k) = b.shape(rows), b.shape(columns)
    k = apply("min", k, other_k)
    rows, columns = b.padded(rows, (m, k)), b.padded(columns, (n, k))
    if extras.a_scale is not None:
        rows = _microscaled(b, rows, extras.a_scale, op.trans_a_scale)
        columns = _microscaled(b, columns, extras.b_scale, not op.trans_b_scale)
    if op.tf32 is not Mode.NONE and wide is F32:
        rows, columns = (b.map(_to_tf32, [side], F32, mode=op.tf32) for side in (rows, columns))
    total = b.matmul(rows, b.transpose(columns, flip), wide)
    for addend, shape in ((extras.bias, (1, n)), (extras.accumulator, (m, n))):
        if addend is not None:
            total = b.map(maths.add, [total, b.padded(b.cast(addend, wide), shape)], wide)
    return with_valid_shape(op, b, _written_out(op, b, total, extras.channel_scale))


def _written_out(op: matmul.Matmul, b: Backend, total: Tensor, scales: Tensor | None) -> Tensor:
    """Apply what the device does on the way out of the accumulator: ReLU, scales and cast."""
    if op.relu:
        total = b.map(maths.relu, [total], b.dtype(total))
    if op.scale is not None:
        total = b.map(_times_tensor_scale, [total, b.constant(op.scale, F32)], F32)
    if scales is not None:
        total = b.map(_times_channel_scale, [total, b.padded(scales, (1, b.shape(total)[1]))], F32)
    dtype = dtype_in(op.result)
    return b.cast(total, dtype, saturate=dtype.is_integer)
