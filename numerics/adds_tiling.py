"""How the host shares an Adds among cores, and splits their blocks to fit the buffer."""

from dataclasses import dataclass
from typing import NamedTuple

from .dtypes import BF16, F16, F32, I16, I32, I64, DType
from .errors import AscendError

DTYPE_IDS = {F16: 1, BF16: 2, F32: 3, I16: 4, I32: 5, I64: 6}
"""The kernel's template argument. It is not the tiling key: id 3 is f32, and key 3 is f16."""

_SCHEDULE_MODE = 1
_LEAST_BYTES_PER_CORE = 4096
_BLOCK_MULTIPLE = 512
_REPEAT_BYTES = 256


def check_adds_dtype(dtype: DType) -> None:
    """Raise an `AscendError` unless the Adds operator takes `dtype`."""
    if dtype not in DTYPE_IDS:
        raise AscendError(f"Adds takes {', '.join(map(str, DTYPE_IDS))}, not {dtype}")


def tiling_key(dtype: DType) -> int:
    """Return the number by which the host selects the kernel for `dtype`."""
    return _SCHEDULE_MODE + 2 * DTYPE_IDS[dtype]


def _divide_up(amount: int, step: int) -> int:
    return -(-amount // step)


class Split(NamedTuple):
    """A range cut into `pieces`. Each has `size` elements, except the last, which has `tail`."""

    pieces: int
    size: int
    tail: int

    @staticmethod
    def of(elements: int, size: int) -> "Split":
        """Return `elements` cut into pieces of `size`."""
        count = _divide_up(elements, size)
        return Split(count, size, elements - (count - 1) * size)

    @property
    def elements(self) -> int:
        return (self.pieces - 1) * self.size + self.tail


@dataclass(frozen=True)
class AddsTiling:
    """One block of `block_size` elements for each core, done in passes of `buffer_size`."""

    key: int
    elements: int
    cores: int
    """The number of cores that the data is worth. There may be fewer blocks, as they round up."""
    block_size: int
    buffer_size: int

    @property
    def blocks(self) -> Split:
        return Split.of(self.elements, self.block_size)

    @property
    def full_block_passes(self) -> Split:
        return Split.of(self.block_size, self.buffer_size)

    @property
    def tail_block_passes(self) -> Split:
        return Split.of(self.blocks.tail, self.buffer_size)


def tile_adds(dtype: DType, elements: int, cores: int, ub_bytes: int) -> AddsTiling:
    """Return the tiling for a chip with `cores` vector cores, each with a buffer of `ub_bytes`."""
    check_adds_dtype(dtype)
    if elements < 1:
        raise AscendError("cannot be tiled: the host refuses an empty tensor")
    if cores < 1:
        raise AscendError(f"needs at least 1 core, not {cores}")
    narrowest, widest = sorted((dtype.itemsize, F32.itemsize))
    buffers = 4 if dtype is F32 else 6
    repeat = _REPEAT_BYTES // narrowest
    if ub_bytes < (least := repeat * buffers * widest):
        raise AscendError(f"needs a buffer of {least} bytes for {dtype}, not {ub_bytes}")
    cores = min(cores, _divide_up(elements * narrowest, _LEAST_BYTES_PER_CORE))
    block_size = _divide_up(_divide_up(elements, cores), _BLOCK_MULTIPLE) * _BLOCK_MULTIPLE
    return AddsTiling(tiling_key(dtype), elements, cores, block_size, ub_bytes // least * repeat)
