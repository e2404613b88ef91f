"""A run of a graph for fixed shapes and sizes: compiled kernels, and numpy calls between them."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...dialects.ascend.places import blame
from ...numerics.errors import AscendError
from .allocation import allocator
from .codegen import kernel_text
from .fusion import HostStep, Step
from .native import Library, Target, host_target
from .nests import Nest
from .nodes import Buffer, Memory, NumpyType
from .signature import Kind, Signature
from .staging import pattern_of, stager
from .threads import pool, thread_count
from .tiling import arranged, is_far, signature_of, tiling_of

KERNELS_KEPT = 512
_WORTH_SHARING = 1 << 17
"""Instructions times elements, at which a second thread starts to pay: a few microseconds."""
_CHUNKS_PER_THREAD = 8
_LONGEST_CALL = 1 << 32
"""Native code returns to Python after this much work, so that Ctrl-C is seen."""


@lru_cache(maxsize=KERNELS_KEPT)
def compiled(signature: Signature, target: Target) -> Library:
    return Library(kernel_text(signature, target), target, "kernel")


class Plan:
    """`run` takes the arrays of `given`, in order. Several threads may call it at once."""

    def __init__(self, steps: Sequence[Step], given: Sequence[Buffer]) -> None:
        self._kept: list[object] = []
        self.constants, sizes = _assign_slots(steps, given)
        self.temporaries = [allocator((size,), np.dtype(np.uint8)) for size in sizes]
        self._table = struct.Struct(f"{len(given) + len(sizes)}Q").pack
        self._constant_table = struct.pack(f"{len(self.constants)}Q", *map(id, self.constants))
        self.is_shared = False
        self._pool = pool()
        self._native = self._pool.run
        self._segments = list(self._segments_of(steps))

    @property
    def native_program(self) -> bytes | None:
        """The whole plan for the native `run`, unless it has to come back to Python on the way."""
        is_native = len(self._segments) == 1 and type(self._segments[0]) is bytes
        return self._segments[0] if is_native else None

    def run(self, *arrays: np.ndarray) -> None:
        if self.temporaries:
            arrays = (*arrays, *[allocate() for allocate in self.temporaries])
        if self.is_shared and not self._pool.is_started:
            self._pool.start()
        table = self._table(*map(id, arrays)) + self._constant_table
        for segment in self._segments:
            if type(segment) is bytes:
                self._native(segment, table)
            else:
                _run_on_host(segment, (*arrays, *self.constants))

    def _segments_of(self, steps: Sequence[Step]) -> Iterator[Any]:
        launches: list[bytes] = []
        work = 0
        for position, step in enumerate(steps):
            if isinstance(step, HostStep):
                yield step
                continue
            launch, amount = self._launch(arranged(step))
            launches.append(launch)
            work += amount
            following = steps[position + 1] if position + 1 < len(steps) else None
            if not isinstance(following, Nest) or work > _LONGEST_CALL:
                yield struct.pack("2Q", self._pool.address, len(launches)) + b"".join(launches)
                launches, work = [], 0

    def _launch(self, nest: Nest) -> tuple[bytes, int]:
        target, threads = host_target(), thread_count()
        signature = signature_of(nest, target)
        tiling, grain = tiling_of(nest, signature, threads)
        words = [*tiling, *nest.extents]
        written = {operand for _, operand in nest.stores}
        for index, (buffer, dtype, (offset, steps)) in enumerate(nest.operands):
            stage = 0
            if signature.operands[index][1] is Kind.STAGED:
                pattern = pattern_of(*steps[-2:], is_read=index not in written, is_far=is_far(nest))
                stage = stager(dtype.itemsize, pattern, target)["stage"]
            words += [buffer.slot if buffer else 0, offset, *steps, stage]
        kernel, parameters = compiled(signature, target), np.array(words, np.int64)
        self._kept += [kernel, parameters]

        extent, work = nest.extents[tiling.shared_loop], nest.volume * signature.cost
        wanted = min(work // (_WORTH_SHARING // 2) // threads, _CHUNKS_PER_THREAD) * threads
        wanted = 1 if threads == 1 else wanted or work // (_WORTH_SHARING // 2) or 1
        chunk = -(-extent // (wanted * grain)) * grain
        chunks = -(-extent // chunk)
        self.is_shared |= chunks > 1
        return struct.pack(
            "5Q", kernel["kernel"], parameters.ctypes.data, extent, chunk, chunks
        ), work


def _buffers_of(step: Step) -> list[Buffer]:
    if isinstance(step, HostStep):
        return [*(memory.buffer for memory, _ in step.inputs), step.output.buffer]
    return [operand.buffer for operand in step.operands if operand.buffer]


def _assign_slots(
    steps: Sequence[Step], given: Sequence[Buffer]
) -> tuple[list[np.ndarray], list[int]]:
    """Number the buffers: the caller's, then temporaries, which share memory, then constants."""
    for slot, buffer in enumerate(given):
        buffer.slot = slot
    last_use = {buffer: index for index, step in enumerate(steps) for buffer in _buffers_of(step)}
    sizes: list[int] = []
    free: dict[int, list[int]] = {}
    for index, step in enumerate(steps):
        temporaries = dict.fromkeys(
            each
            for each in _buffers_of(step)
            if each.constant is None and not 0 <= each.slot < len(given)
        )
        for buffer in (each for each in temporaries if each.slot < 0):
            if alike := free.get(buffer.size.bit_length()):
                buffer.slot = alike.pop()
                sizes[buffer.slot - len(given)] = max(sizes[buffer.slot - len(given)], buffer.size)
            else:
                buffer.slot = len(given) + len(sizes)
                sizes.append(buffer.size)
        for buffer in (each for each in temporaries if last_use[each] == index):
            free.setdefault(buffer.size.bit_length(), []).append(buffer.slot)
    constants: list[np.ndarray] = []
    for buffer in last_use:
        if buffer.constant is not None:
            buffer.slot = len(given) + len(sizes) + len(constants)
            constants.append(buffer.constant)
    return constants, sizes


def _run_on_host(step: HostStep, arrays: Sequence[np.ndarray]) -> None:
    node = step.node
    operands = [_view(arrays, memory, dtype) for memory, dtype in step.inputs]
    try:
        with np.errstate(all="ignore"):
            result = node.function(*operands, **node.options)
    except AscendError as error:
        raise (blame(node.origin, error) if node.origin else error) from None
    _view(arrays, step.output, node.dtype)[...] = np.reshape(result, node.shape)


def _view(arrays: Sequence[np.ndarray], memory: Memory, dtype: NumpyType) -> np.ndarray:
    buffer, (shape, offset, strides) = memory
    address = arrays[buffer.slot].ctypes.data + offset * dtype.itemsize
    interface = {
        "version": 3,
        "data": (address, False),
        "shape": shape,
        "strides": tuple(stride * dtype.itemsize for stride in strides),
        "typestr": dtype.str,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))
