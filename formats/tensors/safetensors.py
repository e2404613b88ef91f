"""safetensors: a length, a JSON header, then the tensors back to back.

The format has no HiFloat8, e1m2, i4 or complex32. Such a tensor is stored as unsigned
integers, and its real type is a metadata entry, so that other programs can still load the file.
"""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ...numerics import dtypes
from ...numerics.dtypes import DType, as_dtype
from ...numerics.errors import AscendError, unknown_name
from .stored import OpenFile, Shape, StoredTensor, checked_shape, payload, read_as, type_text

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


class _Stored(NamedTuple):
    label: str
    shape: Sequence[int]
    length: int
    pieces: Callable[[], Iterable[memoryview]]


class SafetensorsFile:
    """A safetensors file, of which only the header has been read."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._file = OpenFile(path)
        with self._file.at(0) as stream:
            header_length = int.from_bytes(stream.read(8), "little")
            self._start = 8 + header_length
            if header_length > _MAX_HEADER or self._start > self._file.size:
                raise AscendError("not a safetensors file, or cut short within its header", path)
            try:
                header = json.loads(stream.read(header_length).decode())
            except (ValueError, RecursionError):
                header = None
        if isinstance(header, dict):
            self.metadata: dict[str, Any] = header.pop(_METADATA, None) or {}
            self._entries: dict[str, Any] = header
        if not isinstance(header, dict) or not isinstance(self.metadata, dict):
            raise AscendError("its safetensors header is damaged", path)

    @property
    def names(self) -> list[str]:
        """The names of its tensors, in the header's order."""
        return list(self._entries)

    def open(self, name: str, dtype: DType | None = None) -> StoredTensor:
        """Return the tensor `name`. If it has unsigned integers, `dtype` is what they encode."""
        place = f"{self.path}:{name}"
        label, shape, begin, end = self._entry(name)
        if label not in _DTYPES:
            raise AscendError(f"Ascend has no dtype for safetensors' {label:.40}", place)
        tensor = StoredTensor(
            self._file, _DTYPES[label], shape, self._start + begin, name, packed=label == "F4"
        )
        if end - begin != tensor.nbytes:
            described = f"{type_text(tensor.dtype, shape)} takes {tensor.nbytes}"
            raise AscendError(f"it has bytes {begin} to {end}, but {described}", place)
        if (real := self.metadata.get(_REAL_DTYPE + name)) is not None:
            try:
                dtype = as_dtype(str(real))
            except AscendError as error:
                raise AscendError(error.cause, place) from None
        return replace(tensor, dtype=read_as(tensor.dtype, dtype))

    def as_stored(self, name: str) -> _Stored:
        """Return a tensor to be copied byte for byte, even if Ascend lacks its dtype."""
        label, shape, begin, end = self._entry(name)
        data = StoredTensor(self._file, dtypes.U8, (end - begin,), self._start + begin, name)
        return _Stored(label, shape, end - begin, lambda: payload(data.read(), pack=False))

    def _entry(self, name: str) -> tuple[str, Shape, int, int]:
        place = f"{self.path}:{name}"
        if name not in self._entries:
            raise AscendError(unknown_name("tensor", name, self._entries), self.path)
        match self._entries[name]:
            case {"dtype": str(label), "shape": shape, "data_offsets": [int(begin), int(end)]} if (
                0 <= begin <= end
            ):
                shape = checked_shape(shape, place)
            case _:
                raise AscendError("its entry in the header is damaged", place)
        if (missing := self._start + end - self._file.size) > 0:
            raise AscendError(f"the file is cut short by at least {missing} bytes", place)
        return label, shape, begin, end


Plan = tuple[DType, Sequence[int], Callable[[], np.ndarray]]
"""A tensor's dtype and shape, and a function that gives it when its turn comes."""


def write_safetensors(
    stream: BinaryIO, tensors: Mapping[str, Plan], path: str, earlier: SafetensorsFile | None = None
) -> None:
    """Write `tensors`, along with the metadata and the other tensors of the `earlier` file."""
    metadata = {key: str(value) for key, value in earlier.metadata.items()} if earlier else {}
    entries: dict[str, _Stored] = {}
    for name in dict.fromkeys([*(earlier.names if earlier else ()), *tensors]):
        if earlier and name not in tensors:
            entries[name] = earlier.as_stored(name)
            continue
        dtype = tensors[name][0]
        if name == _METADATA or dtype is dtypes.COMPLEX128:
            raise AscendError(f"safetensors cannot hold '{name}' of {dtype}; use .npy", path)
        entries[name] = _to_store(*tensors[name])
        metadata.pop(_REAL_DTYPE + name, None)
        if _DTYPES[entries[name].label] is not dtype:
            metadata[_REAL_DTYPE + name] = dtype.name
    # With the widest elements first, every tensor is aligned.
    widths = {name: each.length / (math.prod(each.shape) or 1) for name, each in entries.items()}
    order = sorted(entries, key=widths.__getitem__, reverse=True)
    ends = dict(zip(order, accumulate(entries[name].length for name in order), strict=True))
    header = {
        name: {"dtype": label, "shape": shape, "data_offsets": [ends[name] - length, ends[name]]}
        for name, (label, shape, length, _) in entries.items()
    }
    text = json.dumps({_METADATA: metadata} | header if metadata else header).encode()
    text += b" " * (-len(text) % 8)
    stream.write(len(text).to_bytes(8, "little") + text)
    for name in order:
        stream.writelines(entries[name].pieces())


def _to_store(dtype: DType, shape: Sequence[int], make: Callable[[], np.ndarray]) -> _Stored:
    is_native = _is_native(dtype, shape)
    stored = dtype if is_native else as_dtype(dtype.storage)
    length = math.prod(shape) * stored.bits // 8
    return _Stored(_NAMES[stored], shape, length, lambda: payload(make(), pack=is_native))


def _is_native(dtype: DType, shape: Sequence[int]) -> bool:
    """Return whether the format has the dtype. Others load F4 only if its rows are whole bytes."""
    return dtype in _NAMES and (dtype.bits > 4 or (len(shape) > 0 and shape[-1] % 2 == 0))
