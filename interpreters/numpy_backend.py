"""The tensor operations, on numpy arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np

from ..dialects.ascend.sizes import Shape, Size
from ..numerics import layout
from ..numerics.dtypes import DType, dtype_of
from ..numerics.typed_element import Element
from .backend import Backend, ResultType, Steps, Value


def encodings(x: np.ndarray) -> np.ndarray:
    """Return a view of `x` in its `DType.storage`, which numpy can copy and compute with."""
    return x.view(dtype_of(x).storage)


def _ints(shape: Shape) -> tuple[int, ...]:
    return cast(tuple[int, ...], shape)


class NumpyBackend(Backend):
    """The backend that computes each op at once. Its tensors are arrays of `DType.sealed`."""

    paced: Callable[[range], Iterable[int]] = iter
    """Iterates over a loop's range. The engine `auto` replaces it, to time the loop and stop it."""

    def shape(self, x: np.ndarray) -> Shape:
        return x.shape

    def dtype(self, x: np.ndarray) -> DType:
        return dtype_of(x)

    def copy(self, x: np.ndarray) -> np.ndarray:
        return encodings(x).copy().view(x.dtype)

    def detached(self, x: np.ndarray, written: np.ndarray) -> np.ndarray:
        return self.copy(x) if np.may_share_memory(x, written) else x

    def loop(
        self,
        steps: Steps,
        carried: Sequence[Value],
        body: Callable[[Size, Sequence[Value]], Sequence[Value]],
        owned: Sequence[bool],
    ) -> Sequence[Value]:
        self.iterations.append((steps.name, 0))
        try:
            for iterator in self.paced(range(*_ints(steps[1:]))):
                self.iterations[-1] = steps.name, iterator
                carried = body(iterator, carried)
        finally:
            self.iterations.pop()
        return carried

    def branch(
        self,
        condition: Size,
        if_true: Callable[[], Sequence[Value]],
        if_false: Callable[[], Sequence[Value]],
        owned: Sequence[bool] = (),
    ) -> Sequence[Value]:
        return if_true() if condition else if_false()

    def _element(self, x: np.ndarray, position: Shape) -> Size:
        return int(x[_ints(position)])

    def _constant(self, encoding: np.ndarray, dtype: DType) -> np.ndarray:
        return encoding.view(dtype.sealed)

    def _zeros(self, shape: Shape, dtype: DType) -> np.ndarray:
        return np.zeros(_ints(shape), dtype.storage).view(dtype.sealed)

    def _iota(self, count: Size) -> np.ndarray:
        return np.arange(cast(int, count), dtype=np.int64)

    def _map(self, element: Element, operands: Sequence[np.ndarray], shape: Shape) -> np.ndarray:
        result = element.over_arrays(*map(encodings, operands))
        return result.view(element.result.sealed)

    def _broadcast(self, x: np.ndarray, shape: Shape) -> np.ndarray:
        return np.broadcast_to(x, _ints(shape))

    def _transpose(self, x: np.ndarray, permutation: tuple[int, ...]) -> np.ndarray:
        return x.transpose(permutation)

    def _reshape(self, x: np.ndarray, shape: Shape) -> np.ndarray:
        return encodings(x).reshape(_ints(shape)).view(x.dtype)

    def _slice(self, x: np.ndarray, offsets: Shape, shape: Shape) -> np.ndarray:
        return x[(*(slice(o, o + n) for o, n in zip(offsets, shape, strict=True)), ...)]

    def _insert(self, into: np.ndarray, x: np.ndarray, offsets: Shape) -> np.ndarray:
        self._slice(encodings(into), offsets, x.shape)[...] = encodings(x)
        return into

    def _concat(self, pieces: Sequence[np.ndarray], axis: int, shape: Shape) -> np.ndarray:
        return np.concatenate([encodings(piece) for piece in pieces], axis).view(pieces[0].dtype)

    def _write(self, buffer: np.ndarray, x: np.ndarray, offset: Any, strides: Shape) -> np.ndarray:
        flat = encodings(buffer).reshape(-1)
        layout.write(flat, encodings(x), offset=offset, strides=_ints(strides))
        return flat.reshape(buffer.shape).view(buffer.dtype)

    def call(
        self,
        function: Callable[..., Any],
        operands: Sequence[np.ndarray],
        result: ResultType,
        /,
        **options: Any,
    ) -> np.ndarray:
        with np.errstate(all="ignore"):
            array = function(*map(encodings, operands), **options)
        dtype = result[1]
        return np.asarray(array, dtype.storage).view(dtype.sealed)
