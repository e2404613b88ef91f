"""Judging many steps, on all cores."""

from __future__ import annotations

import itertools
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from ...numerics.errors import AscendError
from .steps import Step

_T = TypeVar("_T")
CAN_FORK = sys.platform == "linux"
"""Elsewhere, a fork is not safe once numpy is loaded."""
_WORTH_SHARING = 4_000_000
"""Dumps of fewer bytes than this take less time than starting the workers."""
_MOST_WORKERS = 16
_SECONDS_PER_UPDATE = 0.2
_job: Any = None
"""The steps, the work and a count of finished steps. Workers inherit it, for want of a pickle."""


def core_count() -> int:
    """How many forked workers can run at once."""
    return len(os.sched_getaffinity(0)) if CAN_FORK else 1


def for_each_step(
    steps: Sequence[Step], work: Callable[[Step], _T], progress: Callable[[int], object]
) -> list[_T]:
    """What `work` gives for each step. `progress` is told how many more steps are finished."""
    workers = min(core_count(), _MOST_WORKERS)
    if workers > 1 and sum(each.weight for each in steps) >= _WORTH_SHARING:
        return _in_workers(steps, work, progress, workers)
    results: list[_T] = []
    for step in steps:
        results.append(work(step))
        progress(1)
    return results


def _in_workers(
    steps: Sequence[Step], work: Callable[[Step], _T], progress: Callable[[int], object], count: int
) -> list[_T]:
    global _job
    context, shares, told = multiprocessing.get_context("fork"), _shares(steps, count), 0
    _job = steps, work, (finished := context.Value("i"))
    pool = ProcessPoolExecutor(min(count, len(shares)), context, start_worker)
    try:
        futures = pending = [pool.submit(_run, each) for each in shares]
        while pending:
            done, pending = wait(pending, _SECONDS_PER_UPDATE, FIRST_EXCEPTION)
            for each in done:
                each.result()
            now = finished.value
            progress(now - told)
            told = now
        results = dict(pair for each in futures for pair in each.result())
    except BrokenProcessPool:
        raise AscendError("a worker was killed, perhaps for want of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)
        _job = None
    return [results[number] for number in range(len(steps))]


def start_worker() -> None:
    """Prepare a forked process: it takes one core, and ends when its parent does."""
    threadpool_limits(1)  # The workers have the cores already, and BLAS's threads would spin.

    def end_with_parent() -> None:
        multiprocessing.parent_process().join()  # pyright: ignore[reportOptionalMemberAccess]
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _run(numbers: Sequence[int]) -> list[tuple[int, Any]]:
    steps, work, finished = _job
    results: list[tuple[int, Any]] = []
    for number in numbers:
        results.append((number, work(steps[number])))
        with finished.get_lock():
            finished.value += 1
    return results


def _shares(steps: Sequence[Step], workers: int) -> list[list[int]]:
    """Runs of one function's steps, heaviest first. A step reuses the work of the one before."""
    most = sum(each.weight for each in steps) / (2 * workers)
    shares: list[list[int]] = []
    for _, numbers in itertools.groupby(range(len(steps)), lambda n: steps[n].function):
        weight = most
        for number in numbers:
            if weight >= most:
                shares.append([])
                weight = 0
            shares[-1].append(number)
            weight += steps[number].weight
    return sorted(shares, key=lambda share: -sum(steps[n].weight for n in share))
