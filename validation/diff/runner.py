"""Judging many steps, on all cores."""

from __future__ import annotations

import itertools
import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from ...numerics.errors import AscendError
from .steps import Step

_T = TypeVar("_T")
_WORTH_SHARING = 4_000_000
"""Dumps of fewer bytes than this take less time than starting the workers."""
_MOST_WORKERS = 16
_job: Any = None
"""The steps and the work, which the workers inherit, since neither can be pickled."""


def for_each_step(steps: Sequence[Step], work: Callable[[Step], _T]) -> Iterator[tuple[int, _T]]:
    """The number of each step, and what `work` gives for it, in the order of finishing."""
    global _job
    workers = min(_cores(), _MOST_WORKERS)
    can_fork = "fork" in multiprocessing.get_all_start_methods()
    if workers < 2 or not can_fork or sum(each.weight for each in steps) < _WORTH_SHARING:
        yield from enumerate(map(work, steps))
        return
    _job = steps, work
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"))
    try:
        for done in as_completed([pool.submit(_run, each) for each in _shares(steps, workers)]):
            yield from done.result()
    except BrokenProcessPool:
        raise AscendError("a worker was killed, perhaps for want of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)
        _job = None


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _run(numbers: Sequence[int]) -> list[tuple[int, Any]]:
    steps, work = _job
    return [(number, work(steps[number])) for number in numbers]


def _shares(steps: Sequence[Step], workers: int) -> list[list[int]]:
    """Runs of one function's steps, the heaviest first. A step reuses the work of the one before."""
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
