"""Undefined data on the numpy engine, and the error that says where a run met it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation

from ..dialects.ascend.attributes import format_list
from ..dialects.ascend.locations import place_of, source_line
from ..dialects.ascend.sizes import Bindings, Shape
from ..dialects.ascend.writes import is_write
from ..numerics.dtypes import U64, DType
from ..numerics.errors import Fault
from .backend import Tensor
from .definedness import MeetsUndefined, Outputs, Partial, Tracking
from .numpy_backend import NumpyBackend
from .sites import Site


class UndefinedData(Fault):
    """An output, or a size, depends on padding or on memory that nothing wrote."""


class TrackingNumpy(Tracking, NumpyBackend):
    """The numpy backend, which raises `MeetsUndefined` if a result depends on undefined data."""

    def require_defined(self, shadow: np.ndarray, what: str) -> None:
        if shadow.any():
            raise MeetsUndefined

    def _used(self, x: Tensor) -> Tensor:
        return x.value if isinstance(x, Partial) and not self.shadow(x).any() else x


class _Origin(NamedTuple):
    """A tensor that began undefined. Its elements have the numbers from `first` on."""

    first: int
    shape: tuple[int, ...]
    site: Site
    is_padding: bool


class _Use(NamedTuple):
    """The first op to compute with some elements of `origin`, which lie within `block`."""

    origin: _Origin
    block: Sequence[range]
    site: Site


class Explaining(TrackingNumpy):
    """The backend of the second run, which finds out where undefined data came from.

    A shadow holds the number of each undefined element, or of the first use that was made of it.
    """

    SHADOW = U64
    _FIRST_USE = 1 << 62

    def __init__(self, bindings: Bindings, outputs: Outputs) -> None:
        super().__init__(bindings, outputs)
        self._origins: list[_Origin] = []
        self._uses: list[_Use] = []
        self._next_number = 1
        self._is_padding = False

    def padded(self, x: Tensor, shape: Shape) -> Tensor:
        self._is_padding = True
        result = super().padded(x, shape)
        self._is_padding = False
        return result

    def undefined(self, shape: Shape, dtype: DType) -> Tensor:
        if not isinstance(fresh := super().undefined(shape, dtype), Partial):
            return fresh
        array, first = fresh.value, self._next_number
        self._next_number += array.size
        self._origins.append(_Origin(first, array.shape, self.site(), self._is_padding))
        numbers = np.arange(first, self._next_number, dtype=np.uint64)
        return Partial(array, numbers.reshape(array.shape))

    def _used(self, x: Tensor) -> Tensor:
        if not isinstance(x := super()._used(x), Partial):
            return x
        shadow = self.shadow(x)
        is_new = (shadow > 0) & (shadow < self._FIRST_USE)
        if not is_new.any():
            return x
        self._uses.append(self._use_of(shadow[is_new]))
        number = np.uint64(self._FIRST_USE + len(self._uses) - 1)
        return Partial(x.value, np.where(is_new, number, shadow))

    def _use_of(self, numbers: np.ndarray) -> _Use:
        after = bisect_right(self._origins, numbers.min(), key=lambda origin: origin.first)
        origin = self._origins[after - 1]
        positions = (numbers - np.uint64(origin.first)).astype(np.intp)
        positions = positions[positions < np.prod(origin.shape, dtype=np.intp)]
        indices = np.unravel_index(positions, origin.shape) if origin.shape else ()
        return _Use(origin, [range(index.min(), index.max() + 1) for index in indices], self.site())

    def require_defined(self, shadow: np.ndarray, what: str) -> None:
        if not (numbers := shadow[shadow > 0]).size:
            return
        if (number := int(numbers.min())) >= self._FIRST_USE:
            use = self._uses[number - self._FIRST_USE]
        else:  # It was only moved, so the place at which it arose is all that there is.
            use = self._use_of(numbers[numbers < self._FIRST_USE])
            use = use if self.op else use._replace(site=use.origin.site)
        raise _error(what, use)


def _error(what: str, use: _Use) -> UndefinedData:
    origin, op = use.origin, use.site.op
    assert op is not None and origin.site.op is not None
    state = "which is padding beyond a valid block" if origin.is_padding else "which nothing wrote"
    cause = f"{what} depends on {_block_text(use)} of {_tensor_text(origin)}, {state}"
    if use.site is not origin.site:
        cause += f"; '{op.name}' reads it"
    if iterations := use.site.iteration_text():
        cause += f", in the iteration {iterations}"
    return UndefinedData(cause, place_of(op if source_line(op) else origin.site.op))


def _block_text(use: _Use) -> str:
    def span(run: range) -> str:
        return str(run.start) if len(run) == 1 else f"{run.start} to {run.stop - 1}"

    block, shape = use.block, use.origin.shape
    if not block:
        return "the one element"
    if [len(indices) for indices in block[1:]] == list(shape[1:]):
        noun = "row" if len(shape) > 1 else "element"
        return f"{noun}{'s' * (len(block[0]) > 1)} {span(block[0])}"
    if len(shape) == 2:
        rows, columns = block
        return (
            f"row{'s' * (len(rows) > 1)} {span(rows)}, "
            f"column{'s' * (len(columns) > 1)} {span(columns)}"
        )
    return f"the block [{', '.join(map(span, block))}]"


def _tensor_text(origin: _Origin) -> str:
    op: Operation = origin.site.op  # pyright: ignore[reportAssignmentType]
    is_own = is_write(op) or not origin.is_padding or not op.operands
    values = [*op.results] if is_own else [*op.operands, *op.results]
    name = next((value.name_hint for value in values if value.name_hint), None)
    subject = f"%{name}" if name else "a tensor"
    return f"{subject} {format_list(origin.shape)}"
