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
from ..element import Values, tabulated
from .bits import narrow_lanes
from .float_formats import FORMATS, FloatFormat

_NAN, _INF = 0x80, 0x6F
_LEAST_NORMAL_EXPONENT, _LEAST_EXPONENT, _GREATEST_EXPONENT = -15, -22, 15
_EXPONENTS = range(-32, 32)


@tabulated(range(128))
def _magnitude_in_bf16(code: Values) -> Values:
    """Return the bf16 encoding of a code without its sign."""
    bf16 = FORMATS[BF16]
    # `position` is |e| above three mantissa bits.
    position = np.where(code < 0x20, (code & 7) | ((code >> 1) & 8), (code & 15) | 16)
    position = np.where(code >= 0x40, position + position, position)
    position = np.where(code >= 0x60, position + position, position)
    below_one = np.where(code < 0x20, code >= 0x18, (code & 0x10) != 0)
    position = np.where(below_one, (position & 7) - (position & 0x78), position)
    normal = (position << 4) + bf16.power_of_two(0)
    magnitude = np.where(code < 8, (code << 7) + bf16.power_of_two(_LEAST_EXPONENT - 1), normal)
    return np.where(code == 0, 0, np.where(code == _INF, bf16.overflow_code, magnitude))


@tabulated(_EXPONENTS)
def _mantissa_bits(exponent: Values) -> Values:
    """Return how many mantissa bits HiFloat8 keeps at this exponent."""
    distance, count = np.abs(exponent), np.int16(3)
    for fewer, bound in enumerate((4, 8, 16), start=1):
        count = np.where(distance >= bound, np.int16(3 - fewer), count)
    return count


@tabulated(_EXPONENTS)
def _code_of_power(exponent: Values) -> Values:
    """Return the code of `2**exponent`, to which a mantissa is added."""
    distance = np.abs(exponent)
    sign = np.where(exponent < 0, np.int16(0x10), np.int16(0))
    code = np.where(
        distance < 2, 0x08 + (distance << 3) + (sign >> 1), 0x10 + (distance << 3) + sign
    )
    code = np.where(distance >= 4, 0x30 + (distance << 2) + sign, code)
    code = np.where(distance >= 8, 0x50 + (distance << 1) + sign, code)
    return np.where(exponent < _LEAST_NORMAL_EXPONENT, exponent + 1 - _LEAST_EXPONENT, code)


TABULATED = (_magnitude_in_bf16, _mantissa_bits, _code_of_power)


def hif8_to_bf16(codes: Values) -> Values:
    """Return the bf16 encodings of HiFloat8 codes, which bf16 holds exactly."""
    wide = codes.astype(np.uint16)
    magnitude = _magnitude_in_bf16((wide & 0x7F).view(np.int16)).view(np.uint16)
    return np.where(wide == _NAN, FORMATS[BF16].nan_code, magnitude | ((wide & 0x80) << 8))


def _exponent(magnitude: Values, layout: FloatFormat) -> Values:
    return (magnitude >> layout.mantissa_bits).astype(np.int16) - layout.bias


def _dropped_bits(magnitude: Values, layout: FloatFormat) -> Values:
    """Return how many bits of the source's mantissa HiFloat8 cannot keep."""
    kept = _mantissa_bits(_exponent(magnitude, layout))
    return layout.mantissa_bits - kept.astype(magnitude.dtype)


def _pack(
    bits: Values, rounded: Values, vanishes: Values, layout: FloatFormat, saturate: bool
) -> Values:
    """Return the codes for the floats `bits`, given their `rounded` magnitudes.

    The result is zero where `vanishes` is true.
    """
    largest = layout.power_of_two(_GREATEST_EXPONENT)
    infinite = largest | 1 << (layout.mantissa_bits - 1)
    rounded = np.minimum(rounded, largest if saturate else infinite)
    mantissa = (rounded & ((1 << layout.mantissa_bits) - 1)) >> _dropped_bits(rounded, layout)
    code = _code_of_power(_exponent(rounded, layout)).astype(bits.dtype) + mantissa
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
    rounded = magnitude + (bits.dtype.type(1) << (_dropped_bits(magnitude, layout) - 1))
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
    place = np.uint32(1) << _dropped_bits(magnitude, layout)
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
