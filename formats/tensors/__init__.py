"""Tensor files: raw `.bin` and `.data`, `.npy` and safetensors."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...numerics.arrays import as_array, present
from ...numerics.dtypes import as_dtype, dtype_of
from ...numerics.errors import AscendError, unknown_name
from ..files import locking_folders, replacing
from .npy import open_npy, write_npy
from .pypto import open_listed
from .raw import open_raw, write_raw
from .safetensors import Plan, SafetensorsFile, write_safetensors
from .stored import MissingDType, StoredTensor, checked_shape, fit_shape, type_text

__all__ = [
    "MissingDType",
    "SafetensorsFile",
    "StoredTensor",
    "file_format",
    "is_archive",
    "open_tensor",
    "read_tensor",
    "split_name",
    "type_text",
    "write_tensors",
]

PathLike = str | os.PathLike[str]
_FORMATS = {".bin": "raw", ".data": "raw", "": "raw", ".npy": "npy", ".safetensors": "safetensors"}
_FILE_AND_NAME = re.compile(r"(.*?\.safetensors):(.+)", re.IGNORECASE | re.DOTALL)


def split_name(path: PathLike) -> tuple[str, str | None]:
    """Return the file and the tensor's name in `FILE.safetensors:NAME`. Other paths name none."""
    parts = _FILE_AND_NAME.fullmatch(os.fspath(path))
    return (parts[1], parts[2]) if parts else (os.fspath(path), None)


def file_format(path: PathLike) -> str:
    """Return `raw`, `npy` or `safetensors`, as the extension says. Any other is an error."""
    file, _ = split_name(path)
    suffix = Path(file).suffix
    if suffix.lower() not in _FORMATS:
        raise AscendError(unknown_name("kind of tensor file", suffix, filter(None, _FORMATS)), file)
    return _FORMATS[suffix.lower()]


def is_archive(path: PathLike) -> bool:
    """Return whether `path` names a whole safetensors file, and not one tensor within it."""
    return split_name(path)[1] is None and os.fspath(path).lower().endswith(".safetensors")


def open_tensor(
    path: PathLike, dtype: Any = None, shape: Sequence[int] | None = None, name: str | None = None
) -> StoredTensor:
    """Return the tensor in a file, of which only the header has been read.

    The arguments are those of `read_tensor`, but a dtype that the file names prevails.
    """
    file, chosen = split_name(path)
    given = None if dtype is None else as_dtype(dtype)
    if shape is not None and (min(shape, default=0) < -1 or list(shape).count(-1) > 1):
        raise AscendError(f"{list(shape)} is not a shape: at most one extent may be -1", file)
    match file_format(file):
        case "raw":
            tensor = open_listed(file) if file.lower().endswith(".data") else None
            if tensor is None:
                return open_raw(file, given, shape)
        case "npy":
            tensor = open_npy(file, given)
        case _:
            archive = SafetensorsFile(file)
            tensor = archive.open(_choose(archive, chosen, name), given)
    return tensor if shape is None else _reshaped(tensor, shape)


def read_tensor(
    path: PathLike, dtype: Any = None, shape: Sequence[int] | None = None, name: str | None = None
) -> np.ndarray:
    """Return the tensor in a file as a read-only array, which is memory-mapped where possible.

    `dtype` and `shape` supply what the file does not say, and must agree with what it does say. One
    extent may be -1. `name` chooses among several tensors, unless `path` ends in `:NAME`.
    """
    tensor = open_tensor(path, dtype, shape, name)
    if name is not None and tensor.name not in (None, name):
        raise AscendError(unknown_name("tensor", name, [tensor.name]), tensor.path)
    if dtype is not None:
        tensor.require(as_dtype(dtype))
    return present(tensor.read())


def write_tensors(
    targets: Sequence[tuple[PathLike, str, Any]], sources: Iterable[PathLike] = ()
) -> None:
    """Write each (path, name, array). No file is replaced until all have been written.

    A safetensors file keeps its other tensors and its metadata if a path names one tensor in it,
    or if it is among the `sources` from which the arrays were computed. Processes that write such
    a file at the same time take turns, so that none loses what another has added.
    """
    files: dict[str, tuple[str, dict[str, np.ndarray]]] = {}
    updated = {os.path.realpath(split_name(each)[0]) for each in sources}
    for path, name, array in targets:
        file, chosen = split_name(path)
        _, arrays = files.setdefault(os.path.realpath(file), (file, {}))
        is_device = os.path.exists(file) and not os.path.isfile(file)
        if arrays and file_format(file) != "safetensors" and not is_device:
            raise AscendError("two tensors would be written to this one file", file)
        if (chosen or name) in arrays:
            raise AscendError(f"two tensors would be written as '{chosen or name}'", file)
        arrays[chosen or name] = as_array(array, f"the tensor '{chosen or name}'")
        if chosen:
            updated.add(os.path.realpath(file))
    archives = [file for file, _ in files.values() if file_format(file) == "safetensors"]
    with locking_folders(archives), ExitStack() as stack:
        for real_path, (file, arrays) in files.items():
            kind = file_format(file)
            stream = stack.enter_context(replacing(file))
            if kind == "safetensors":
                has_content = os.path.isfile(file) and os.path.getsize(file) > 0
                earlier = SafetensorsFile(file) if has_content and real_path in updated else None
                write_safetensors(
                    stream, {key: _plan(arrays[key]) for key in arrays}, file, earlier
                )
            else:
                for array in arrays.values():
                    (write_npy if kind == "npy" else write_raw)(stream, array)
            stream.flush()  # so that a full disk shows before any file is replaced


def _plan(array: np.ndarray) -> Plan:
    return dtype_of(array), array.shape, lambda: array


def _choose(archive: SafetensorsFile, chosen: str | None, default: str | None) -> str:
    names = archive.names
    if chosen is None and len(names) == 1:
        return names[0]
    name = chosen or default
    if name is None:
        example = f"; choose one as in {archive.path}:{names[0]}" if names else ""
        raise AscendError(f"it holds {len(names)} tensors{example}", archive.path)
    return name


def _reshaped(tensor: StoredTensor, wanted: Sequence[int]) -> StoredTensor:
    """Return `tensor` in the shape `wanted`, if only flatness or axes of extent 1 differ."""
    shape = fit_shape(wanted, tensor.size)
    if shape is not None:
        old, new = ([extent for extent in each if extent != 1] for each in (tensor.shape, shape))
        if old == new or len(old) == 1 or len(new) == 1:
            return replace(tensor, shape=checked_shape(shape, tensor.place))
    found, needed = (type_text(tensor.dtype, each) for each in (tensor.shape, wanted))
    raise AscendError(f"it holds {found}, but {needed} is needed", tensor.place)
