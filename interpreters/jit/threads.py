"""The Python side of the thread pool in `threads.ll`, and of `guard.ll`."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from ...numerics.errors import AscendError
from .native import Library, Target, at_fork, host_target, made_once

THREADS_VARIABLE = "ASCEND_XDSL_THREADS"
_SPINS = 10_000
"""How often a worker polls before it sleeps. That spans the Python between two calls in a loop."""
# Word offsets in `%pool`.
_THREADS, _ACQUIRE, _RELEASE, _SEATS, _SEAT, _LOCK = 3, 4, 5, 48, 16, 2


@cache
def thread_count() -> int:
    """Return how many threads share a kernel: `ASCEND_XDSL_THREADS`, or else one for each CPU."""
    if text := os.environ.get(THREADS_VARIABLE):
        if not text.isdecimal() or not 1 <= int(text) <= 1024:
            raise AscendError(f"must be a number from 1 to 1024, not '{text}'", THREADS_VARIABLE)
        return int(text)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def runtime_text(target: Target) -> str:
    """Return the IR of the pool and the guard, filled in for this CPU and this Python."""
    parts = (Path(__file__).with_name(name).read_text() for name in ("threads.ll", "guard.ll"))
    text = "\n".join(parts)
    for name, value in {
        "PAUSE": "call void @llvm.x86.sse2.pause()" if target.is_x86 else "",
        "YIELD": "call i32 @sched_yield()" if hasattr(os, "sched_yield") else "",
        "TYPE_OFFSET": object.__basicsize__ - 8,
        "LENGTH_OFFSET": object.__basicsize__,
        "ITEMS_OFFSET": tuple.__basicsize__,
    }.items():
        text = text.replace(name, str(value))
    return text


class _Pool:
    def __init__(self) -> None:
        target = host_target()
        self._library = Library(runtime_text(target), target, "run", "run_guarded", "serve")
        self.run_address = self._library["run"]
        self.run: Callable[[bytes, bytes], None] = ctypes.CFUNCTYPE(
            None, ctypes.c_char_p, ctypes.c_char_p
        )(self._library["run"])
        self.run_guarded: Callable[[bytes, tuple[object, ...]], int] = ctypes.CFUNCTYPE(
            ctypes.c_int, ctypes.c_char_p, ctypes.py_object
        )(self._library["run_guarded"])
        self._words = np.zeros(_SEATS + _SEAT * thread_count(), np.int64)
        self.address = self._words.ctypes.data
        self.thread_count_address = self.address + 8 * _THREADS
        self._starting = threading.Lock()
        self.is_started = False
        at_fork(after_in_child=self._forget_workers)
        # Workers may still spin in this memory while the interpreter shuts down.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

    def start(self) -> None:
        """Start the worker threads, unless they are running."""
        with self._starting:
            if self.is_started:
                return
            api, words = ctypes.pythonapi, self._words
            words[_THREADS] = thread_count()
            words[_ACQUIRE] = ctypes.cast(api.PyThread_acquire_lock, ctypes.c_void_p).value or 0
            words[_RELEASE] = ctypes.cast(api.PyThread_release_lock, ctypes.c_void_p).value or 0
            new_lock = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", api))
            serve = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)(self._library["serve"])
            for worker in range(1, thread_count()):
                words[_SEATS + _SEAT * worker + _LOCK] = lock = new_lock()
                api.PyThread_acquire_lock(ctypes.c_void_p(lock), 1)
                arguments = (self.address, worker, _SPINS)
                threading.Thread(
                    target=serve, args=arguments, name="ascend-xdsl", daemon=True
                ).start()
            self.is_started = True

    def _forget_workers(self) -> None:
        self._words[:] = 0
        self._starting = threading.Lock()
        self.is_started = False


@made_once
def pool() -> _Pool:
    """Return the process's one thread pool, which is compiled on first use."""
    return _Pool()
