"""A nest as a compiled kernel, with the parameters that it is called with."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...dialects.ascend.sizes import Shape, Size
from ...numerics.reductions import LANES
from .access import actual
from .codegen import kernel_text
from .native import Library, Target, host_target
from .nests import Nest
from .signature import Kind, Signature
from .staging import pattern_of, stager
from .threads import pool, thread_count
from .tiling import arranged, is_far, signature_of, tiling_of

KERNELS_KEPT = 512
LONGEST_CALL = 1 << 30
"""Native code returns to Python after this much work, so that Ctrl-C is seen."""
_WORK_PER_CHUNK = 1 << 16
"""Instructions times elements. From two of these on, a second thread starts to pay."""
_CHUNKS_PER_THREAD = 8


@lru_cache(maxsize=KERNELS_KEPT)
def compiled(signature: Signature, target: Target) -> Library:
    return Library(kernel_text(signature, target), target, "kernel")


class Launch(NamedTuple):
    signature: Signature
    parameters: Sequence[Size]
    """As `frame.py` reads them."""
    slots: Sequence[int]
    """Those of its operands."""
    extents: Shape
    shared_extent: Size
    """That of the loop which the threads divide, in `chunks` pieces of `chunk` steps."""
    chunk: int
    chunks: int
    work: int
    """Instructions times elements, at most."""

    @property
    def is_static(self) -> bool:
        return all(isinstance(each, int) for each in self.parameters)

    @property
    def inlined_signature(self) -> Signature:
        """The end of a row stays in registers only if it is less than one of them."""
        return replace(self.signature, width=LANES)


def launch_of(nest: Nest) -> Launch:
    nest, target, threads = arranged(nest), host_target(), thread_count()
    signature = signature_of(nest, target)
    tiling, grain = tiling_of(nest, signature, threads)
    extents = actual(nest.extents)
    parameters: list[Size] = [*map(int, tiling), *extents]
    written = {operand for _, operand in nest.stores}
    for index, (buffer, dtype, (offset, steps)) in enumerate(nest.operands):
        stage = 0
        if signature.operands[index][1] is Kind.STAGED:
            pattern = pattern_of(*steps[-2:], is_read=index not in written, is_far=is_far(nest))
            stage = stager(dtype.itemsize, pattern, target)["stage"]
        parameters += [buffer.slot if buffer else 0, offset, *steps, stage]
    room, work = nest.extents[tiling.shared_loop], nest.volume * signature.cost
    chunk = -(-room // (_chunks_wanted(work, threads) * grain)) * grain
    shared = extents[tiling.shared_loop]
    slots = sorted({each.buffer.slot for each in nest.operands if each.buffer})
    return Launch(signature, parameters, slots, extents, shared, chunk, -(-room // chunk), work)


def _chunks_wanted(work: int, threads: int) -> int:
    """As many for each thread, if there is enough work for that."""
    worthwhile = work // _WORK_PER_CHUNK
    if threads == 1 or worthwhile < threads:
        return 1 if threads == 1 else max(worthwhile, 1)
    return min(worthwhile // threads, _CHUNKS_PER_THREAD) * threads


def native_program(launches: Sequence[Launch], kept: list[object]) -> bytes:
    """Static launches as `run` in `threads.ll` takes them. `kept` gets what they point to."""
    records = [struct.pack("2Q", pool().address, len(launches))]
    for launch in launches:
        kernel = compiled(launch.signature, host_target())
        kept += [kernel, parameters := np.array(launch.parameters, np.int64)]
        words = launch.shared_extent, launch.chunk, launch.chunks
        records.append(struct.pack("5Q", kernel["kernel"], parameters.ctypes.data, *words))
    return b"".join(records)
