"""How values of MLIR's own types are held.

An integer scalar is a size, and a float scalar is a tensor of rank 0. An integer without a sign
has the signed dtype of its width, and an `index` is an i64.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IndexType
from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException

from ....dialects.ascend.sizes import Size
from ....dialects.ascend.types import dtype_in
from ....dialects.mlir.linalg_syntax import element_type
from ....numerics.dtypes import BOOL, I4, I64, DType, as_dtype
from ....numerics.errors import CannotRun
from ....numerics.rounding import decode
from ...backend import Backend, Tensor, Value


def dtype_of(value: SSAValue) -> DType:
    """Return the dtype that holds the elements of `value`, or raise `CannotRun` if none does."""
    element = element_type(value)
    if isinstance(element, IndexType):
        return I64
    try:
        return dtype_in(element)
    except VerifyException:
        raise CannotRun(f"cannot be run on {element}, which is no dtype of Ascend's") from None


def unsigned(dtype: DType) -> DType:
    """Return the unsigned dtype as wide as an integer `dtype`. Any other comes back as it is."""
    if dtype is I4:
        raise CannotRun("cannot be run on i4 without a sign, which is no dtype of Ascend's")
    return as_dtype(f"u{dtype.bits}") if dtype.is_integer else dtype


def as_tensor(b: Backend, x: Value, dtype: DType) -> Tensor:
    """Return `x` as a tensor. A size becomes one of rank 0 and of `dtype`."""
    if isinstance(x, int):
        return b.constant(x, dtype)
    return b.cast(b.size_value(x), dtype) if isinstance(x, Size) else x


def dense_tensor(b: Backend, dense: DenseIntOrFPElementsAttr[Any], dtype: DType) -> Tensor:
    """Return the tensor of a `dense<...>` constant. A splat becomes a broadcast scalar."""
    encodings = np.frombuffer(dense.data.data, np.uint8 if dtype is BOOL else dtype.storage)
    encodings = (encodings != 0 if dtype is BOOL else encodings).reshape(dense.get_shape())
    if not encodings.size:
        return b.zeros(encodings.shape, dtype)
    is_splat = dtype.kind != "complex" and not np.ptp(encodings.view(f"u{dtype.itemsize}"))
    if not is_splat:
        return b.table(encodings, dtype)
    number = decode(encodings.ravel()[:1], dtype).item()
    return b.broadcast(b.constant(number, dtype), encodings.shape)
