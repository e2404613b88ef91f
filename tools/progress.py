"""A progress bar for the tools that may run for long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_PER_LINE = 20


@contextmanager
def progress(unit: str, total: int | None) -> Iterator[Callable[[int], object]]:
    """Yield a function that is told how many more `unit` are done.

    A terminal gets a bar, and a log gets a line now and then.
    """
    if not sys.stderr.isatty():
        yield _logger(unit)
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=f" {unit}", leave=False) as bar:
        yield bar.update


def _logger(unit: str) -> Callable[[int], None]:
    done, due = 0, time.monotonic() + _SECONDS_PER_LINE

    def advance(count: int) -> None:
        nonlocal done, due
        done += count
        if time.monotonic() > due:
            print(f"{done} {unit} so far", file=sys.stderr)
            due = time.monotonic() + _SECONDS_PER_LINE

    return advance
