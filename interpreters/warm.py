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
    """The plans of earlier calls, each behind a native check of the arrays.

    `options` stands for all else that a call depends on, such as whether `out` is given.
    """

    def __init__(self) -> None:
        self._latest: dict[Hashable, Guarded] = {}
        self._by_layout: dict[Hashable, Guarded] = {}

    def run(
        self, options: Hashable, inputs: Sequence[Any], out: Sequence[Any] | None
    ) -> list[np.ndarray] | None:
        """Run a remembered plan and return its outputs, or `None` if the full checks are needed."""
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
        """Keep `plan` for arrays like these. `results` has each output's shape and dtype."""
        from .jit.guard import guarded

        if len(self._by_layout) >= _CALLS_KEPT:
            self._latest, self._by_layout = {}, {}
        call = guarded(plan, inputs, out, [_presenting(*result) for result in results])
        self._latest[options] = self._by_layout[_layout(options, inputs, out)] = call


def _presenting(shape: tuple[int, ...], dtype: DType) -> Callable[[], np.ndarray]:
    """Return an allocator of outputs in the form that users get, as from `present`."""
    allocate = allocator(shape, dtype.numpy)
    return (lambda: allocate().view(SealedArray)) if dtype.library == "en_dtypes" else allocate


def _layout(options: Hashable, inputs: Sequence[Any], out: Sequence[Any] | None) -> Hashable:
    arrays = (x for x in (*inputs, *(out or ())) if isinstance(x, np.ndarray))
    return options, *((array.dtype, array.shape, array.strides) for array in arrays)


def is_as_given(given: Any, accepted: np.ndarray) -> bool:
    """Return whether the checks left the caller's array to be used as it is."""
    is_array = isinstance(given, np.ndarray) and not hasattr(given, "mask")
    return is_array and given.ctypes.data == accepted.ctypes.data and is_addressable(accepted)
