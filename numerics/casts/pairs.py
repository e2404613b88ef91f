"""Which casts each unit has. A table maps a source to its targets."""

from dataclasses import dataclass
from functools import cache

from ..architectures import Architecture
from ..dtypes import DTYPES, DType
from ..errors import AscendError
from ..modes import Mode, Unit
from .rules import ROUNDINGS, c_like_mode, check_mode, default_mode

Pair = tuple[DType, DType]


def _pairs(**table: str) -> frozenset[Pair]:
    """Return the pairs of a table that maps a source's name to the names of its targets."""
    return frozenset((DTYPES[src], DTYPES[dst]) for src in table for dst in table[src].split())


def _taking(modes: tuple[Mode, ...], **table: str) -> dict[Pair, tuple[Mode, ...]]:
    return dict.fromkeys(_pairs(**table), modes)


_FIRST_GENERATION = {
    **_taking((*ROUNDINGS, Mode.ODD), f32="f16"),
    **_taking(
        ROUNDINGS,
        f32="bf16 f32 i16 i32 i64",
        f16="i4 i8 u8 i16 i32",
        bf16="i32",
        i16="f16",
        i32="f32",
        i64="f32",
    ),
    **_taking(
        (),
        f16="f32",
        bf16="f32",
        i4="f16",
        i8="f16",
        u8="f16",
        i16="f32",
        i32="i16 i64 f16",
        i64="i32",
    ),
}
_SECOND_GENERATION = {
    **_FIRST_GENERATION,
    **_taking((Mode.ROUND, Mode.HYBRID), f32="hif8", f16="hif8"),
    **_taking((Mode.RINT,), f32="e4m3fn e5m2"),
    **_taking((Mode.TRUNC,), f64="i32 i64"),
    **_taking((*ROUNDINGS, Mode.ODD), complex64="complex32"),
    **_taking(
        ROUNDINGS,
        f16="bf16",
        bf16="f16 e2m1 e1m2",
        i64="f64",
        f64="f32 bf16",
        complex64="complex64",
    ),
    **_taking(
        (),
        bf16="e8m0",
        i4="i16 bf16",
        i8="i16 i32",
        u8="u16 u32",
        i16="i4 u8 i32 u32",
        i32="u8 u16",
        u16="u8 u32",
        u32="u8 i16 u16",
        hif8="f16 f32",
        e4m3fn="f32",
        e5m2="f32",
        e2m1="bf16",
        e1m2="bf16",
        e8m0="bf16",
        complex32="complex64",
    ),
}
INSTRUCTION_PAIRS = {1: _FIRST_GENERATION, 2: _SECOND_GENERATION}
"""The AI Core's pairs and the roundings that each offers, by `Architecture.generation`."""

_C_TYPES = "bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64"
AICPU_PAIRS = _pairs(
    **dict.fromkeys(_C_TYPES.split(), f"{_C_TYPES} complex64 complex128"),
    complex64="complex128 bf16",
    complex128="complex64 bf16",
) | _pairs(f16="hif8", bf16="hif8", f32="hif8")

_WORDS = "bool i8 i16 i32 i64 u8 u16 u32 f16 bf16 f32"
_FROM_FLOATS = "bool i8 i16 i32 i64 u8 f16 bf16 f32 hif8 e4m3fn e5m2 e2m1 e1m2"
OPERATOR_PAIRS = frozenset(
    (src, dst)
    for src, dst in _pairs(
        **dict.fromkeys(("i8", "i16", "u8", "u16", "u32"), _WORDS),
        **dict.fromkeys(("hif8", "e4m3fn", "e5m2"), "f16 bf16 f32 e2m1 e1m2"),
        **dict.fromkeys(("e2m1", "e1m2"), "f16 bf16 f32 hif8 e4m3fn e5m2"),
        bool="i8 i16 i32 i64 u8 f16 bf16 f32",
        i32=f"{_WORDS} i4",
        i64=f"{_WORDS} f64",
        f16=f"{_FROM_FLOATS} complex32",
        bf16=f"{_FROM_FLOATS} complex64",
        f32=f"{_FROM_FLOATS} complex64",
        f64="i32 i64 bf16 f32",
        complex32="f16 complex64",
        complex64="bf16 f32 complex32",
    )
    if src is not dst
)
"""The pairs that the 950 operator builds from instructions, but for uint1 to f16."""


@dataclass(frozen=True)
class Cast:
    """One cast that a unit can do. `checked_cast` makes them."""

    src: DType
    dst: DType
    unit: Unit
    mode: Mode
    saturate: bool


@cache
def checked_cast(
    src: DType,
    dst: DType,
    unit: Unit = Unit.AICORE,
    mode: Mode = Mode.NONE,
    saturate: bool | None = None,
    arch: Architecture | None = None,
) -> Cast:
    """Return the `Cast`, or raise an `AscendError` if the unit lacks it.

    Without `arch`, the AI Core's rules serve for every pair. Unless `saturate` says otherwise,
    integers clamp and floats do not, as on a chip with its default settings.
    """
    if unit is Unit.AICORE:
        check_mode(src, dst, mode)
        if arch is not None:
            _check_instruction(src, dst, mode, arch)
        return Cast(src, dst, unit, mode, dst.is_integer if saturate is None else saturate)
    if unit is Unit.AICPU:
        name, is_present = "the AI CPU", (src, dst) in AICPU_PAIRS
    elif arch is not None and arch.generation < 2:
        raise AscendError(f"the Cast operator is that of Ascend 950, and not of {arch.name}")
    else:
        name = "the Cast operator"
        is_present = src is dst or (src, dst) in OPERATOR_PAIRS or (src, dst) in AICPU_PAIRS
    if not is_present:
        raise AscendError(f"{name} has no cast from {src} to {dst}")
    if mode not in (Mode.NONE, own := c_like_mode(src, dst)):
        raise AscendError(f"{name} casts {src} to {dst} in mode '{own}' only, not '{mode}'")
    if saturate is not None:
        raise AscendError(f"{name} has no saturation flag; only the unit 'aicore' has")
    return Cast(src, dst, unit, Mode.NONE, False)


def _check_instruction(src: DType, dst: DType, mode: Mode, arch: Architecture) -> None:
    pairs = INSTRUCTION_PAIRS[arch.generation]
    if (src, dst) not in pairs:
        targets = ", ".join(name for name, target in DTYPES.items() if (src, target) in pairs)
        raise AscendError(
            f"the AI Core of {arch.name} has no cast from {src} to {dst}"
            + (f"; it casts {src} to {targets}" if targets else "")
        )
    modes = pairs[src, dst]
    if not modes or default_mode(dst) in modes:
        modes = (Mode.NONE, *modes)
    if mode not in modes:
        raise AscendError(
            f"the AI Core of {arch.name} has no mode '{mode}' from {src} to {dst}; "
            f"choose from {', '.join(modes)}"
        )
