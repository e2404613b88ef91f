"""What a backend supplies. `Backend` has checked the arguments before any of this is called."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..dialects.ascend.sizes import Shape, Size
from ..numerics import layout, reductions
from ..numerics.dtypes import I64, DType
from ..numerics.matmul import has_exact_products, matmul
from ..numerics.sorting import sort_order
from ..numerics.typed_element import Element

Tensor: TypeAlias = Any
"""A backend's tensor, such as an array. Ask the backend for its shape and dtype."""

Value: TypeAlias = Any
"""What stands for an SSA value: a `Tensor`, or a `Size` for an integer."""

ResultType: TypeAlias = tuple[Shape, DType]


class Primitives(ABC):
    """The operations that a backend implements, on its own kind of tensor."""

    @abstractmethod
    def shape(self, x: Tensor) -> Shape:
        """Return the extents of `x`, which are integers or size expressions."""
        ...

    @abstractmethod
    def dtype(self, x: Tensor) -> DType:
        """Return the dtype of the elements of `x`."""
        ...

    @abstractmethod
    def copy(self, x: Tensor) -> Tensor:
        """Return `x` in memory that nothing else holds."""

    @abstractmethod
    def cast(self, x: Tensor, to: DType) -> Tensor:
        """Return `x` converted to the dtype `to`."""
        ...

    @abstractmethod
    def call(
        self,
        function: Callable[..., Any],
        operands: Sequence[Tensor],
        result: ResultType,
        /,
        **options: Any,
    ) -> Tensor:
        """A numpy function on whole arrays of `DType.storage`. It must not change its operands.

        The JIT runs it between its kernels, and a lowering refuses it by name.
        """

    @abstractmethod
    def _element(self, x: Tensor, position: Shape) -> Size: ...

    @abstractmethod
    def _constant(self, encoding: np.ndarray, dtype: DType) -> Tensor: ...

    @abstractmethod
    def _zeros(self, shape: Shape, dtype: DType) -> Tensor: ...

    @abstractmethod
    def _iota(self, count: Size) -> Tensor: ...

    @abstractmethod
    def _map(self, element: Element, operands: Sequence[Tensor], shape: Shape) -> Tensor: ...

    @abstractmethod
    def _broadcast(self, x: Tensor, shape: Shape) -> Tensor: ...

    @abstractmethod
    def _transpose(self, x: Tensor, permutation: tuple[int, ...]) -> Tensor: ...

    @abstractmethod
    def _reshape(self, x: Tensor, shape: Shape) -> Tensor: ...

    @abstractmethod
    def _slice(self, x: Tensor, offsets: Shape, shape: Shape) -> Tensor: ...

    @abstractmethod
    def _insert(self, into: Tensor, x: Tensor, offsets: Shape) -> Tensor: ...

    @abstractmethod
    def _concat(self, pieces: Sequence[Tensor], axis: int, shape: Shape) -> Tensor: ...

    # The primitives below call a numpy function, unless a backend overrides them.

    def _read(self, flat: Tensor, offset: Size, shape: Shape, strides: Shape) -> Tensor:
        where = {"offset": offset, "shape": shape, "strides": strides}
        return self.call(layout.read, [flat], (shape, self.dtype(flat)), **where)

    def _write(self, buffer: Tensor, x: Tensor, offset: Size, strides: Shape) -> Tensor:
        result = self.shape(buffer), self.dtype(buffer)
        return self.call(layout.written, [buffer, x], result, offset=offset, strides=strides)

    def _gather(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        result = self.shape(indices), self.dtype(x)
        return self.call(layout.gather, [x, indices], result, axis=axis)

    def _scatter(
        self, x: Tensor, indices: Tensor, updates: Tensor, axis: int, combiner: str | None
    ) -> Tensor:
        operands, result = [x, indices, updates], (self.shape(x), self.dtype(x))
        return self.call(layout.scatter, operands, result, axis=axis, combiner=combiner)

    def _sort_order(self, keys: Tensor, axis: int, ascending: bool, shape: Shape) -> Tensor:
        options = {"axis": axis, "ascending": ascending, "count": shape[axis]}
        return self.call(sort_order, [keys], (shape, I64), **options)

    def _reduce(self, x: Tensor, combiner: str, axes: tuple[int, ...], shape: Shape) -> Tensor:
        result = shape, self.dtype(x)
        return self.call(reductions.reduce, [x], result, combiner=combiner, axes=axes)

    def _scan(self, x: Tensor, combiner: str, axis: int) -> Tensor:
        result = self.shape(x), self.dtype(x)
        return self.call(reductions.scan, [x], result, combiner=combiner, axis=axis)

    def _matmul(self, a: Tensor, b: Tensor, accumulator: DType, shape: Shape) -> Tensor:
        exact = has_exact_products(self.dtype(a), self.dtype(b))
        factors = [self.cast(factor, accumulator) for factor in (a, b)]
        return self.call(matmul, factors, (shape, accumulator), exact_products=exact)
