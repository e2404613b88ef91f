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
from .nests import Axis, Nest, Operand, Role
from .products import MOST_STRIP_ROWS, THIN_ROWS, Recipe, multiplication, panel_vectors, strip_rows
from .signature import Kind, Signature
from .sorting import sorter
from .staging import pattern_of, stager
from .threads import pool, thread_count
from .tiling import arranged, is_far, signature_of, tiling_of

KERNELS_KEPT = 512
LONGEST_CALL = 1 << 30
"""Native code returns to Python after this much work, so that Ctrl-C is seen."""
_WORK_PER_CHUNK = 1 << 16
"""Work is instructions times elements. A second thread pays from twice this much on."""
_CHUNKS_PER_THREAD = 8
_COST_OF_A_LANE, _COST_OF_A_SORT = 2 * LANES, 400


@lru_cache(maxsize=KERNELS_KEPT)
def compiled(signature: Signature, target: Target) -> Library:
    """Return the library whose function `kernel` is the code for `signature`."""
    return Library(kernel_text(signature, target), target, "kernel")


class Launch(NamedTuple):
    """One call of a kernel: its signature, its parameters, and how the threads share it."""

    signature: Signature
    parameters: Sequence[Size]
    """The words that the kernel gets, in the order that `frame.py` reads them."""
    slots: Sequence[int]
    """The slots of its operands in the table of arrays."""
    extents: Shape
    shared_extent: Size
    """The extent of the loop that the threads divide, in `chunks` pieces of `chunk` steps."""
    chunk: int
    chunks: int
    work: int
    """An upper bound on instructions times elements."""

    @property
    def is_static(self) -> bool:
        return all(isinstance(word, int) for word in self.parameters)

    @property
    def inlined_signature(self) -> Signature:
        """The signature for an inlined copy, one register wide so that a row's end stays in it."""
        return replace(self.signature, width=LANES, unrolls_rows=False)


def launch_of(nest: Nest) -> Launch:
    """Choose the loop order, the kernel and the tiles for `nest`, and return its launch."""
    nest, target, threads = arranged(nest), host_target(), thread_count()
    signature = signature_of(nest, target)
    tiling, grain = tiling_of(nest, signature, threads)
    extents = actual(nest.extents)
    parameters: list[Size] = [*map(int, tiling), *extents]
    for index, (buffer, _, (offset, steps), axis) in enumerate(nest.operands):
        stage = _stager(nest, index, signature.operands[index][1], target)
        parameters += [buffer.slot if buffer else 0, offset, *steps, stage]
        parameters += actual([axis.extent, axis.step]) if axis else ()
    work = nest.volume * (signature.cost + sum(_cost_of_axis(x, nest) for x in nest.operands))
    capacity = nest.extents[tiling.shared_loop]
    chunk = -(-capacity // (_chunks_wanted(work, threads) * grain)) * grain
    shared = extents[tiling.shared_loop]
    slots = sorted({operand.buffer.slot for operand in nest.operands if operand.buffer})
    return Launch(signature, parameters, slots, extents, shared, chunk, -(-capacity // chunk), work)


def _stager(nest: Nest, index: int, kind: Kind, target: Target) -> int:
    """Return the address of the function that copies, multiplies or sorts an operand, or 0."""
    operand = nest.operands[index]
    if kind is Kind.STAGED:
        is_read = all(index != written for _, written in nest.stores)
        pattern = pattern_of(*operand.access.steps[-2:], is_read=is_read, is_far=is_far(nest))
        return stager(operand.dtype.itemsize, pattern, target)["stage"]
    if kind is Kind.LEFT_FACTOR:
        left, right = operand.axis, nest.operands[index + 1].axis
        assert left and right and left.encoding and right.encoding
        *_, rows, columns = nest.extents
        recipe = Recipe(
            left.encoding,
            right.encoding,
            is_transposed=right.step == 1,
            strip_rows=strip_rows(rows),
            panel_vectors=panel_vectors(columns, target),
            is_thin=rows <= THIN_ROWS,
            # With one strip nothing hides the cost of a prefetch, so it must save a trip to memory.
            prefetches=rows > MOST_STRIP_ROWS or is_far(nest),
        )
        return multiplication(recipe, target)["multiply"]
    return sorter(target)["sort"] if kind is Kind.SORTED else 0


def _cost_of_axis(operand: Operand, nest: Nest) -> int:
    """Return the instructions per element that an operand's further axis adds."""
    match operand.axis:
        case Axis(Role.LEFT_FACTOR, depth):
            # For a few rows, packing the right factor takes longer than multiplying does.
            return depth * (1 + MOST_STRIP_ROWS // nest.extents[-2]) // 2
        case Axis(Role.SORTED, wanted):
            return _COST_OF_A_SORT * max(wanted, LANES) // nest.extents[-1]
        case Axis(Role.INDEXED) if operand.access.steps[-1] != 1:
            return _COST_OF_A_LANE
        case Axis(Role.SCANNED) if operand.access.steps[-1]:
            return _COST_OF_A_LANE
    return 0


def _chunks_wanted(work: int, threads: int) -> int:
    """Return how many chunks to cut `work` into: as many for each thread, if there is enough."""
    if threads == 1:
        return 1
    worthwhile = work // _WORK_PER_CHUNK
    if worthwhile < threads:
        return max(worthwhile, 1)
    return min(worthwhile // threads, _CHUNKS_PER_THREAD) * threads


def native_program(launches: Sequence[Launch], kept: list[object], target: Target) -> bytes:
    """Return static launches packed for `run` in `threads.ll`. `kept` gets what they point to."""
    records = [struct.pack("2Q", pool().address, len(launches))]
    for launch in launches:
        kernel = compiled(launch.signature, target)
        parameters = np.array(launch.parameters, np.int64)
        kept += [kernel, parameters]
        words = launch.shared_extent, launch.chunk, launch.chunks
        records.append(struct.pack("5Q", kernel["kernel"], parameters.ctypes.data, *words))
    return b"".join(records)
