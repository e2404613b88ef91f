"""f16 conversions in integer steps, for a CPU that has no instruction for them."""

import numpy as np

from ..dtypes import F16
from ..element import Values
from ..modes import Mode
from .bits import bits_of, round_to_format
from .float_formats import FORMATS


def code_of(number: float) -> int:
    """Return the f16 encoding of `number`, read as an i16."""
    return int(np.float16(number).view(np.int16))


def narrow(values: Values) -> Values:
    """Return the f16 encodings nearest to f32 or f64 `values`."""
    return round_to_format(*bits_of(values), FORMATS[F16], Mode.RINT, saturate=False)


def widen(codes: Values) -> Values:
    """Return the f32 values of f16 encodings."""
    wide = codes.astype(np.uint32)
    magnitude = wide & 0x7FFF
    # Laid into an f32, the fields give the value over 2**112, subnormals included.
    finite = ((magnitude << 13).view(np.float32) * 2.0**112).view(np.uint32)
    bits = np.where(magnitude >= 0x7C00, (magnitude << 13) | 0x7F800000, finite)
    return (bits | ((wide & 0x8000) << 16)).view(np.float32)
