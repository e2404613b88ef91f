"""A plan behind a native check that its arrays are like those of an earlier call."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .plan import Plan
from .threads import pool

Guarded = Callable[[Sequence[Any], Sequence[Any] | None], list[np.ndarray] | None]
"""Takes the inputs and `out`, and gives the outputs, or `None` if the arrays are not alike."""


def guarded(
    plan: Plan,
    inputs: Sequence[np.ndarray],
    out: Sequence[np.ndarray] | None,
    allocators: Sequence[Callable[[], np.ndarray]],
) -> Guarded:
    """Return a function that runs `plan` if its arrays have the types and layouts of these.

    If `out` is `None`, `allocators` make the outputs.
    """
    runner, program = plan.native_call
    temporaries, constants = (plan.temporaries, plan.constants) if runner else ((), ())
    checked = (*inputs, *(out or ()))
    total = len(inputs) + len(allocators) + len(temporaries) + len(constants)
    launches = np.frombuffer(program or b"\1" * 8, np.int64)
    # The guard refuses a call while the word at `ready` is zero, as the number of threads is until
    # the workers are started, and after a fork. A program's first word is never zero.
    ready = pool().thread_count_address if plan.is_shared else launches.ctypes.data
    words = [launches.ctypes.data, ready, total, len(inputs), len(checked), runner]
    kept: list[object] = [plan, launches]
    for array in checked:
        layout = np.array([array.shape, array.strides], np.int64)
        first, end = (bound - array.ctypes.data for bound in np.lib.array_utils.byte_bounds(array))
        shape, strides = layout.ctypes.data, layout.ctypes.data + 8 * array.ndim
        words += [id(type(array)), id(array.dtype), array.ndim, shape, strides, first, end]
        kept += [layout, type(array), array.dtype]
    guard, run = struct.pack(f"{len(words)}q", *words), pool().run_guarded

    def call(
        inputs: Sequence[Any], out: Sequence[Any] | None, _alive: object = kept
    ) -> list[np.ndarray] | None:
        results = [allocate() for allocate in allocators] if out is None else [*out]
        extra = (
            (*[allocate() for allocate in temporaries], *constants) if temporaries else constants
        )
        if not run(guard, (*inputs, *results, *extra)):
            return None
        if not runner:
            plan.run(*inputs, *results)
        return results

    return call
