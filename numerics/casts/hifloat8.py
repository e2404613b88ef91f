"""HiFloat8, whose precision tapers: 3 mantissa bits near 1, then 2, 1 and none.

Bit 7 is the sign. A prefix gives the layout of the rest, where `s` is the sign of the exponent e,
`x` its offset and `m` the mantissa:

    0000 mmm    2**(m - 23), or 0      01 s x mmm    |e| = 2 + x
    0001 mmm    e = 0                  10 s xx mm    |e| = 4 + x
    001 s mmm   |e| = 1                11 s xxx m    |e| = 8 + x

There is one zero. 0x80 is NaN, and 0x6F, which would be 49152, is infinity.
"""

import numpy as np

from ..dtypes import BF16, F16, F32, DType
from ..element import Values
from .bits import narrow_lanes
from .float_formats import FORMATS, FloatFormat

_NAN, _INF = 0x80, 0x6F
_LEAST_NORMAL_EXPONENT, _LEAST_EXPONENT, _GREATEST_EXPONENT = -15, -22, 15


def hif8_to_bf16(codes: Values) -> Values:
    """Encodings to encodings, exactly."""
    bf16 = FORMATS[BF16]
    body = codes & 0x7F
    # `position` is |e| above three mantissa bits.
    position = np.where(body < 0x20, (body & 7) | ((body >> 1) & 8), (body & 15) | 16)
    position = np.where(body >= 0x40, position + position, position)
    position = np.where(body >= 0x60, position + position, position)
    below_one = np.where(body < 0x20, body >= 0x18, (body & 0x10) != 0)
    position = np.where(below_one, (position & 7) - (position & 0x78), position)
    normal = (position.view(np.int8).astype(np.int16) << 4).view(np.uint16) + bf16.power_of_two(0)

    wide = codes.astype(np.uint16)
    body = wide & 0x7F
    magnitude = np.where(body < 8, (body << 7) + bf16.power_of_two(_LEAST_EXPONENT - 1), normal)
    magnitude = np.where(body == _INF, bf16.overflow_code, magnitude)
    bits = np.where(wide == _NAN, bf16.nan_code, magnitude | ((wide & 0x80) << 8))
    return np.where(wide == 0, 0, bits)


def _exponent(magnitude: Values, layout: FloatFormat) -> Values:
    return (magnitude >> layout.mantissa_bits).view(f"i{layout.bits // 8}") - layout.bias


def _last_place(exponent: Values, layout: FloatFormat) -> Values:
    """The weight, among the source's bits, of the last one that HiFloat8 keeps at this exponent."""
    distance = np.abs(exponent)
    lane = np.dtype(f"u{layout.bits // 8}").type
    place = lane(1 << (layout.mantissa_bits - 3))
    for coarser, bound in enumerate((4, 8, 16), start=1):
        place = np.where(distance >= bound, lane(1 << (layout.mantissa_bits - 3 + coarser)), place)
    return place


def _pack(
    bits: Values, rounded: Values, vanishes: Values, layout: FloatFormat, saturate: bool
) -> Values:
    """The codes for `bits`, whose magnitudes are `rounded` in the places that HiFloat8 keeps."""
    largest = layout.power_of_two(_GREATEST_EXPONENT)
    infinite = largest | 1 << (layout.mantissa_bits - 1)
    rounded = np.minimum(rounded, largest if saturate else infinite)
    exponent = _exponent(rounded, layout)
    distance = np.abs(exponent).view(bits.dtype)
    position = (distance << 3) | ((rounded >> (layout.mantissa_bits - 3)) & 7)
    lane = bits.dtype.type
    prefix = np.where(exponent < 0, lane(32), lane(16))
    code = np.where(distance < 2, position + (prefix >> 1), position + prefix)
    code = np.where(distance >= 4, (position >> 1) + prefix + 32, code)
    code = np.where(distance >= 8, (position >> 2) + prefix + 64, code)
    code = np.where(exponent < _LEAST_NORMAL_EXPONENT, 1 - _LEAST_EXPONENT - distance, code)
    code = np.where(vanishes, 0, code | ((bits >> (layout.bits - 8)) & 0x80))
    is_nan = (bits & (layout.sign_bit - 1)) > layout.overflow_code
    return np.where(is_nan, 0 if saturate else _NAN, code).astype(np.uint8)


def hif8_ties_away(bits: Values, layout: FloatFormat, saturate: bool) -> Values:
    """Encode the nearest value, the larger one on a tie. `layout` has bf16's range or more."""
    bits, layout = narrow_lanes(bits, layout, 3)
    magnitude = bits & (layout.sign_bit - 1)
    vanishes = magnitude < layout.power_of_two(_LEAST_EXPONENT - 1)
    magnitude = np.maximum(magnitude, layout.power_of_two(_LEAST_EXPONENT))
    # No mask is needed: a carry into a finer binade clears the one extra bit that is kept there.
    rounded = magnitude + (_last_place(_exponent(magnitude, layout), layout) >> 1)
    return _pack(bits, rounded, vanishes, layout, saturate)


def hif8_hybrid(values: Values, source: DType, saturate: bool) -> Values:
    """Encode f32 values that came from `source`, f32 or f16.

    Near 1 and out of range this is ties away. Elsewhere a value steps up if the first bits that it
    drops reach a threshold made of its own last bits.
    """
    layout = FORMATS[F32]
    bits = values.view(np.uint32)
    magnitude = bits & (layout.sign_bit - 1)
    exponent = _exponent(magnitude, layout)
    place = _last_place(exponent, layout)
    below_least = exponent == _LEAST_EXPONENT - 1
    dropped = magnitude & (place - 1)
    # The threshold is scaled to the dropped bits. Below the least value they include the leading 1.
    if source is F16:
        threshold, width = ((magnitude >> 12) & 2) | 1, 2
    else:
        threshold, width = magnitude & 0x3FFF, 14
    threshold = threshold * (place >> width)
    steps_up = np.where(below_least, (dropped | place) >> 1, dropped) >= threshold
    near_one = np.abs(exponent) < 4
    by_threshold = magnitude - dropped + np.where(steps_up, place, 0)
    rounded = np.where(near_one, magnitude + (place >> 1), by_threshold)
    vanishes = rounded < layout.power_of_two(_LEAST_EXPONENT)
    return _pack(bits, rounded, vanishes, layout, saturate)
