"""Calls whose arguments are laid out just as in an earlier one, and so need no checks again."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..numerics.arrays import SealedArray
from ..numerics.dtypes import DType
from .jit.allocation import allocator
from .parameters import is_addressable

if TYPE_CHECKING:
    from .jit.guard import Guarded
    from .jit.plan import Plan

_CALLS_KEPT = 256


class WarmCalls:
    """`options` is all else that a call depends on, such as whether `out` is given."""

    def __init__(self) -> None:
        self._latest: dict[Hashable, Guarded] = {}
        self._by_layout: dict[Hashable, Guarded] = {}

    def run(
        self, options: Hashable, inputs: Sequence[Any], out: Sequence[Any] | None
    ) -> list[np.ndarray] | None:
        """The outputs, or `None` if these arguments need the full checks."""
        try:
            latest = self._latest.get(options)
        except TypeError:  # An option that cannot be hashed, which the checks will name.
            return None
        if latest is None:
            return None
        if results := latest(inputs, out):
            return results
        if (other := self._by_layout.get(_layout(options, inputs, out), latest)) is latest:
            return None
        self._latest[options] = other
        return other(inputs, out)

    def remember(
        self,
        options: Hashable,
        inputs: Sequence[np.ndarray],
        out: Sequence[np.ndarray] | None,
        plan: Plan,
        results: Iterable[tuple[tuple[int, ...], DType]],
    ) -> None:
        from .jit.guard import guarded

        if len(self._by_layout) >= _CALLS_KEPT:
            self._latest, self._by_layout = {}, {}
        call = guarded(plan, inputs, out, [_presenting(*each) for each in results])
        self._latest[options] = self._by_layout[_layout(options, inputs, out)] = call


def _presenting(shape: tuple[int, ...], dtype: DType) -> Callable[[], np.ndarray]:
    allocate = allocator(shape, dtype.numpy)
    return (lambda: allocate().view(SealedArray)) if dtype.library == "en_dtypes" else allocate


def _layout(options: Hashable, inputs: Sequence[Any], out: Sequence[Any] | None) -> Hashable:
    arrays = (each for each in (*inputs, *(out or ())) if isinstance(each, np.ndarray))
    return options, *((each.dtype, each.shape, each.strides) for each in arrays)


def is_as_given(given: Any, accepted: np.ndarray) -> bool:
    """Whether the checks left the caller's array to be used as it is."""
    is_array = isinstance(given, np.ndarray) and not hasattr(given, "mask")
    return is_array and given.ctypes.data == accepted.ctypes.data and is_addressable(accepted)
