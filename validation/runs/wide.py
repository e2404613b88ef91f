"""Running a graph with every float in f64, for a golden result of higher precision."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ...dialects.ascend import operators
from ...dialects.ascend.families import Elementwise
from ...dialects.ascend.index_operands import tensors_of
from ...dialects.ascend.sizes import Bindings, Shape
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir.memory import WorkspaceOp
from ...dialects.ascir.reduce import ArgMaxMultiRPhase2Op
from ...interpreters.backend import ResultType
from ...interpreters.numpy_backend import NumpyBackend
from ...numerics.casts.convert import round_to_whole
from ...numerics.casts.rules import largest
from ...numerics.dtypes import E8M0, F64, DType, dtype_of
from ...numerics.errors import AscendError
from ...numerics.modes import Mode
from ...numerics.typed_element import Element
from ..values import nearest, values_of


def widened(array: np.ndarray) -> np.ndarray:
    """Return an array of floats as f64, and any other unchanged."""
    return values_of(array).astype(np.float64, copy=False) if dtype_of(array).is_float else array


class _WorksOnBits(Exception):
    """The op's result is defined by encodings, and has no counterpart in f64."""


class WideBackend(NumpyBackend):
    """The numpy backend with every float in f64.

    A cast to a float still saturates but no longer rounds, unless it makes an e8m0 scale.
    """

    def compute(self, op: Operation, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        with np.errstate(all="ignore"):
            if isinstance(op, operators.Operator) and dtype_in(op.result).is_float:
                if isinstance(op, operators.AddsOp):
                    return (operands[0] + op.value,)
                if isinstance(op, operators.CastOp) and _only_narrows(op):
                    return (self.cast(operands[0], op.cast.dst, saturate=op.cast.saturate),)
            if isinstance(op, WorkspaceOp) and (operands or op.label in self.workspaces):
                if operands:
                    self.workspaces[op.label] = self.copy(operands[0])
                return (self.workspaces[op.label],)
            try:
                return super().compute(op, operands)
            except _WorksOnBits:
                declared = zip(operands, map(dtype_in, tensors_of(op)), strict=True)
                own = tuple(nearest(x, dtype) if dtype.is_float else x for x, dtype in declared)
                return tuple(map(widened, NumpyBackend(self.bindings).compute(op, own)))

    def _wide(self, dtype: DType) -> DType:
        return F64 if dtype.is_float else dtype

    def _widened(self, options: dict[str, Any]) -> dict[str, Any]:
        return {key: self._wide(x) if isinstance(x, DType) else x for key, x in options.items()}

    def constant(self, value: int | float, dtype: DType) -> Any:
        return super().constant(value, self._wide(dtype))

    def zeros(self, shape: Shape, dtype: DType) -> Any:
        return super().zeros(shape, self._wide(dtype))

    def map(
        self, function: Callable[..., Any], operands: Sequence[Any], to: DType, /, **options: Any
    ) -> Any:
        return super().map(function, operands, self._wide(to), **self._widened(options))

    def _map(self, element: Element, operands: Sequence[Any], shape: Shape) -> Any:
        if F64 in (*element.sources, element.result) and _works_on_bits(element):
            raise _WorksOnBits
        return super()._map(element, operands, shape)

    def cast(self, x: Any, to: DType, mode: Mode = Mode.NONE, saturate: bool = False) -> Any:
        if not to.is_float or to is E8M0:
            return widened(NumpyBackend({}).cast(x, to, mode, saturate))
        values = values_of(x).astype(np.float64, copy=False)
        if saturate:
            return np.asarray(np.clip(np.nan_to_num(values), -largest(to), largest(to)))
        return values

    def call(
        self,
        function: Callable[..., Any],
        operands: Sequence[Any],
        result: ResultType,
        /,
        **options: Any,
    ) -> Any:
        shape, dtype = result
        return super().call(
            function, operands, (shape, self._wide(dtype)), **self._widened(options)
        )


class _Unwrapped(WideBackend):
    """A `WideBackend` in which integers are f64 too, so that arithmetic cannot wrap."""

    def _wide(self, dtype: DType) -> DType:
        return F64 if dtype.is_integer else super()._wide(dtype)

    def cast(self, x: Any, to: DType, mode: Mode = Mode.NONE, saturate: bool = False) -> Any:
        return super().cast(x, self._wide(to), mode)

    def matmul(self, a: Any, b: Any, accumulator: DType) -> Any:
        return super().matmul(a, b, F64)

    def gather(self, x: Any, indices: Any, axis: int) -> Any:
        return super().gather(x, indices.astype(np.int64), axis)

    def scatter(self, x: Any, indices: Any, *rest: Any, **options: Any) -> Any:
        return super().scatter(x, indices.astype(np.int64), *rest, **options)


def unwrapped(
    op: Operation, operands: Sequence[Any], results: Sequence[Any], bindings: Bindings
) -> tuple[Any, ...]:
    """Return `results`, with the exact value wherever integer arithmetic in `op` wrapped."""
    is_bitwise = isinstance(op, Elementwise) and "float" not in op.KINDS
    only_chooses = isinstance(op, ArgMaxMultiRPhase2Op)
    if is_bitwise or only_chooses or not any(dtype_of(result).is_integer for result in results):
        return tuple(results)
    numbers = (
        values_of(x).astype(np.float64) if dtype_of(x).is_integer else widened(x) for x in operands
    )
    try:
        exact = _Unwrapped(bindings).compute(op, tuple(numbers))
    except (AscendError, TypeError):  # The op has a meaning for integers alone.
        return tuple(results)

    def merged(result: np.ndarray, wide: np.ndarray) -> np.ndarray:
        if not dtype_of(result).is_integer or dtype_of(wide) is not F64:
            return result
        least, greatest = dtype_of(result).integer_range
        has_wrapped = np.isfinite(wide) & ((wide < least) | (wide > greatest))
        return np.where(has_wrapped, wide, values_of(result))

    return tuple(map(merged, results, exact))


@lru_cache(1024)
def _works_on_bits(element: Element) -> bool:
    if getattr(element.function, "on_encodings", False):
        return element.function is not round_to_whole
    # A function that views a float as 32 bits makes two elements out of one f64.
    return np.size(element(*(np.ones(1, source.storage) for source in element.sources))) != 1


def _only_narrows(op: operators.CastOp) -> bool:
    """Return False for a cast from f32 to f32, which rounds to a whole number, or of a complex."""
    return op.cast.src is not op.cast.dst and op.cast.src.kind != "complex"
