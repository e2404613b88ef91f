"""Ascend's element types, and the numpy dtypes that hold them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np

from .errors import AscendError, unknown_name

Kind = Literal["bool", "signed", "unsigned", "float", "complex"]


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    """An element type. There is one instance of each, so compare with `is`."""

    name: str
    kind: Kind
    bits: int
    spellings: tuple[str, ...]
    """Other names for it. The first is the one that numpy, ml_dtypes or en_dtypes uses."""
    library: Literal["numpy", "ml_dtypes", "en_dtypes"] = "numpy"

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def is_integer(self) -> bool:
        return self.kind in ("signed", "unsigned")

    @property
    def itemsize(self) -> int:
        """Bytes per element in an array, where a 4-bit type takes a whole byte."""
        return (self.bits + 7) // 8

    @property
    def integer_range(self) -> tuple[int, int]:
        """The least and the greatest value of an integer type or of bool."""
        if self.kind == "signed":
            return -(1 << (self.bits - 1)), (1 << (self.bits - 1)) - 1
        return 0, 1 if self.kind == "bool" else (1 << self.bits) - 1

    @property
    def computed_in(self) -> DType:
        """The type in which element maths sees our values. It holds each of them exactly."""
        if self.is_float and self.bits < 32:
            return F32
        return I8 if self is I4 else self

    @cached_property
    def storage(self) -> np.dtype[Any]:
        """numpy's own dtype if it has one, else the unsigned integer that holds the encoding."""
        return np.dtype(self.spellings[0] if self.library == "numpy" else f"u{self.itemsize}")

    @cached_property
    def sealed(self) -> np.dtype[Any]:
        """The dtype of arrays inside the engines: numpy's own, or a record around the encoding.

        It spares us the import of ml_dtypes, which takes half a second. numpy would convert a
        record of one field as that field, so an empty second one makes it refuse.
        """
        if self.library == "numpy":
            return self.storage
        return np.dtype([(self.name, self.storage), ("encoded", "V0")])

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        """The dtype of the arrays that users get: ml_dtypes' where it has the type."""
        if self.library != "ml_dtypes":
            return self.sealed
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, self.spellings[0]))


BOOL = DType("bool", "bool", 8, ("bool", "i1"))
I4 = DType("i4", "signed", 4, ("int4",), "ml_dtypes")
I8 = DType("i8", "signed", 8, ("int8", "s8", "si8"))
I16 = DType("i16", "signed", 16, ("int16", "s16", "si16"))
I32 = DType("i32", "signed", 32, ("int32", "s32", "si32"))
I64 = DType("i64", "signed", 64, ("int64", "s64", "si64"))
U8 = DType("u8", "unsigned", 8, ("uint8", "ui8"))
U16 = DType("u16", "unsigned", 16, ("uint16", "ui16"))
U32 = DType("u32", "unsigned", 32, ("uint32", "ui32"))
U64 = DType("u64", "unsigned", 64, ("uint64", "ui64"))
F16 = DType("f16", "float", 16, ("float16", "fp16", "half"))
BF16 = DType("bf16", "float", 16, ("bfloat16",), "ml_dtypes")
F32 = DType("f32", "float", 32, ("float32", "fp32", "float"))
F64 = DType("f64", "float", 64, ("float64", "fp64", "double"))
HIF8 = DType("hif8", "float", 8, ("hifloat8", "hf8"), "en_dtypes")
E4M3FN = DType(
    "e4m3fn", "float", 8, ("float8_e4m3fn", "f8e4m3fn", "fp8e4m3", "fp8_e4m3fn"), "ml_dtypes"
)
E5M2 = DType("e5m2", "float", 8, ("float8_e5m2", "f8e5m2", "fp8e5m2", "fp8_e5m2"), "ml_dtypes")
E8M0 = DType(
    "e8m0", "float", 8, ("float8_e8m0fnu", "float8_e8m0", "f8e8m0fnu", "fp8e8m0"), "ml_dtypes"
)
E2M1 = DType(
    "e2m1", "float", 4, ("float4_e2m1fn", "float4_e2m1", "f4e2m1fn", "fp4_e2m1"), "ml_dtypes"
)
E1M2 = DType("e1m2", "float", 4, ("float4_e1m2", "fp4_e1m2"), "en_dtypes")
COMPLEX32 = DType("complex32", "complex", 32, ("complex32",), "ml_dtypes")
COMPLEX64 = DType("complex64", "complex", 64, ("complex64",))
COMPLEX128 = DType("complex128", "complex", 128, ("complex128",))

DTYPES: dict[str, DType] = {
    value.name: value for value in list(globals().values()) if isinstance(value, DType)
}
_BY_SPELLING = {name: dtype for dtype in DTYPES.values() for name in (dtype.name, *dtype.spellings)}


def as_dtype(spec: Any) -> DType:
    """Return the element type for `spec`: a `DType`, a numpy dtype, or a name like `DT_FP16`."""
    if isinstance(spec, DType):
        return spec
    if spec is None:  # numpy would say f64.
        raise AscendError("None is not a dtype")
    if not isinstance(spec, str):
        try:
            return _from_numpy(np.dtype(spec))
        except AscendError:
            raise
        except (TypeError, ValueError):
            raise AscendError(f"{spec!r} is not a dtype") from None
    name = spec.lower().removeprefix("dt_").removesuffix("_t")
    if name not in _BY_SPELLING:
        raise AscendError(unknown_name("dtype", spec, DTYPES))
    return _BY_SPELLING[name]


def dtype_of(array: np.ndarray) -> DType:
    """Return the element type of an array, whether it is `sealed` or comes from a library."""
    return _from_numpy(array.dtype)


@cache
def _from_numpy(dtype: np.dtype[Any]) -> DType:
    name = dtype.names[0] if dtype.names and dtype.names[1:] in ((), ("encoded",)) else dtype.name
    found = _BY_SPELLING.get(name)
    if found is None or found.itemsize != dtype.itemsize:
        raise AscendError(f"Ascend has no dtype for numpy's {dtype}")
    return found
