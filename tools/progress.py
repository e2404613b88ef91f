"""A progress bar for the tools that may run for long."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(unit: str, total: int | None) -> Iterator[Callable[[int], object]]:
    """Yield a function that is told how many more `unit` are done. Only a terminal shows them."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=f" {unit}", leave=False) as bar:
        yield bar.update
