"""Ascend's Cast and Adds operators, as functions on arrays."""

from __future__ import annotations

import math
from enum import StrEnum
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from ..dialects.ascend.attributes import format_list
from ..numerics.adds import adds_element
from ..numerics.adds_tiling import check_adds_dtype
from ..numerics.architectures import Architecture, as_architecture
from ..numerics.arrays import as_array, as_writable, present
from ..numerics.casts.bits import unsigned
from ..numerics.casts.pairs import Cast, checked_cast
from ..numerics.casts.units import cast_by_parts, cast_element, for_each_part
from ..numerics.dtypes import BOOL, F32, F64, DType, as_dtype, dtype_of
from ..numerics.errors import AscendError, unknown_name
from ..numerics.float_mode import default_float_mode, host_flushes_subnormals
from ..numerics.limits import SURELY_ALLOWED_BYTES, TENSOR_BYTES
from ..numerics.modes import Mode, Unit
from .element_runner import ElementRunner
from .jit.allocation import allocator
from .kernel import EngineName
from .parameters import check_apart
from .warm import WarmCalls, is_as_given

_Enum = TypeVar("_Enum", bound=StrEnum)
_runner = cache(ElementRunner)
_warm = WarmCalls()
_LARGEST_F32 = float(np.finfo(np.float32).max)


def cast(
    x: Any,
    dtype: Any,
    mode: Mode | str = Mode.NONE,
    saturate: bool | None = None,
    *,
    unit: Unit | str = Unit.AICORE,
    arch: Architecture | str | int | None = None,
    src: Any = None,
    out: np.ndarray | None = None,
    engine: EngineName = "auto",
) -> np.ndarray:
    """`x` converted to `dtype`, with the bits that an Ascend chip gives.

    `unit` is `aicore` (the instruction), `aicpu` or `operator`. Only the first has a choice of
    `mode` and of `saturate`, without which integers clamp and floats do not. `arch` refuses what
    that chip lacks. `src` reads unsigned integers as encodings. `out` may be strided, or be `x`.
    """
    if host_flushes_subnormals():
        with default_float_mode():
            settings: Any = {"unit": unit, "arch": arch, "src": src, "out": out, "engine": engine}
            return cast(x, dtype, mode, saturate, **settings)
    outputs = None if out is None else (out,)
    key = (out is None, dtype, mode, saturate, unit, arch, src, engine)
    if results := _warm.run(key, (x,), outputs):
        return results[0]
    encodings, source = _encodings(x, src)
    try:
        checked, runner = _prepared_cast(source, dtype, unit, mode, saturate, arch)
    except TypeError:  # The cache cannot hash a list, say. The checks name the argument.
        checked, runner = _prepared_cast.__wrapped__(source, dtype, unit, mode, saturate, arch)
    result, target = _destination(out, encodings.shape, checked.dst)
    if "complex" in (source.kind, checked.dst.kind):
        cast_by_parts(target, encodings, checked, partial(runner.run, engine))
        return result
    plan = runner.run(engine, target, encodings)
    # Codes narrower than a byte must be checked each time.
    if plan and source.bits >= 8 and _are_as_given(x, encodings, out, target):
        _warm.remember(key, (x,), outputs, plan, [(x.shape, checked.dst)])
    return result


def adds(
    x: Any,
    value: float,
    *,
    src: Any = None,
    out: np.ndarray | None = None,
    engine: EngineName = "auto",
) -> np.ndarray:
    """`x + value` as the device computes it: in f32, then back in the dtype of `x`.

    `x` is f16, bf16, f32, i16, i32 or i64; Python's floats count as f32. The rest is as in `cast`.
    """
    if host_flushes_subnormals():
        with default_float_mode():
            return adds(x, value, src=src, out=out, engine=engine)
    scalar, outputs = _scalar(value), None if out is None else (out,)
    key = (out is None, "adds", src, engine)
    if results := _warm.run(key, (x, scalar), outputs):
        return results[0]
    encodings, dtype = _encodings(x, src)
    if dtype is F64 and type(x) in (float, list, tuple):
        encodings, dtype = cast(encodings, F32), F32
    runner = _prepared_adds(dtype)
    result, target = _destination(out, encodings.shape, dtype)
    plan = runner.run(engine, target, encodings, scalar)
    if plan and _are_as_given(x, encodings, out, target):
        _warm.remember(key, (x, scalar), outputs, plan, [(x.shape, dtype)])
    return result


