"""numpy's `.npy`, including the narrow types that numpy saves but cannot load."""

import ast
import re
import warnings
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy_format

from ...numerics.dtypes import DTYPES, DType, dtype_of
from ...numerics.errors import AscendError
from .stored import (
    MissingDType,
    OpenFile,
    StoredTensor,
    checked_shape,
    payload,
    read_as,
    type_text,
)

_MAX_HEADER = 10_000  # numpy's own limit
# How numpy describes a type of ml_dtypes or en_dtypes: by its width alone.
_UNNAMED = re.compile(r"[<|=](?:[VW](\d)|f(1))")


def open_npy(path: str, dtype: DType | None) -> StoredTensor:
    """Return the tensor in a `.npy` file. `dtype` says what it encodes, if the file does not."""
    file = OpenFile(path)
    header, offset = _read_header(file)
    description = header["descr"]
    shape = checked_shape(header["shape"], path)
    tensor = StoredTensor(
        file,
        _element_type(description, dtype, path),
        shape,
        offset,
        big_endian=isinstance(description, str) and description.startswith(">"),
        column_major=shape if header["fortran_order"] else None,
    )
    if file.size - offset != tensor.nbytes:
        described = f"{type_text(tensor.dtype, tensor.shape)} takes {tensor.nbytes}"
        raise AscendError(f"it has {file.size - offset} bytes of data, but {described}", path)
    return tensor


def write_npy(stream: BinaryIO, array: np.ndarray) -> None:
    """Write `array` as `.npy`. A narrow type becomes a record, whose first field has its name."""
    description = npy_format.dtype_to_descr(dtype_of(array).sealed)
    header = {"descr": description, "fortran_order": False, "shape": array.shape}
    npy_format.write_array_header_1_0(stream, header)
    stream.writelines(payload(array, pack=False))


def _read_header(file: OpenFile) -> tuple[dict[str, Any], int]:
    # numpy's own reader refuses `<f1`, which is how it saves e5m2.
    with file.at(0) as stream:
        try:
            major, _ = npy_format.read_magic(stream)
        except ValueError:
            raise AscendError("not a .npy file; if it is raw, name it .bin", file.path) from None
        length = int.from_bytes(stream.read(2 if major == 1 else 4), "little")
        text = stream.read(min(length, _MAX_HEADER))
        offset = stream.tell()
    try:
        with warnings.catch_warnings(action="ignore"):
            header = ast.literal_eval(text.decode())
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        header = None
    keys = {"descr", "fortran_order", "shape"}
    if len(text) != length or not isinstance(header, dict) or header.keys() != keys:
        raise AscendError("its .npy header is damaged", file.path)
    return header, offset


def _element_type(description: object, given: DType | None, path: str) -> DType:
    narrow = [each for each in DTYPES.values() if each.library != "numpy"]
    for each in narrow:
        if description in (each.sealed.descr, each.sealed.descr[:1]):
            return each
    text = str(description)
    if unnamed := _UNNAMED.fullmatch(text):
        width = int(unnamed[1] or unnamed[2])
        choices = [each for each in narrow if each.itemsize == width]
        if given is not None and given in choices:
            return given
        if choices:
            cause = f"numpy did not record the dtype ({' or '.join(map(str, choices))})"
            if given is None:
                raise MissingDType(cause, path)
            raise AscendError(f"{cause}, and it cannot be {given}", path)
    for each in DTYPES.values():
        if each.library == "numpy" and text[:1] in "<>|=" and text[1:] == each.storage.str[1:]:
            return read_as(each, given)
    raise AscendError(f"Ascend has no dtype for numpy's {text:.80}", path)
