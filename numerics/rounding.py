"""Conversions between a dtype's encodings and the values that element maths computes with."""

import numpy as np

from .casts.bits import bits_of, round_to_format
from .casts.float_formats import FORMATS, FloatFormat
from .casts.hifloat8 import hif8_ties_away, hif8_to_bf16
from .casts.integers import float_to_clamped, integer_to_float, wrap
from .casts.rules import default_mode, largest
from .dtypes import BF16, BOOL, E8M0, F16, F32, F64, HIF8, I4, DType
from .element import Values, recognised
from .modes import Mode

_F32_QUIET_BIT = 1 << 22


def decode(encodings: Values, dtype: DType) -> Values:
    """Return `dtype.storage` values as `dtype.computed_in` values, exactly."""
    if dtype.computed_in is dtype:
        return encodings
    if dtype is F16:
        return encodings.astype(np.float32)
    if dtype is BF16:
        return (encodings.astype(np.uint32) << 16).view(np.float32)
    if dtype is I4:
        return ((encodings & 0xF) ^ 8).view(np.int8) - 8
    if dtype is HIF8:
        return decode(hif8_to_bf16(encodings), BF16)
    if dtype is E8M0:
        # The first code is subnormal in bf16 and the last is NaN: both set the top mantissa bit.
        bits = encodings.astype(np.uint16) << 7
        return decode(np.where((bits == 0) | (bits == 0x7F80), bits | 0x40, bits), BF16)
    return _decode_through_f16(encodings, FORMATS[dtype])


def _decode_through_f16(encodings: Values, layout: FloatFormat) -> Values:
    """Lay the fields into an f16, so that the CPU normalises subnormals, then correct the bias."""
    f16 = FORMATS[F16]
    codes = encodings.astype(np.uint16)
    if layout.exponent_bits == f16.exponent_bits:
        return decode((codes << 8).view(np.float16), F16)
    magnitude = codes & (layout.sign_bit - 1)
    bits = magnitude << (f16.mantissa_bits - layout.mantissa_bits)
    if layout.specials == "nan":
        bits = np.where(magnitude == layout.nan_code, f16.nan_code, bits)
    bits = bits | ((codes << (16 - layout.bits)) & f16.sign_bit)
    return decode(bits.view(np.float16), F16) * 2.0 ** (f16.bias - layout.bias)


def encode(values: Values, dtype: DType) -> Values:
    """Return the result of element maths as `dtype.storage` values.

    Floats round to nearest (see `default_mode`) and overflow to infinity. Into integers, floats
    truncate and clamp, and integers wrap.
    """
    if dtype.kind == "complex":
        return values.astype(dtype.storage)
    if values.dtype == np.float16:
        values = decode(values, F16)
    if dtype is BOOL:
        return values if values.dtype == np.bool_ else values != 0
    if dtype.is_float:
        return to_float(values, dtype, default_mode(dtype), saturate=False)
    if values.dtype.kind == "f":
        return float_to_clamped(values, dtype, Mode.TRUNC)
    return wrap(values, dtype)


def encode_number(number: int | float, dtype: DType) -> Values:
    """Return a constant, rounded once, as an array of one encoding."""
    if isinstance(number, int) and -(1 << 63) <= number < 1 << 64:
        wide = np.array([number], np.int64 if number < 0 else np.uint64)
    else:
        wide = np.array([float(str(number))])  # As text, a huge integer overflows to infinity.
    with np.errstate(all="ignore"):
        return encode(wide, dtype)


def to_float(values: Values, dtype: DType, mode: Mode, saturate: bool) -> Values:
    """Round integers, bools, f32 or f64 values once to a float dtype, and return the encodings."""
    if values.dtype.kind != "f":
        if dtype.computed_in is dtype:
            return integer_to_float(values, dtype, mode)
        # f32 holds every integer within a narrow range. Beyond it, odd makes a second step safe.
        first = Mode.RINT if largest(dtype) < 1 << 24 else Mode.ODD
        values = integer_to_float(values, F32, first)
    if values.dtype == dtype.storage:
        return values
    if mode is Mode.RINT and not saturate:
        if dtype is F32 or (dtype is F16 and values.dtype == np.float32):
            return values.astype(dtype.storage)
        if dtype is BF16 and values.dtype == np.float32:
            return nearest_bf16(values)
    if dtype is F64:
        return values.astype(np.float64)
    if dtype is E8M0:
        return exponent_field(*bits_of(to_float(values, F32, Mode.TRUNC, saturate=False)))
    if dtype is HIF8:
        return hif8_ties_away(*bits_of(values), saturate)
    return round_to_format(*bits_of(values), FORMATS[dtype], mode, saturate).view(dtype.storage)


@recognised
def nearest_bf16(values: Values) -> Values:
    """Return the bf16 encodings nearest to f32 `values`, with ties to even.

    This common rounding needs no steps for the sign or for overflow, as the carry does their work.
    """
    bits = values.view(np.uint32)
    rounded = bits + 0x7FFF + ((bits >> 16) & 1)
    return (np.where(np.isnan(values), bits | _F32_QUIET_BIT, rounded) >> 16).astype(np.uint16)


def exponent_field(bits: Values, layout: FloatFormat) -> Values:
    """Return f32 or bf16 `bits` as e8m0: the sign is dropped, 0 gives 2**-127 and inf 2**127."""
    magnitude = bits & (layout.sign_bit - 1)
    finite = np.where(magnitude == layout.overflow_code, layout.largest_code, magnitude)
    return (finite >> layout.mantissa_bits).astype(np.uint8)