def _are_as_given(x: Any, encodings: np.ndarray, out: Any, target: np.ndarray) -> bool:
    return is_as_given(x, encodings) and (out is None or is_as_given(out, target))


@cache
def _prepared_cast(
    src: DType, dst: Any, unit: str, mode: str, saturate: Any, arch: Any
) -> tuple[Cast, ElementRunner]:
    if np.ndim(saturate) or saturate not in (None, False, True):
        raise AscendError(f"saturate must be True, False or None, not {saturate!r}")
    checked = checked_cast(
        src,
        as_dtype(dst),
        _choice(Unit, "unit", unit),
        _choice(Mode, "mode", mode),
        None if saturate is None else bool(saturate),
        None if arch is None else as_architecture(arch),
    )
    return checked, _runner(cast_element(for_each_part(checked)))


@cache
def _prepared_adds(dtype: DType) -> ElementRunner:
    check_adds_dtype(dtype)
    return _runner(adds_element(dtype))


def _choice(choices: type[_Enum], what: str, given: object) -> _Enum:
    """The choice that `given` names, in any case, with or without upstream's `CAST_`."""
    try:
        return choices(str(given).lower().removeprefix("cast_"))
    except ValueError:
        raise AscendError(unknown_name(what, str(given), choices)) from None


def _scalar(value: Any) -> np.ndarray:
    if type(value) is float and abs(value) <= _LARGEST_F32:
        return np.array([value], np.float32)
    if not isinstance(value, str | bytes | complex | np.complexfloating):
        try:
            with np.errstate(over="ignore"):
                return np.array([float(value)], np.float32)
        except (TypeError, OverflowError):
            pass
    raise AscendError(f"the value to add must be one real number, not {value!r}")


def _encodings(x: Any, src: Any) -> tuple[np.ndarray, DType]:
    """`x` as a plain array of `DType.storage` in its own byte order, and what it holds."""
    array = np.frombuffer(x, np.uint8) if isinstance(x, bytes) else as_array(x, "the input")
    if src is None:
        return _as_storage(array, dtype := dtype_of(array)), dtype
    dtype = as_dtype(src)
    if dtype.itemsize <= 8 and isinstance(x, int | list | tuple) and array.dtype.kind in "iu":
        _check_codes(array, dtype)
        array = array.astype(unsigned(dtype.bits))
    if not _holds(array, dtype):
        raise AscendError(
            f"src={dtype} reads unsigned integers of {8 * dtype.itemsize} bits, not {array.dtype}"
        )
    if dtype.bits == 4 and array.dtype == np.uint8:
        _check_codes(array, dtype)
    return np.asarray(array != 0) if dtype is BOOL else _as_storage(array, dtype), dtype


def _check_codes(codes: np.ndarray, dtype: DType) -> None:
    for code in (int(codes.max(initial=0)), int(codes.min(initial=0))):
        if not 0 <= code < 1 << dtype.bits:
            hint = "; give one element in each byte" if dtype.bits == 4 else ""
            raise AscendError(f"{code:#x} is not an encoding of {dtype}{hint}")


def _destination(out: Any, shape: tuple[int, ...], dtype: DType) -> tuple[np.ndarray, np.ndarray]:
    """The result as the caller gets it, and as encodings."""
    if out is None:
        if (size := math.prod(shape) * dtype.itemsize) > SURELY_ALLOWED_BYTES:
            TENSOR_BYTES.check(size, "the result")
        encodings = allocator(shape, dtype.storage)()
        return present(encodings.view(dtype.numpy)), encodings
    array = as_writable(out, "out")
    if not _holds(array, dtype):
        raise AscendError(f"out must hold {dtype}, not {dtype_of(array)}")
    if array.shape != shape:
        raise AscendError(
            f"out must have the shape {format_list(shape)}, not {format_list(array.shape)}"
        )
    if not array.flags.forc:
        check_apart([array])
    return out, _as_storage(array, dtype)


def _holds(array: np.ndarray, dtype: DType) -> bool:
    """Whether `array` is of `dtype`, or of the unsigned integers that are as wide."""
    found = dtype_of(array)
    return found is dtype or (found.kind == "unsigned" and found.itemsize == dtype.itemsize)


def _as_storage(array: np.ndarray, dtype: DType) -> np.ndarray:
    return array.view(dtype.storage if array.dtype.isnative else dtype.storage.newbyteorder())
