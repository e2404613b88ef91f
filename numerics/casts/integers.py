"""Conversions to and from integers."""

import numpy as np

from ..dtypes import F32, F64, I4, DType
from ..element import Values
from ..modes import Mode
from .bits import bits_of, drop_bits, unsigned, whole
from .float_formats import FORMATS


def wrap(integers: Values, dtype: DType) -> Values:
    """Return the low bits of integers, as encodings of `dtype`."""
    if integers.dtype != dtype.storage:
        integers = integers.astype(dtype.storage)
    return integers & 0xF if dtype is I4 else integers


def clamp(integers: Values, dtype: DType) -> Values:
    """Return the encodings of the values of `dtype` that are nearest to `integers`."""
    least, greatest = dtype.integer_range
    held = np.iinfo(integers.dtype)
    if held.min < least:
        integers = np.maximum(integers, least)
    if held.max > greatest:
        integers = np.minimum(integers, greatest)
    return wrap(integers, dtype)


def _register(dtype: DType) -> np.dtype[np.signedinteger]:
    return np.dtype(np.int64 if dtype.bits == 64 else np.int32)


def _ready_to_truncate(values: Values, mode: Mode) -> Values:
    return values if mode is Mode.TRUNC else whole(values, mode)


def float_to_clamped(values: Values, dtype: DType, mode: Mode) -> Values:
    """Round f32 or f64 values and clamp them to an integer dtype. NaN gives 0."""
    least, greatest = dtype.integer_range
    real = values.dtype.type
    top = real(greatest)
    if reaches_past := int(top) > greatest:
        top = np.nextafter(top, real(0))
    # A comparison with NaN is false, so for unsigned types the lower bound deals with it.
    inside = np.where(np.isnan(values), 0, values) if least else values
    inside = np.where(inside > real(least), inside, real(least))
    inside = _ready_to_truncate(np.where(inside < top, inside, top), mode)
    integers = inside.astype(dtype.storage if dtype.bits >= 32 else np.int32)
    return wrap(np.where(values > top, greatest, integers) if reaches_past else integers, dtype)


def float_to_wrapped(values: Values, dtype: DType, mode: Mode, bound: float) -> Values:
    """Round values that are at most `bound` if finite, and keep the low bits of the exact integer.

    Infinities still clamp, and NaN gives 0.
    """
    register = _register(dtype)
    half_range = 2.0 ** (8 * register.itemsize - 1)
    if bound >= half_range and dtype.bits <= 16:
        return _wrapped_in_floats(values, dtype, mode)
    if bound < half_range:
        residue = _ready_to_truncate(values, mode)
    else:
        rounded = whole(values, mode)
        residue = rounded - np.rint(rounded * (0.5 / half_range)) * (2 * half_range)
    integers = np.where(np.abs(residue) < half_range, residue, -half_range).astype(register)
    integers = integers.view(unsigned(8 * register.itemsize))
    least, greatest = dtype.integer_range
    integers = np.where(np.isnan(values), 0, integers)
    integers = np.where(values == np.inf, greatest, integers)
    return wrap(np.where(values == -np.inf, -least, integers), dtype)


def _wrapped_in_floats(values: Values, dtype: DType, mode: Mode) -> Values:
    """Do `float_to_wrapped` in fewer steps, for a type of at most 16 bits.

    The residue keeps the value's sign and fraction, so it rounds as the value would.
    """
    least, greatest = map(values.dtype.type, dtype.integer_range)
    residue = values - np.trunc(values * 2.0**-16) * 2.0**16
    special = np.where(values > 0, greatest, np.where(values < 0, least, 0))
    residue = np.where(np.isnan(residue), special, residue)
    return wrap(_ready_to_truncate(residue, mode).astype(np.int32), dtype)


def integer_to_float(integers: Values, dtype: DType, mode: Mode) -> Values:
    """Return `integers` as f32 or f64 values, rounded once in `mode`."""
    width, precision = 8 * integers.dtype.itemsize, FORMATS[dtype].mantissa_bits + 1
    if mode is Mode.RINT or width <= precision:
        return integers.astype(dtype.storage)
    negative = integers < 0
    magnitude = np.abs(integers).view(unsigned(width))
    # The bits that do not fit are counted by the exponent of a float that holds them exactly.
    surplus = (magnitude >> precision).view(f"i{width // 8}")
    bits, layout = bits_of(surplus.astype((F64 if width == 64 else F32).storage))
    count = np.maximum(bits >> layout.mantissa_bits, layout.bias - 1) - (layout.bias - 1)
    # Only the last kept bit and those below it are rounded, which leaves room for the carry.
    head = (magnitude >> count >> 1) << 1
    tail = drop_bits((magnitude - (head << count)) << 1, count + 1, mode, negative)
    bits, layout = bits_of((head + tail).view(surplus.dtype).astype(dtype.storage))
    scaled = (bits + (count.astype(bits.dtype) << layout.mantissa_bits)).view(dtype.storage)
    return np.where(negative, -scaled, scaled)
