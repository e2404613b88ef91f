"""The AI Core's Cast instruction, widened to every pair of real dtypes."""

import numpy as np

from ..dtypes import BF16, BOOL, E8M0, F16, HIF8, I16, U32, DType
from ..element import Values, on_encodings
from ..modes import Mode
from ..rounding import decode, encode, exponent_field, to_float
from .bits import round_to_format, whole
from .float_formats import FORMATS
from .hifloat8 import hif8_hybrid, hif8_ties_away
from .integers import clamp, float_to_clamped, float_to_wrapped, wrap
from .rules import check_mode, default_mode, is_exact, largest, saturation_matters


@on_encodings
def convert(x: Values, *, src: DType, dst: DType, mode: Mode, saturate: bool) -> Values:
    """Return encodings of `src` as encodings of `dst`, with one rounding."""
    if src is dst:
        return x
    check_mode(src, dst, mode)
    saturate = saturate and saturation_matters(src, dst)
    if mode is Mode.NONE or is_exact(src, dst):
        mode = default_mode(dst)
    if dst is BOOL:
        return encode(decode(x, src), BOOL)
    if dst.is_float:
        return _to_float(x, src, dst, mode, saturate)
    values = decode(x, src)
    if src.is_float:
        if saturate:
            return float_to_clamped(values, dst, mode)
        return float_to_wrapped(values, dst, mode, largest(src))
    always_clamps = src is I16 and dst is U32
    return clamp(values, dst) if saturate or always_clamps else wrap(values, dst)


def _to_float(x: Values, src: DType, dst: DType, mode: Mode, saturate: bool) -> Values:
    if mode is Mode.HYBRID:
        return hif8_hybrid(decode(x, src), src, saturate)
    # A 16-bit source need not leave its lanes.
    if src in (F16, BF16) and dst.bits <= 8 and dst in FORMATS:
        return round_to_format(x.view(np.uint16), FORMATS[src], FORMATS[dst], mode, saturate)
    if src is BF16 and dst is HIF8:
        return hif8_ties_away(x, FORMATS[BF16], saturate)
    if src is BF16 and dst is E8M0:
        return exponent_field(x, FORMATS[BF16])
    values = decode(x, src)
    if dst is BF16 and is_exact(src, dst):
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return to_float(values, dst, mode, saturate)


@on_encodings
def round_to_whole(x: Values, *, mode: Mode) -> Values:
    """Round f32 values to whole numbers, as the Cast from f32 to f32 does. No result is -0."""
    return whole(x, Mode.RINT if mode is Mode.NONE else mode) + 0.0
