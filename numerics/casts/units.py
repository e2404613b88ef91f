"""The three casts of an Ascend chip, which disagree: AI Core, AI CPU and the 950's operator."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..dtypes import BF16, E1M2, E2M1, F16, F32, I32, I64, U8, U32, DType
from ..element import Values, on_encodings
from ..modes import Mode, Unit
from ..rounding import decode
from ..typed_element import Element
from .convert import convert, round_to_whole
from .float_formats import FORMATS
from .integers import float_to_clamped, wrap
from .pairs import OPERATOR_PAIRS, Cast
from .rules import part_of


def cast_element(cast: Cast) -> Element:
    """Return the element function that does `cast`."""
    is_real = "complex" not in (cast.src.kind, cast.dst.kind)
    return Element(_real_cast if is_real else _complex_cast, (cast.src,), cast.dst, {"cast": cast})


def for_each_part(cast: Cast) -> Cast:
    """Return the cast of real numbers that a complex `cast` applies to each part."""
    unit = cast.unit
    if unit is Unit.OPERATOR and (cast.src, cast.dst) not in OPERATOR_PAIRS:
        unit = Unit.AICPU
    return replace(cast, src=part_of(cast.src), dst=part_of(cast.dst), unit=unit)


@on_encodings
def _real_cast(x: Values, *, cast: Cast) -> Values:
    src, dst = cast.src, cast.dst
    if src is dst:
        rounds = cast.unit is Unit.AICORE and src is F32 and cast.mode not in (Mode.NONE, Mode.ODD)
        return round_to_whole(x, mode=cast.mode) if rounds else x
    if cast.unit is Unit.AICORE:
        return convert(x, src=src, dst=dst, mode=cast.mode, saturate=cast.saturate)
    if src.is_integer and dst.is_integer:
        return wrap(decode(x, src), dst)
    if cast.unit is Unit.OPERATOR and (src, dst) in OPERATOR_PAIRS:
        return _operator(x, src, dst)
    return _aicpu(x, src, dst)


def _aicpu(x: Values, src: DType, dst: DType) -> Values:
    """Cast as C++ does on Arm64, with Eigen's f16 and bf16, which are made from f32 only."""
    if src.is_float and dst.is_integer:
        register = dst if dst.bits >= 32 else I32 if dst.kind == "signed" else U32
        return _through_register(x, src, register, dst)
    if dst not in (F16, BF16):
        return _nearest(x, src, dst)
    single = _nearest(x, src, F32)
    bits = _nearest(single, F32, dst).view(np.uint16)
    if src.is_float:
        sign = (single.view(np.uint32) >> 16).astype(np.uint16) & 0x8000
        bits = np.where(np.isnan(single), sign | FORMATS[dst].nan_code, bits)
    return bits.view(dst.storage)


def _operator(x: Values, src: DType, dst: DType) -> Values:
    """Cast as the 950's operator does, in one instruction or two.

    The intermediate step is written out only where it changes a result.
    """
    if src.is_float and dst.is_integer:
        is_wide = dst is I64 or (dst is U8 and src is not F16)
        return _through_register(x, src, I64 if is_wide else I32, dst)
    if src.is_integer and dst is BF16:
        return _nearest(_nearest(x, src, F32), F32, dst)
    if src in (F32, F16) and dst in (E2M1, E1M2):
        return _nearest(_nearest(x, src, BF16), BF16, dst)
    return _nearest(x, src, dst)


def _nearest(x: Values, src: DType, dst: DType) -> Values:
    return convert(x, src=src, dst=dst, mode=Mode.NONE, saturate=False)


def _through_register(x: Values, src: DType, register: DType, dst: DType) -> Values:
    return wrap(float_to_clamped(decode(x, src), register, Mode.TRUNC), dst)


@on_encodings
def _complex_cast(x: Values, *, cast: Cast) -> Values:
    def fill(targets: np.ndarray, parts: np.ndarray) -> None:
        targets[...] = _real_cast(parts, cast=for_each_part(cast))

    encodings = np.asarray(x)
    result = np.empty(encodings.shape, cast.dst.storage)
    cast_by_parts(result, encodings, cast, fill)
    return result


def cast_by_parts(
    out: np.ndarray, x: np.ndarray, cast: Cast, fill: Callable[[np.ndarray, np.ndarray], object]
) -> None:
    """Cast `x` into `out`, where either is complex.

    `fill(targets, parts)` must cast `parts` into `targets` as `for_each_part(cast)` says.

    A real source has +0 for its imaginary part, and a real target drops it.
    """
    targets, parts = _split(out, cast.dst), _split(x, cast.src)
    count = min(targets.shape[-1], parts.shape[-1])
    fill(targets[..., :count], parts[..., :count])
    targets[..., count:] = 0


def _split(encodings: np.ndarray, dtype: DType) -> np.ndarray:
    """Return a view with one more axis, for a complex number's two parts or a real one's one."""
    return encodings[..., None].view(part_of(dtype).storage.newbyteorder(encodings.dtype.byteorder))
