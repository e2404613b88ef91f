"""Work in a forked process, which a pass may crash or hang without taking the fuzzer along."""

from __future__ import annotations

import faulthandler
import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Generic, TypeVar

from ..diff.runner import CAN_FORK, start_worker

_T = TypeVar("_T")
_MORE_MEMORY = 4 << 30
_SECONDS_ASLEEP = 600
"""A pass that waits for ever takes no CPU time, so the clock has to end it."""


@dataclass(frozen=True)
class Death:
    """The end of a process that gave no result."""

    note: Any
    """What `Watchdog.watching` was last told."""
    is_timeout: bool
    cause: str


class Watchdog:
    """Ends its process if a piece of work takes too long. A note says afterwards which it was."""

    def __init__(self, descriptor: int | None = None) -> None:
        self._descriptor = descriptor

    @contextmanager
    def watching(self, note: Any, cpu_seconds: float) -> Iterator[None]:
        if self._descriptor is None:
            yield
            return
        os.pwrite(self._descriptor, pickle.dumps(note), 0)
        # Nothing handles these signals, so they also end a loop in C, or one that catches all.
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        signal.setitimer(signal.ITIMER_REAL, _SECONDS_ASLEEP)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.setitimer(signal.ITIMER_REAL, 0)
            os.pwrite(self._descriptor, pickle.dumps(None), 0)


class Task(Generic[_T]):
    """Starts `work` in a process of its own. Where that is not possible, `result` runs it here."""

    def __init__(self, work: Callable[[Watchdog], _T]) -> None:
        self._work = work
        if CAN_FORK:
            context = multiprocessing.get_context("fork")
            self._notes = tempfile.TemporaryFile()  # noqa: SIM115
            self._results, sender = context.Pipe(duplex=False)
            self._process = context.Process(target=self._serve, args=(sender,))
            self._process.start()
            sender.close()

    def _serve(self, sender: Any) -> None:
        _confine()
        known = set(sys.modules)
        result = _quietly(self._work, Watchdog(self._notes.fileno()))
        sender.send((result, [name for name in sys.modules if name not in known]))

    def result(self) -> _T | Death:
        """Wait for what the work gives."""
        if not CAN_FORK:
            return _quietly(self._work, Watchdog())
        try:
            result, imported = self._results.recv()
        except EOFError:
            return self._death()
        finally:
            self.cancel()
        for name in imported:  # Each later process would take the time to import it again.
            with suppress(ImportError):
                import_module(name)
        return result

    def _death(self) -> Death:
        self._process.join()
        status, written = self._process.exitcode or 0, self._notes.read()
        cause = (
            f"the signal {signal.Signals(-status).name}" if status < 0 else f"the status {status}"
        )
        is_timeout = -status in (signal.SIGPROF, signal.SIGALRM)
        return Death(pickle.loads(written) if written else None, is_timeout, cause)

    def cancel(self) -> None:
        if CAN_FORK:
            self._process.kill()
            self._process.join()
            self._results.close()
            self._notes.close()


def _quietly(work: Callable[[Watchdog], _T], watchdog: Watchdog) -> _T:
    """A pass may print a report on each of thousands of graphs."""
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        return work(watchdog)


def _confine() -> None:
    """A crash of this process leaves no core and no report, and it cannot take all memory."""
    start_worker()
    faulthandler.disable()
    for each in (signal.SIGPROF, signal.SIGALRM, signal.SIGINT):
        signal.signal(each, signal.SIG_DFL)
    resource = import_module("resource")  # Windows lacks it.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with open("/proc/self/statm") as sizes:
        limit = int(sizes.read().split()[0]) * resource.getpagesize() + _MORE_MEMORY
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
