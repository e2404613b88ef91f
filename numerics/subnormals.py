"""The instructions of Ascend 950 that have no subnormals: Exp, Ln, Sqrt and Div."""

import numpy as np

from .casts.bits import unsigned
from .dtypes import BF16, F16, F32, DType
from .element import Values, on_encodings

EXPONENT_BITS = {F16: 0x7C00, BF16: 0x7F80, F32: 0x7F80_0000}
"""The mask of the exponent field, for each dtype that these instructions take."""


@on_encodings
def flushed(x: Values, *, dtype: DType) -> Values:
    """Return `x` with each subnormal replaced by the zero of its sign."""
    bits, sign = x.view(unsigned(dtype.bits)), 1 << (dtype.bits - 1)
    return np.where(bits & EXPONENT_BITS[dtype] == 0, bits & sign, bits).view(dtype.storage)
