"""A graph's inputs and outputs, and the checks on the arrays that a caller gives for them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType, TensorType
from xdsl.ir import Operation

from ..dialects.ascend.attributes import format_list
from ..dialects.ascend.functions import NZ_KEY, WRITE_ONLY_KEY, name_list
from ..dialects.ascend.signatures import Port
from ..dialects.ascend.sizes import Bindings, substitute
from ..dialects.ascend.types import dtype_in, scalar_dtype, static_shape
from ..numerics.arrays import as_array, as_array_of, as_writable, in_native_order
from ..numerics.dtypes import BOOL, U8, DType, dtype_of
from ..numerics.errors import AscendError
from ..numerics.layout import is_one_to_one
from .bounds import check_shape


@dataclass(frozen=True)
class Parameter:
    """One input or output of a graph, as `role` says."""

    name: str
    dtype: DType
    shape: tuple[int | None, ...] | None
    """The extents, or `None` for an AscIR buffer, which may have any length that is enough."""
    role: str = "input"
    is_nz: bool = False
    """Whether a device holds it in the format NZ. An array for it is in the usual order."""
    is_optional: bool = False
    """Whether it is only the earlier content of the output of that name, and may be left out."""

    @classmethod
    def of(cls, port: Port, role: str, function: Operation, sizes: Bindings) -> Parameter:
        """Return the parameter for `port` of `function`, with the bound `sizes` filled in."""
        name, value = port.name, port.value
        if isinstance(value.type, IndexType | IntegerType | AnyFloat):
            return cls(name, scalar_dtype(value), (), role)
        shape = static_shape(value) if isinstance(value.type, TensorType) else None
        if port.shape is not None:
            extents = (substitute(extent, sizes) for extent in port.shape)
            shape = tuple(extent if isinstance(extent, int) else None for extent in extents)
        is_optional = role == "input" and name in name_list(function, WRITE_ONLY_KEY)
        dtype, is_nz = port.dtype or dtype_in(value), name in name_list(function, NZ_KEY)
        return cls(name, dtype, shape, role, is_nz, is_optional)

    def __str__(self) -> str:
        return f"{self.name}: {self.dtype}{'' if self.shape is None else format_list(self.shape)}"

    @property
    def fixed_shape(self) -> tuple[int, ...] | None:
        """The shape, if no extent is left open."""
        known = tuple(extent for extent in self.shape or () if extent is not None)
        return known if known == self.shape else None

    def accept(self, given: Any) -> np.ndarray:
        """Return `given` as an array of this dtype and shape. An array is not copied."""
        what = f"{self.role} '{self.name}'"
        is_numbers = isinstance(given, list | tuple | int | float)
        array = as_array_of(given, self.dtype, what) if is_numbers else as_array(given, what)
        array = in_native_order(array)
        found = dtype_of(array)
        is_raw = array.dtype == self.dtype.storage or (found is BOOL and self.dtype is U8)
        if found is not self.dtype and not is_raw:
            raise AscendError(f"{self.role} '{self.name}' must be {self.dtype}, not {found}")
        return self.shaped(array.view(self.dtype.sealed))

    def accept_destination(self, given: Any) -> np.ndarray:
        """Return what `accept` does, for an array that a run is to write into."""
        what = f"{self.role} '{self.name}'"
        if not (array := as_writable(given, what)).dtype.isnative:
            raise AscendError(f"{what} must be in this machine's byte order")
        return self.accept(array)

    def zeros(self) -> np.ndarray:
        """Return zeros of this dtype and shape, which must have no dynamic extent."""
        if (shape := self.fixed_shape) is None:
            raise AscendError(f"the shape of {self} is not known, so an array must be given for it")
        check_shape(shape, self.dtype, f"the {self.role} '{self.name}' of")
        return np.zeros(shape, self.dtype.sealed)

    def shaped(self, array: np.ndarray) -> np.ndarray:
        """Return `array` in this shape, which it must have already unless it is flat."""
        if self.shape is None or (
            array.ndim == len(self.shape)
            and all(n in (None, m) for m, n in zip(array.shape, self.shape, strict=True))
        ):
            return array
        if self.shape == (None,):  # This is how a buffer is lowered.
            return array.reshape(-1)
        known, unknown = math.prod(n for n in self.shape if n is not None), self.shape.count(None)
        if unknown:
            fits = unknown == 1 and known != 0 and array.size % known == 0
        else:
            fits = array.size == known
        if array.ndim != 1 or not fits:
            raise AscendError(
                f"{self.role} '{self.name}' must have the shape {format_list(self.shape)}, "
                f"not {format_list(array.shape)}"
            )
        return array.reshape([-1 if n is None else n for n in self.shape])


def is_addressable(array: np.ndarray) -> bool:
    """Whether each stride is a whole number of elements. Addresses need no alignment."""
    return not any(stride % array.itemsize for stride in array.strides)


def check_apart(out: Sequence[np.ndarray]) -> None:
    """Refuse outputs in which two elements lie at one address: threads would race for it."""
    for position, array in enumerate(out):
        if array.size and not is_one_to_one(array.shape, array.strides):
            raise AscendError(f"the array given for output {position} overlaps itself")
        if any(np.shares_memory(array, other) for other in out[:position]):
            raise AscendError(f"the array given for output {position} overlaps an earlier one")


def check_fills(position: int, shape: Sequence[int], capacity: Sequence[int]) -> None:
    """Refuse an output of `shape` unless its array, of shape `capacity`, has as many elements."""
    if math.prod(shape) != math.prod(capacity):
        raise AscendError(
            f"output {position} has the shape {format_list(shape)}, "
            f"but the array given for it has {format_list(capacity)}"
        )
