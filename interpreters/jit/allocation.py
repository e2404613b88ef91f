"""Large arrays from recycled memory: touching fresh pages costs more than most kernels do."""

from __future__ import annotations

import math
import weakref
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

_RECYCLED_FROM = 1 << 19
"""Below this many bytes, `malloc` recycles well enough."""
_MOST_IDLE_BYTES, _MOST_IDLE_BLOCKS = 1 << 28, 16
_ALIGNMENT = 64
_BYTE = np.dtype(np.uint8)

_idle: deque[memoryview] = deque(maxlen=_MOST_IDLE_BLOCKS)
_lent: dict[int, tuple[weakref.ref[np.ndarray], memoryview]] = {}


def allocator(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Callable[[], np.ndarray]:
    """Return a function that makes an uninitialised array of this shape and dtype on each call."""
    if (size := math.prod(shape) * dtype.itemsize) < _RECYCLED_FROM:
        return partial(np.empty, shape, dtype)
    return partial(_recycled, shape, dtype, size)


def _recycled(shape: tuple[int, ...], dtype: np.dtype[Any], size: int) -> np.ndarray:
    """Return an uninitialised array, whose memory is reused once it and all its views are gone."""
    block = _take(size)
    # numpy makes every view refer to `owner`, the last array before the memoryview.
    owner = np.frombuffer(block, _BYTE)
    reference = weakref.ref(owner, _give_back)
    _lent[id(reference)] = (reference, block)
    return np.ndarray(shape, dtype, owner)


def _take(size: int) -> memoryview:
    """Return an idle block of `size` bytes or a little more, or else a new one."""
    # Each step is atomic, so no lock is needed, which a callback could not take anyway.
    for _ in range(len(_idle)):
        try:
            block = _idle.pop()
        except IndexError:
            break
        if size <= len(block) <= size + size // 8:
            return block
        _idle.appendleft(block)
    _idle_at_most(0 if size > _MOST_IDLE_BYTES else _MOST_IDLE_BYTES - size)
    raw = np.empty(size + _ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % _ALIGNMENT
    return raw[start : start + size].data


def _give_back(reference: weakref.ref[np.ndarray]) -> None:
    _idle.append(block := _lent.pop(id(reference))[1])
    if len(block) > _MOST_IDLE_BYTES // _MOST_IDLE_BLOCKS:
        _idle_at_most(_MOST_IDLE_BYTES)


def _idle_at_most(size: int) -> None:
    """Free the oldest idle blocks until at most `size` bytes are idle."""
    try:
        while sum(map(len, _idle.copy())) > size:
            _idle.popleft()
    except IndexError:
        pass
