"""The maths of the Adds operator."""

from .casts.convert import convert
from .casts.rules import c_like_mode
from .dtypes import F32, I16, DType
from .element import Values, on_encodings
from .modes import Mode
from .typed_element import Element


@on_encodings
def _adds(x: Values, scalar: Values, *, dtype: DType) -> Values:
    total = convert(x, src=dtype, dst=F32, mode=Mode.RINT, saturate=False) + scalar
    # The kernel turns saturation off for i16 alone.
    saturate = dtype.is_integer and dtype is not I16
    return convert(total, src=F32, dst=dtype, mode=c_like_mode(F32, dtype), saturate=saturate)


def adds_element(dtype: DType) -> Element:
    """Return the element function `x + scalar`, which adds in f32 whatever `dtype` is.

    The scalar is its second operand, an f32.
    """
    return Element(_adds, (dtype, F32), dtype, {"dtype": dtype})
