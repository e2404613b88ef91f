"""The steps from which every cast is built. They work on bits, for any format and any mode."""

import numpy as np

from ..dtypes import F32, F64
from ..element import Values
from ..modes import Mode
from .float_formats import FORMATS, FloatFormat

_NEAREST = (Mode.RINT, Mode.ROUND)


def unsigned(bits: int) -> np.dtype[np.unsignedinteger]:
    """Return numpy's unsigned integer type of `bits` bits, rounded up to whole bytes."""
    return np.dtype(f"u{(bits + 7) // 8}")


def bits_of(values: Values) -> tuple[Values, FloatFormat]:
    """Return the encodings of f32 or f64 values, and their format."""
    layout = FORMATS[F64 if values.dtype == np.float64 else F32]
    return values.view(unsigned(layout.bits)), layout


def _leads_away_from_zero(mode: Mode, negative: Values) -> Values:
    return negative if mode is Mode.FLOOR else ~negative


def drop_bits(magnitude: Values, count: Values, mode: Mode, negative: Values) -> Values:
    """Return `magnitude / 2**count`, rounded in `mode`.

    `count` must be 1 or more, and the type of `magnitude` must have a spare bit for a carry.
    """
    if mode is Mode.TRUNC:
        return magnitude >> count
    one = magnitude.dtype.type(1)
    if mode is Mode.ROUND:
        return (magnitude + (one << (count - 1))) >> count
    dropped = (one << count) - 1
    if mode is Mode.RINT:
        return (magnitude + (dropped >> 1) + ((magnitude >> count) & 1)) >> count
    if mode is Mode.ODD:
        return (magnitude | ((magnitude & dropped) + dropped)) >> count
    away = _leads_away_from_zero(mode, negative)
    return np.where(away, magnitude + dropped, magnitude) >> count


def narrow_lanes(bits: Values, layout: FloatFormat, keep: int) -> tuple[Values, FloatFormat]:
    """Return floats in the narrowest lanes that hold `keep + 2` mantissa bits, and their format.

    Narrow lanes are faster. What is cut off sets the last bit (a sticky bit), so any later rounding
    to `keep` bits is unchanged, and a NaN stays a NaN.
    """
    while layout.mantissa_bits - (half := layout.bits // 2) >= keep + 2:
        lane = unsigned(half)
        bits = (bits >> half).astype(lane) | np.minimum(bits.astype(lane), 1)
        layout = FloatFormat(layout.exponent_bits, layout.mantissa_bits - half)
    return bits, layout


def _round_magnitude(
    magnitude: Values, source: FloatFormat, target: FloatFormat, mode: Mode, negative: Values
) -> Values:
    """Return the target's code for a magnitude, as if its exponent had no upper bound."""
    extra = source.mantissa_bits - target.mantissa_bits
    if source.bias == target.bias:
        return drop_bits(magnitude, extra, mode, negative)
    # Below the target's normal range, each step down in exponent drops one more bit.
    first_normal = source.bias - target.bias + 1
    exponent = np.minimum(magnitude >> source.mantissa_bits, first_normal)
    rebias = np.maximum(exponent, 1) - 1
    count = np.minimum(extra + first_normal - 1 - rebias, source.mantissa_bits + 2)
    return drop_bits(magnitude - (rebias << source.mantissa_bits), count, mode, negative)


def round_to_format(
    bits: Values, source: FloatFormat, target: FloatFormat, mode: Mode, saturate: bool
) -> Values:
    """Re-encode floats in a format with fewer mantissa bits and no more range."""
    bits, source = narrow_lanes(bits, source, target.mantissa_bits)
    negative = bits >= source.sign_bit
    sign = (bits >> (source.bits - target.bits)) & target.sign_bit
    magnitude = bits & (source.sign_bit - 1)
    is_nan = magnitude > source.overflow_code
    code = _round_magnitude(magnitude, source, target, mode, negative)
    if saturate or target.specials == "none":
        code = np.where(is_nan, 0, np.minimum(code, target.largest_code) | sign)
        return code.astype(unsigned(target.bits))
    if mode in _NEAREST:
        code = np.minimum(code, target.overflow_code)
    else:
        # As in IEEE 754, rounding toward zero stops at the largest finite value.
        overflows = magnitude >= source.overflow_code
        if mode in (Mode.FLOOR, Mode.CEIL):
            overflows = overflows | _leads_away_from_zero(mode, negative)
        code = np.minimum(code, overflows.astype(code.dtype) + target.largest_code)
    if target.nan_code != target.overflow_code:
        code = np.where(is_nan, target.nan_code, code)
    return (code | sign).astype(unsigned(target.bits))


def whole(values: Values, mode: Mode) -> Values:
    """Return f32 or f64 values rounded to whole numbers."""
    if mode is Mode.ROUND:
        # Adding a full half would carry the number just below a half up to 1.
        half = values.dtype.type(0.5)
        return np.trunc(values + np.copysign(np.nextafter(half, 0 * half), values))
    steps = {Mode.RINT: np.rint, Mode.FLOOR: np.floor, Mode.CEIL: np.ceil, Mode.TRUNC: np.trunc}
    return steps[mode](values)
