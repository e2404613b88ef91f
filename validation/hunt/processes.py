"""Runs a function that may crash or hang in a process of its own."""

from __future__ import annotations

import multiprocessing
import os
import resource
import signal
from collections.abc import Callable
from enum import Enum, auto
from pathlib import Path

_MEMORY_BYTES = 4 * 2**30
"""What a process may take beyond the address space that it inherits."""
_WAITS_PER_CPU_SECOND = 20
"""A deadlock uses no CPU time. Waits of a second are counted, so a suspended hunt loses one."""


class Ending(Enum):
    RETURNED = auto()
    RAISED = auto()
    CRASHED = auto()
    HUNG = auto()


def run_apart(function: Callable[[], object], log: Path, cpu_seconds: int) -> tuple[Ending, str]:
    """Call `function` in a fork, with its output in `log`.

    Returns how it ended, and the exception's message or the name of the signal that ended it.
    """
    message = log.with_suffix(".error")
    process = multiprocessing.get_context("fork").Process(
        target=_run_capped, args=(function, log, message, cpu_seconds)
    )
    process.start()
    try:
        for _ in range(_WAITS_PER_CPU_SECOND * cpu_seconds):
            process.join(1)
            if process.exitcode is not None:
                break
        status = process.exitcode
    finally:
        process.kill()
        process.join()
    if status is None or status == -signal.SIGXCPU:
        return Ending.HUNG, ""
    if status:
        return Ending.CRASHED, signal.Signals(-status).name if status < 0 else f"status {status}"
    if message.exists():
        return Ending.RAISED, message.read_text("utf-8")
    return Ending.RETURNED, ""


def _run_capped(function: Callable[[], object], log: Path, message: Path, cpu_seconds: int) -> None:
    inherited = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    caps = {
        resource.RLIMIT_CPU: cpu_seconds,
        resource.RLIMIT_AS: inherited + _MEMORY_BYTES,
        resource.RLIMIT_CORE: 0,
    }
    for kind, cap in caps.items():
        ceiling = resource.getrlimit(kind)[1]
        is_lower = ceiling == resource.RLIM_INFINITY or cap < ceiling
        resource.setrlimit(kind, (cap if is_lower else ceiling, ceiling))
    with log.open("wb") as stream:
        os.dup2(stream.fileno(), 1)
        os.dup2(stream.fileno(), 2)
    try:
        function()
    except Exception as error:
        message.write_text(str(error) or type(error).__name__, "utf-8", "replace")
