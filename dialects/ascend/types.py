"""Element types in the IR, and conversions between them and `DType`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import Self

from xdsl.dialects import builtin
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, IntegerType, Signedness, TensorType
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.utils.exceptions import VerifyException

from ...numerics import dtypes
from ...numerics.dtypes import DTYPES, DType, as_dtype
from ...numerics.errors import AscendError


@irdl_attr_definition
class HiFloat8Type(ParametrizedAttribute, TypeAttribute):
    """Huawei's 8-bit float, whose precision tapers towards both ends of its range."""

    name = "ascend.hif8"


@irdl_attr_definition
class E1M2Type(ParametrizedAttribute, TypeAttribute):
    """The 4-bit float with one bit of exponent and two of mantissa."""

    name = "ascend.e1m2"


class HasDType(ABC):
    """A type of ours that holds elements, as a builtin tensor does."""

    @property
    @abstractmethod
    def dtype(self) -> DType:
        """The dtype of the elements."""
        ...

    @abstractmethod
    def with_dtype(self, dtype: DType) -> Self:
        """Return the same type with elements of `dtype`."""
        ...


_ELEMENT_TYPES: dict[DType, Attribute] = {
    dtypes.BOOL: builtin.i1,
    **{dtype: IntegerType(dtype.bits) for dtype in DTYPES.values() if dtype.kind == "signed"},
    **{
        dtype: IntegerType(dtype.bits, Signedness.UNSIGNED)
        for dtype in DTYPES.values()
        if dtype.kind == "unsigned"
    },
    dtypes.F16: builtin.f16,
    dtypes.BF16: builtin.bf16,
    dtypes.F32: builtin.f32,
    dtypes.F64: builtin.f64,
    dtypes.HIF8: HiFloat8Type(),
    dtypes.E4M3FN: builtin.Float8E4M3FNType(),
    dtypes.E5M2: builtin.Float8E5M2Type(),
    dtypes.E8M0: builtin.Float8E8M0FNUType(),
    dtypes.E2M1: builtin.Float4E2M1FNType(),
    dtypes.E1M2: E1M2Type(),
    dtypes.COMPLEX32: builtin.ComplexType(builtin.f16),
    dtypes.COMPLEX64: builtin.ComplexType(builtin.f32),
    dtypes.COMPLEX128: builtin.ComplexType(builtin.f64),
}
_DTYPES: dict[Attribute, DType] = {
    **{element: dtype for dtype, element in _ELEMENT_TYPES.items()},
    **{
        IntegerType(dtype.bits, Signedness.SIGNED): dtype
        for dtype in DTYPES.values()
        if dtype.kind == "signed"
    },
}


def element_type(dtype: DType) -> Attribute:
    """Return the IR type for elements of `dtype`. Signed integers are MLIR's signless ones."""
    return _ELEMENT_TYPES[dtype]


def dtype_in(typed: SSAValue | Attribute) -> DType:
    """Return the dtype of the elements of a value or a type, of any of our dialects."""
    type_ = typed.type if isinstance(typed, SSAValue) else typed
    if isinstance(type_, TensorType):
        # Every op asks on every run, and an attribute is slow to hash.
        if (known := vars(type_).get("_dtype")) is None:
            known = vars(type_)["_dtype"] = dtype_in(type_.element_type)
        return known
    if isinstance(type_, HasDType):
        return type_.dtype
    if (dtype := _DTYPES.get(type_)) is None:
        raise VerifyException(f"Ascend has no element type {type_}")
    return dtype


def scalar_dtype(value: SSAValue) -> DType:
    """The dtype that holds an integer value. An `index` has 64 bits."""
    return as_dtype("i64") if isinstance(value.type, IndexType) else dtype_in(value)


def with_dtype(type_: Attribute, dtype: DType) -> Attribute:
    """Return a tensor or buffer type like `type_`, with elements of `dtype`."""
    if isinstance(type_, TensorType):
        return TensorType(element_type(dtype), type_.shape, type_.encoding)
    if isinstance(type_, HasDType):
        return type_.with_dtype(dtype)
    raise VerifyException(f"expected a tensor, found {type_}")


def tensor_type(shape: Sequence[int | None], dtype: DType | str) -> TensorType:
    """A builtin tensor type. `None` is an extent that is known only at run time."""
    return _tensor_type(tuple(shape), as_dtype(dtype))


@cache
def _tensor_type(shape: tuple[int | None, ...], dtype: DType) -> TensorType:
    return TensorType(element_type(dtype), [DYNAMIC_INDEX if n is None else n for n in shape])


def static_shape(typed: SSAValue | Attribute) -> tuple[int | None, ...]:
    """The extents of a builtin tensor, with `None` for `?`."""
    type_ = typed.type if isinstance(typed, SSAValue) else typed
    if not isinstance(type_, TensorType):
        raise VerifyException(f"expected a builtin tensor, found {type_}")
    if (known := vars(type_).get("_extents")) is None:
        known = tuple(None if n == DYNAMIC_INDEX else n for n in type_.get_shape())
        vars(type_)["_extents"] = known
    return known


def parse_dtype(parser: AttrParser) -> DType:
    """Parse a dtype, given by its name or as an element type."""
    start = parser.pos
    if (name := parser.parse_optional_identifier()) is None:
        return dtype_in(parser.parse_type())
    try:
        return as_dtype(name)
    except AscendError as error:
        parser.raise_error(error.cause, start, start + len(name))


def check_indices(indices: SSAValue) -> None:
    """Raise `VerifyException` unless `indices` holds integers."""
    if not dtype_in(indices).is_integer:
        raise VerifyException(f"needs integer indices, found {dtype_in(indices)}")
