"""The fractal format NZ, in which a device may hold the last two axes of a tensor.

A matrix is padded with zeros and cut into blocks of 16 rows by 32 bytes. Each block is row-major,
and the blocks follow one another down each column of blocks.
"""

from collections.abc import Sequence

import numpy as np

from ...numerics.dtypes import I32, DType, dtype_of
from ...numerics.errors import AscendError
from .raw import open_raw
from .stored import Shape, type_text

_ROWS = 16


def _columns(dtype: DType) -> int:
    """Return the columns of one block. The cube writes its i32 results in blocks of 16 by 16."""
    return 16 if dtype is I32 else 256 // dtype.bits


def _padded(shape: Sequence[int], dtype: DType) -> Shape:
    """Return `shape` with its last two extents rounded up to whole blocks, unless they are -1."""
    if len(shape) < 2:
        raise AscendError(f"the format NZ needs two axes, which {type_text(dtype, shape)} lacks")
    units = zip(shape[-2:], (_ROWS, _columns(dtype)), strict=True)
    return (*shape[:-2], *(n if n < 0 else n + -n % unit for n, unit in units))


def to_nz(array: np.ndarray) -> np.ndarray:
    """Return the blocks of `array` in the device's order: [..., across, down, 16, columns]."""
    dtype = dtype_of(array)
    *batch, rows, columns = shape = _padded(array.shape, dtype)
    padded = np.zeros(shape, dtype.storage)
    padded[tuple(map(slice, array.shape))] = array.view(dtype.storage)
    blocks = padded.reshape(
        *batch, rows // _ROWS, _ROWS, columns // _columns(dtype), _columns(dtype)
    )
    return np.ascontiguousarray(np.moveaxis(blocks, -2, -4)).view(array.dtype)


def read_nz(path: str, dtype: DType, shape: Sequence[int]) -> np.ndarray:
    """Return the tensor whose device bytes a raw file holds. An extent of -1 includes padding."""
    stored = open_raw(path, dtype, _padded(shape, dtype))
    *batch, rows, columns = stored.shape
    if _padded(stored.shape, dtype) != stored.shape:
        raise AscendError(f"{type_text(dtype, stored.shape)} is not whole blocks of NZ", path)
    width = _columns(dtype)
    blocks = stored.read().view(dtype.storage)
    blocks = blocks.reshape(*batch, columns // width, rows // _ROWS, _ROWS, width)
    padded = np.moveaxis(blocks, -4, -2).reshape(stored.shape)
    return padded[tuple(slice(n if n >= 0 else None) for n in shape)].view(dtype.sealed)
