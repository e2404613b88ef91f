"""Facts about casts that need no arrays: exactness, modes, and each project's defaults."""

from functools import cache

from ..architectures import Architecture
from ..dtypes import (
    BF16,
    BOOL,
    COMPLEX32,
    COMPLEX64,
    COMPLEX128,
    E1M2,
    E2M1,
    E4M3FN,
    E5M2,
    E8M0,
    F16,
    F32,
    F64,
    HIF8,
    I4,
    I8,
    I16,
    I32,
    I64,
    U32,
    DType,
)
from ..errors import AscendError
from ..modes import Mode
from .float_formats import FORMATS

ROUNDINGS = (Mode.RINT, Mode.FLOOR, Mode.CEIL, Mode.ROUND, Mode.TRUNC)
_NEVER_SATURATE = (BOOL, F32, F64)
_ALWAYS_SATURATE = (E8M0, E2M1, E1M2)
_PARTS = {COMPLEX32: F16, COMPLEX64: F32, COMPLEX128: F64}


def part_of(dtype: DType) -> DType:
    """Return the type of a complex dtype's two parts. A real dtype is its own."""
    return _PARTS.get(dtype, dtype)


def largest(dtype: DType) -> float:
    """Return the largest finite value of a real dtype."""
    if dtype in FORMATS:
        return FORMATS[dtype].largest
    return {HIF8: 2.0**15, E8M0: 2.0**127}.get(dtype) or dtype.integer_range[1]


def value_range(dtype: DType) -> tuple[float, float]:
    """Return the bounds of a real dtype's finite values.

    Those of a float are taken as symmetric.
    """
    return (-largest(dtype), largest(dtype)) if dtype.is_float else dtype.integer_range


@cache
def is_exact(src: DType, dst: DType) -> bool:
    """Return whether `dst` has every value of `src`, so that there and back is a copy."""
    if src is dst:
        return True
    if dst.kind == "complex":
        return is_exact(part_of(src), part_of(dst))
    if src.kind == "complex" or dst is E8M0:
        return False
    if dst is HIF8:
        return src in (BOOL, I4)
    if not dst.is_float:
        (least, greatest), (low, high) = src.integer_range, dst.integer_range
        return not src.is_float and low <= least and greatest <= high
    target = FORMATS[dst]
    if not src.is_float:
        least, greatest = src.integer_range
        reach = max(-least, greatest)
        return reach <= min(target.largest, 2 << target.mantissa_bits)
    if src not in FORMATS:
        return dst in (BF16, F32, F64) or (src is HIF8 and dst is F16)
    source = FORMATS[src]
    return (
        source.mantissa_bits <= target.mantissa_bits
        and target.smallest <= source.smallest
        and source.largest <= target.largest
    )


@cache
def saturation_matters(src: DType, dst: DType) -> bool:
    """Return whether the saturation flag changes the result for some input, in some mode."""
    src, dst = part_of(src), part_of(dst)
    ignores_flag = dst in _NEVER_SATURATE or dst in _ALWAYS_SATURATE
    if is_exact(src, dst) or ignores_flag or (src, dst) in ((F16, BF16), (I16, U32)):
        return False
    if not src.is_float:
        return not _holds(dst, *src.integer_range)
    if dst.is_float and src not in (E2M1, E1M2):
        return True
    # Into an integer, infinities clamp and NaN gives 0 either way.
    return not _holds(dst, 0 if src is E8M0 else -largest(src), largest(src))


def _holds(dtype: DType, least: float, greatest: float) -> bool:
    low, high = value_range(dtype)
    return low <= least and greatest <= high


def default_mode(dst: DType) -> Mode:
    """Return what `Mode.NONE` stands for: ties to even, unless the format has another way."""
    return {HIF8: Mode.ROUND, E8M0: Mode.TRUNC}.get(dst, Mode.RINT)


@cache
def modes_for(src: DType, dst: DType) -> tuple[Mode, ...]:
    """Return the modes that `convert` takes for a pair. A pair that never rounds ignores them."""
    if dst in (HIF8, E8M0) and not is_exact(src, dst):
        hybrid = (Mode.HYBRID,) if dst is HIF8 and src in (F32, F16) else ()
        return (Mode.NONE, default_mode(dst), *hybrid)
    odd = (Mode.ODD,) if part_of(dst) in FORMATS else ()
    return (Mode.NONE, *ROUNDINGS, *odd)


def check_mode(src: DType, dst: DType, mode: Mode) -> None:
    """Raise an `AscendError` unless a cast from `src` to `dst` can round in `mode`."""
    if mode not in (modes := modes_for(src, dst)):
        raise AscendError(
            f"a cast from {src} to {dst} has no mode '{mode}'; choose from {', '.join(modes)}"
        )


def c_like_mode(src: DType, dst: DType) -> Mode:
    """Return the mode of a cast that names none: floats truncate to integers, as in C.

    Only the bare instruction has another default, which is `default_mode`.
    """
    return Mode.TRUNC if src.is_float and dst.is_integer else default_mode(dst)


def ascir_default(src: DType, dst: DType, arch: Architecture) -> tuple[Mode, bool]:
    """Return the mode and saturation of the kernel that autofuse writes for a lone Cast."""
    mode = c_like_mode(src, dst)
    if arch.generation == 1:
        # These kernels leave the control bits alone, so integers clamp. A change of sign is a copy.
        mode = Mode.RINT if (src, dst) in ((BF16, I32), (F16, I4)) else mode
        saturate = dst.is_integer and not (src.is_integer and src.bits <= dst.bits)
    else:
        mode = Mode.TRUNC if (src, dst) in ((I32, F32), (I32, F16), (I64, F32)) else mode
        saturate = (src, dst) in ((I16, I8), (F32, I8), (I64, I32)) or (src.is_float and dst is I64)
    return mode, saturate and saturation_matters(src, dst)


def tile_mode(src: DType, dst: DType, requested: Mode) -> Mode:
    """Return the mode that a `tile.cast` rounds in.

    As in PyPTO, a pair with one mode always takes it.
    """
    has_no_choice = (src, dst) == (I32, F16) or dst in (HIF8, E8M0)
    is_default = requested is Mode.NONE or (has_no_choice and requested in ROUNDINGS)
    return c_like_mode(src, dst) if is_default else requested


def pypto_heeds_mode(src: DType, dst: DType, mode: Mode) -> bool:
    """Return whether PyPTO's kernel for the pair rounds in `mode`.

    It takes its default otherwise.
    """
    if mode is Mode.ODD:
        return src is F32 and dst is F16
    return mode in modes_for(src, dst) and dst not in (E4M3FN, E5M2)


def pypto_heeds_saturation(dst: DType, arch: Architecture) -> bool:
    """Return whether PyPTO's saturation flag reaches the instruction."""
    return dst.is_integer or (arch.generation > 1 and dst in (F16, BF16))


def tile_always_clamps(src: DType, dst: DType, arch: Architecture) -> bool:
    """Return whether PyPTO's cast of this pair clamps whatever its saturation flag says."""
    return arch.generation == 1 and (src, dst) in ((F32, I32), (BF16, I32), (F32, I64), (F16, I4))


TILE_CASTS_THROUGH_I32 = ((F16, I8), (F16, I16), (F32, I16))
"""Without saturation, PyPTO converts these pairs to i32 first, and then keeps the low bits."""
