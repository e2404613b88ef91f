"""A tensor that lies in a file, and can be read whole or a piece at a time."""

import math
import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader

import numpy as np

from ...numerics.arrays import in_native_order
from ...numerics.dtypes import BOOL, DType, dtype_of
from ...numerics.errors import AscendError
from ...numerics.limits import MAX_RANK, TENSOR_BYTES

Shape = tuple[int, ...]
_WRITE_BLOCK = 1 << 22


class MissingDType(AscendError):
    """The file does not say its dtype, and neither did the caller."""


class OpenFile:
    """A file that stays open for as long as anything refers to it.

    So its header and its data belong together, even if another process replaces it in between.
    """

    def __init__(self, path: str) -> None:
        if os.path.exists(path) and not os.path.isfile(path):
            raise AscendError("not a regular file", path)
        self.path = path
        self._stream = open(path, "rb")  # noqa: SIM115
        weakref.finalize(self, self._stream.close)
        self._lock = threading.Lock()
        self.size = os.fstat(self._stream.fileno()).st_size

    @contextmanager
    def at(self, offset: int) -> Iterator[BufferedReader]:
        """Give the file's stream, positioned at `offset`. No other thread moves it in the block."""
        with self._lock:
            self._stream.seek(offset)
            yield self._stream


@dataclass(frozen=True)
class StoredTensor:
    """Where a tensor lies in a file, and how its elements are laid out there."""

    file: OpenFile
    dtype: DType
    shape: Shape
    offset: int = 0
    name: str | None = None
    """Its name, in a file that holds several."""
    packed: bool = False
    """4-bit elements go two to a byte, the even one in the low half."""
    big_endian: bool = False
    column_major: Shape | None = None
    """The shape in the file, if the first axis varies fastest there."""
    knows_shape: bool = True
    """False for a raw file that was opened without a shape, and so is flat."""

    @property
    def path(self) -> str:
        """The path of its file."""
        return self.file.path

    @property
    def place(self) -> str:
        """Its place for messages: `FILE`, or `FILE:NAME`."""
        return self.path if self.name is None else f"{self.path}:{self.name}"

    @property
    def size(self) -> int:
        """The number of its elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The number of bytes that it takes in the file."""
        return self._bytes_for(self.size)

    def require(self, dtype: DType) -> None:
        """Raise an error unless the tensor has this dtype."""
        if self.dtype is not dtype:
            raise AscendError(f"it holds {self.dtype}, but {dtype} is needed", self.place)

    def read(self) -> np.ndarray:
        """Return it as a read-only array, which maps the file unless it must be converted."""
        TENSOR_BYTES.check(self.size * self.dtype.itemsize, "the tensor", self.place)
        if self.size == 0:
            return np.empty(self.shape, self.dtype.sealed)
        data = self._row_major() if self.column_major else self._mapped()
        return self._convert(np.ravel(data))[: self.size].reshape(self.shape)

    def runs(self, length: int) -> Iterator[np.ndarray]:
        """Yield the elements in row-major order, `length` at a time, which must be an even number.

        Each array may be overwritten by the next.
        """
        if self.column_major and self.size:
            flat = self._row_major().flat
            yield from (self._convert(flat[n : n + length]) for n in range(0, self.size, length))
            return
        buffer = np.empty(self._bytes_for(min(length, self.size)), np.uint8)
        for start in range(0, self.size, length):
            count = min(length, self.size - start)
            data = buffer[: self._bytes_for(count)]
            with self.file.at(self.offset + self._bytes_for(start)) as stream:
                if stream.readinto(data.data) != data.size:
                    raise AscendError("the file shrank while it was being read", self.place)
            yield self._convert(data)[:count]

    def _bytes_for(self, count: int) -> int:
        return byte_count(self.dtype, count) if self.packed else count * self.dtype.itemsize

    def _mapped(self) -> np.ndarray:
        with self.file.at(0) as stream:
            return np.asarray(np.memmap(stream, np.uint8, "r", self.offset, (self.nbytes,)))

    def _row_major(self) -> np.ndarray:
        return self._mapped().view(self.dtype.storage).reshape(self.column_major, order="F")

    def _convert(self, data: np.ndarray) -> np.ndarray:
        codes = data.view(self.dtype.storage)
        if self.packed:
            codes = np.stack([codes & 15, codes >> 4], axis=1).ravel()
        elif self.dtype.bits == 4 and codes.max(initial=0) > 15:
            cause = f"it holds bytes over 15, but {self.dtype} takes one element per byte here"
            raise AscendError(cause, self.place)
        elif self.dtype is BOOL:
            codes = data.view(np.uint8) != 0
        elif self.big_endian:
            codes = codes.byteswap()
        return np.require(codes, requirements="A").view(self.dtype.sealed)


def byte_count(dtype: DType, size: int) -> int:
    """Return the bytes that `size` elements take when 4-bit types are packed."""
    return (size * dtype.bits + 7) // 8


def read_as(named: DType, given: DType | None) -> DType:
    """Return `given` if `named`, the file's dtype, is the type of its codes, or else `named`."""
    holds_codes = given is not None and named.kind == "unsigned" and given.storage == named.storage
    return given if given is not None and holds_codes else named


def checked_shape(extents: object, place: str) -> Shape:
    """Return `extents` from a file's header as a shape, or raise an error if they are not one."""
    if (
        not isinstance(extents, list | tuple)
        or len(extents) > MAX_RANK
        or not all(type(extent) is int and extent >= 0 for extent in extents)
        or math.prod(extent or 1 for extent in extents) >= 1 << 58
    ):
        raise AscendError(f"{extents!r:.80} is not a valid shape", place)
    return tuple(extents)


def fit_shape(wanted: Sequence[int], size: int) -> Shape | None:
    """Return `wanted` with its -1 worked out, or `None` if it cannot have `size` elements."""
    known = math.prod(extent for extent in wanted if extent != -1)
    shape = tuple(size // max(known, 1) if extent == -1 else int(extent) for extent in wanted)
    return shape if math.prod(shape) == size else None


def type_text(dtype: DType, shape: Sequence[int]) -> str:
    """Return a type as messages show it, such as `f32[2, 8]`."""
    return f"{dtype}[{', '.join(map(str, shape))}]"


def runs_of(tensor: np.ndarray | StoredTensor, length: int) -> Iterator[np.ndarray]:
    """Yield the elements in row-major order and in the machine's byte order, `length` at a time."""
    if isinstance(tensor, StoredTensor):
        yield from tensor.runs(length)
        return
    array = np.asarray(tensor)
    flat = array.reshape(-1) if array.flags.c_contiguous else array.flat
    for start in range(0, array.size, length):
        run = flat[start : start + length]
        yield in_native_order(run)


def payload(array: np.ndarray, *, pack: bool) -> Iterator[memoryview]:
    """Yield an array's bytes in pieces, little-endian and row-major. `pack` is for 4-bit types."""
    dtype = dtype_of(array)
    for run in runs_of(array, _WRITE_BLOCK):
        codes = run.view(dtype.storage)
        if dtype.bits == 4:
            codes = codes & 15
            if pack:
                codes = np.pad(codes, (0, codes.size % 2))
                codes = codes[0::2] | (codes[1::2] << 4)
        yield np.ascontiguousarray(codes).view(np.uint8).data
