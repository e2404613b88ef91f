"""Raw files: little-endian elements in row-major order, and nothing else."""

import math
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from ...numerics.dtypes import DType
from ...numerics.errors import AscendError
from .stored import (
    MissingDType,
    OpenFile,
    StoredTensor,
    byte_count,
    checked_shape,
    fit_shape,
    payload,
    type_text,
)


def open_raw(path: str, dtype: DType | None, shape: Sequence[int] | None) -> StoredTensor:
    """Return the tensor in a raw file, whose length must fit `shape`. By default it is flat."""
    file = OpenFile(path)
    length = file.size
    if dtype is None:
        raise MissingDType("a raw file does not say its dtype", path)
    wanted = (-1,) if shape is None else shape
    size = length * 8 // dtype.bits
    # The last byte of a 4-bit tensor may be half empty.
    for count in (size, size - 1):
        fitted = fit_shape(wanted, count)
        if fitted is not None and count >= 0 and byte_count(dtype, count) == length:
            return StoredTensor(
                file,
                dtype,
                checked_shape(fitted, path),
                packed=dtype.bits == 4,
                knows_shape=shape is not None,
            )
    if -1 in wanted:
        unit = f"{dtype} elements" if len(wanted) == 1 else f"rows of {type_text(dtype, wanted)}"
        raise AscendError(f"its {length} bytes are not a whole number of {unit}", path)
    needed = byte_count(dtype, math.prod(wanted))
    raise AscendError(f"it has {length} bytes, but {type_text(dtype, wanted)} takes {needed}", path)


def write_raw(stream: BinaryIO, array: np.ndarray) -> None:
    """Write the elements of `array`, with those of a 4-bit type two to a byte."""
    stream.writelines(payload(array, pack=True))
