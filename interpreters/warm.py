"""Calls whose arguments are laid out just as in an earlier one, and so need no checks again."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..numerics.arrays import SealedArray
from ..numerics.dtypes import DType
from .jit.allocation import allocator
from .signature import is_addressable

_CALLS_KEPT = 256


class WarmCall(NamedTuple):
    plan: Callable[..., None]
    """Takes the inputs, then the outputs, and looks at their addresses alone."""
    allocators: list[Callable[[], np.ndarray]]

    def __call__(self, inputs: Sequence[Any], out: Sequence[Any] | None) -> list[np.ndarray] | None:
        """The outputs, or `None` if these arrays need the full checks after all."""
        if out is None:
            results = [allocate() for allocate in self.allocators]
        else:
            results = []
            for target in out:
                if not target.flags.writeable:
                    return None
                for other in (*inputs, *results):
                    if np.may_share_memory(target, other):
                        return None
                results.append(target)
        self.plan(*inputs, *results)
        return results


class WarmCalls(dict[Hashable, WarmCall]):
    def remember(
        self,
        key: Hashable,
        plan: Callable[..., None],
        results: Iterable[tuple[tuple[int, ...], DType]],
    ) -> None:
        if len(self) >= _CALLS_KEPT:
            self.clear()
        self[key] = WarmCall(plan, [_presenting(*each) for each in results])


def _presenting(shape: tuple[int, ...], dtype: DType) -> Callable[[], np.ndarray]:
    allocate = allocator(shape, dtype.numpy)
    return (lambda: allocate().view(SealedArray)) if dtype.library == "en_dtypes" else allocate


def layout_key(arrays: Iterable[Any], *options: Any) -> Hashable:
    """Equal for calls that differ in their data alone. `None` if an argument is not an array."""
    for array in arrays:
        if not isinstance(array, np.ndarray):
            return None
        options += (array.dtype, array.shape, array.strides)
    return options


def is_as_given(given: np.ndarray, accepted: np.ndarray) -> bool:
    """Whether the checks left the caller's memory to be used as it is."""
    return given.ctypes.data == accepted.ctypes.data and is_addressable(accepted)
