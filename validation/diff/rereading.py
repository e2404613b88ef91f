"""What the backends of `ascend-diff` share: undefined memory, and ops that an oracle reads anew."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.sizes import Shape
from ...dialects.ascend.writes import Writers
from ...interpreters.backend import Tensor
from ...interpreters.bounds import check_shape
from ...interpreters.numpy_backend import NumpyBackend
from ...numerics.casts.rules import part_of
from ...numerics.dtypes import DType, dtype_of
from ..compare.differences import differing
from ..values import values_of


class Oracle(ABC):
    """Gives some ops another meaning, which a contract allows them."""

    @abstractmethod
    def compute(
        self, b: Rereading, op: Operation, operands: tuple[Any, ...]
    ) -> tuple[Any, ...]: ...

    @abstractmethod
    def unrounded(self, values: Iterable[SSAValue]) -> tuple[Tensor, ...]:
        """What some of `values` were before they were rounded."""


class Rereading(NumpyBackend):
    def __init__(self) -> None:
        super().__init__({})
        self.oracle: Oracle | None = None
        self.output_of: Writers = {}
        """For each op that starts the writes of an output, which output that is."""

    def compute(self, op: Operation, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        return (
            self.oracle.compute(self, op, operands)
            if self.oracle
            else self.as_written(op, operands)
        )

    def as_written(self, op: Operation, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        return super().compute(op, operands)

    @abstractmethod
    def padding(self, shape: Shape, dtype: DType) -> Tensor:
        """A tensor that nothing has written."""

    @abstractmethod
    def earlier_content(self, output: int, shape: Shape, dtype: DType) -> Tensor:
        """What the caller's array for an output holds before the run."""

    def undefined(self, shape: Shape, dtype: DType) -> Tensor:
        check_shape(shape, dtype)
        if self.op is not None and (writer := (*self.calls, self.op)) in self.output_of:
            return self.earlier_content(self.output_of[writer], shape, dtype)
        return self.padding(shape, dtype)

    def cleared(self, writer: Operation, shape: Shape, dtype: DType) -> Tensor:
        check_shape(shape, dtype)
        if (position := self.output_of.get((*self.calls, writer))) is not None:
            return self.earlier_content(position, shape, dtype)
        return self.zeros(shape, dtype)


class Plain(Rereading):
    """Runs a graph on numbers."""

    def __init__(self, junk: float = 0.0) -> None:
        super().__init__()
        self.junk = junk

    def padding(self, shape: Shape, dtype: DType) -> Tensor:
        return self._of_junk(shape, dtype)

    def earlier_content(self, output: int, shape: Shape, dtype: DType) -> Tensor:
        return self._of_junk(shape, dtype)

    def _of_junk(self, shape: Shape, dtype: DType) -> Tensor:
        """Integers get 1, which as an index is mostly in range."""
        if not self.junk or not math.prod(shape):  # pyright: ignore
            return self.zeros(shape, dtype)
        junk = self.constant(self.junk if dtype.is_float else 1, dtype)
        return self.copy(self.broadcast(junk, shape))

    def matmul(self, a: Any, b: Any, accumulator: DType) -> Any:
        # In f64, BLAS picks its order of sums by the operands' strides, which no graph promises.
        return super().matmul(self.copy(a), self.copy(b), accumulator)


def real(x: np.ndarray) -> np.ndarray:
    """A complex array as a real one with a last axis of 2."""
    part = part_of(dtype_of(x))
    return x if part is dtype_of(x) else Plain().copy(x)[..., None].view(part.sealed)


def mismatch(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Where two real arrays of one shape have other bits, with all NaNs taken as one."""
    return np.asarray(differing(one, other))


@np.errstate(invalid="ignore")
def value_bits(x: np.ndarray) -> np.ndarray:
    """Flat codes that are equal where values are, whatever the dtype."""
    values = values_of(real(x)).astype(np.float64).reshape(-1)
    return np.where(np.isnan(values), np.nan, values).view(np.uint64)
