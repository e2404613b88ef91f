"""Pausing Python's collector of cycles, for work whose objects all stay alive."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collections() -> Iterator[None]:
    """Turn the garbage collector off within the block.

    Each collection would walk the whole graph again, and torch's objects if it is loaded.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
