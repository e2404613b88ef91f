"""safetensors: a length, a JSON header, then the tensors back to back.

The format has no HiFloat8, e1m2, i4 or complex32. Such a tensor is stored as unsigned
integers, and its real type is a metadata entry, so that other programs can still load the file.
"""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from ...numerics import dtypes
from ...numerics.dtypes import DType, as_dtype
from ...numerics.errors import AscendError, unknown_name
from .stored import StoredTensor, checked_shape, file_size, payload, read_as, type_text

_MAX_HEADER = 100_000_000  # the format's own limit
_METADATA = "__metadata__"
_REAL_DTYPE = "ascend.dtype."
_SAME_NAME = "bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64"
_DTYPES = {name.upper(): dtypes.DTYPES[name] for name in _SAME_NAME.split()} | {
    "F8_E4M3": dtypes.E4M3FN,
    "F8_E5M2": dtypes.E5M2,
    "F8_E8M0": dtypes.E8M0,
    "F4": dtypes.E2M1,
    "C64": dtypes.COMPLEX64,
}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


class SafetensorsFile:
    def __init__(self, path: str) -> None:
        self.path = path
        self._length = file_size(path)
        with open(path, "rb") as stream:
            header_length = int.from_bytes(stream.read(8), "little")
            self._start = 8 + header_length
            if header_length > _MAX_HEADER or self._start > self._length:
                raise AscendError("not a safetensors file, or cut short within its header", path)
            try:
                header = json.loads(stream.read(header_length).decode())
            except (ValueError, RecursionError):
                header = None
        if isinstance(header, dict):
            self._metadata: dict[str, Any] = header.pop(_METADATA, None) or {}
            self._entries: dict[str, Any] = header
        if not isinstance(header, dict) or not isinstance(self._metadata, dict):
            raise AscendError("its safetensors header is damaged", path)

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    @property
    def notes(self) -> dict[str, str]:
        """The metadata that other programs put there."""
        return {k: str(v) for k, v in self._metadata.items() if not k.startswith(_REAL_DTYPE)}

    def open(self, name: str, dtype: DType | None = None) -> StoredTensor:
        """`dtype` says what unsigned integers encode. It has no effect on other tensors."""
        place = f"{self.path}:{name}"
        if name not in self._entries:
            raise AscendError(unknown_name("tensor", name, self._entries), self.path)
        match self._entries[name]:
            case {"dtype": str(label), "shape": shape, "data_offsets": [int(begin), int(end)]}:
                shape = checked_shape(shape, place)
            case _:
                raise AscendError("its entry in the header is damaged", place)
        if label not in _DTYPES:
            raise AscendError(f"Ascend has no dtype for safetensors' {label:.40}", place)
        tensor = StoredTensor(
            self.path, _DTYPES[label], shape, self._start + begin, name, packed=label == "F4"
        )
        if begin < 0 or end - begin != tensor.nbytes:
            described = f"{type_text(tensor.dtype, shape)} takes {tensor.nbytes}"
            raise AscendError(f"it has bytes {begin} to {end}, but {described}", place)
        if self._start + end > self._length:
            missing = self._start + end - self._length
            raise AscendError(f"the file is cut short by at least {missing} bytes", place)
        if (real := self._metadata.get(_REAL_DTYPE + name)) is not None:
            try:
                dtype = as_dtype(str(real))
            except AscendError as error:
                raise AscendError(error.cause, place) from None
        return replace(tensor, dtype=read_as(tensor.dtype, dtype))


Plan = tuple[DType, Sequence[int], Callable[[], np.ndarray]]
"""A tensor's dtype and shape, and a function that gives it when its turn comes."""


def write_safetensors(
    stream: BinaryIO, tensors: Mapping[str, Plan], path: str, notes: Mapping[str, str] | None = None
) -> None:
    header: dict[str, Any] = {}
    metadata = dict(notes or {})
    offset = 0
    # With the widest first, every tensor is aligned.
    order = sorted(tensors, key=lambda name: -tensors[name][0].bits)
    for name in order:
        dtype, shape, _ = tensors[name]
        if name == _METADATA or dtype is dtypes.COMPLEX128:
            raise AscendError(f"safetensors cannot hold '{name}' of {dtype}; use .npy", path)
        stored = dtype if _is_native(dtype, shape) else as_dtype(dtype.storage)
        if stored is not dtype:
            metadata[_REAL_DTYPE + name] = dtype.name
        end = offset + math.prod(shape) * stored.bits // 8
        header[name] = {"dtype": _NAMES[stored], "shape": shape, "data_offsets": [offset, end]}
        offset = end
    header = {name: header[name] for name in tensors}
    text = json.dumps({_METADATA: metadata} | header if metadata else header).encode()
    text += b" " * (-len(text) % 8)
    stream.write(len(text).to_bytes(8, "little") + text)
    for name in order:
        dtype, shape, make = tensors[name]
        stream.writelines(payload(make(), pack=_is_native(dtype, shape)))


def _is_native(dtype: DType, shape: Sequence[int]) -> bool:
    """Other programs load F4 only if its rows are whole bytes."""
    return dtype in _NAMES and (dtype.bits > 4 or (len(shape) > 0 and shape[-1] % 2 == 0))
