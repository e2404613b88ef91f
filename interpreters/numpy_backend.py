"""The tensor operations, on numpy arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np

from ..dialects.ascend.sizes import Shape, Size
from ..numerics.dtypes import DType, dtype_of
from ..numerics.element import Element
from ..transforms.semantics.backend import Backend, ResultType


def encodings(x: np.ndarray) -> np.ndarray:
    return x.view(dtype_of(x).storage)


def _ints(shape: Shape) -> tuple[int, ...]:
    return cast(tuple[int, ...], shape)


class NumpyBackend(Backend):
    """Its tensors are arrays of `DType.sealed`."""

    def shape(self, x: np.ndarray) -> Shape:
        return x.shape

    def dtype(self, x: np.ndarray) -> DType:
        return dtype_of(x)

    def copy(self, x: np.ndarray) -> np.ndarray:
        return encodings(x).copy().view(x.dtype)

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
        return np.concatenate([encodings(each) for each in pieces], axis).view(pieces[0].dtype)

    def _call(
        self,
        function: Callable[..., Any],
        operands: Sequence[np.ndarray],
        result: ResultType,
        options: Mapping[str, Any],
    ) -> np.ndarray:
        with np.errstate(all="ignore"):
            array = function(*map(encodings, operands), **options)
        dtype = result[1]
        return np.asarray(array, dtype.storage).view(dtype.sealed)
