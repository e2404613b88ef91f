"""A backend that computes no elements, and so finds each value's shape before the graph runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..dialects.ascend.sizes import Shape, Size, Variable
from ..numerics.dtypes import I64, DType
from ..numerics.typed_element import Element
from .backend import ResultType, Steps, Value
from .symbolic_backend import Form, Joined, SymbolicBackend


@dataclass(frozen=True)
class Shaped:
    """A tensor without its elements."""

    shape: Shape
    dtype: DType
    origins: frozenset[int] = frozenset()
    """The inputs from which its values come, by way of integers only, if a caller marks them."""


def _derived(operands: Sequence[Shaped], shape: Shape, dtype: DType) -> Shaped:
    integers = [operand.origins for operand in operands if operand.dtype.is_integer]
    return Shaped(shape, dtype, frozenset[int]().union(*integers))


@dataclass
class _Recording:
    results: Sequence[Value] | None


class ShapeBackend(SymbolicBackend):
    """A backend whose tensors are only shapes and dtypes. It ignores schedules."""

    FOLLOWS_SCHEDULES = False

    def size_value(self, size: Size) -> Shaped:
        return Shaped((), I64)

    def _element(self, x: Shaped, position: Shape) -> Size:
        return self.variable(x.dtype.integer_range)

    def _define(self, variable: Variable, size: Size) -> None:
        """Do nothing, because only the variable's interval matters here."""

    def _stand_ins(self, forms: Sequence[Form]) -> list[Value]:
        return [Shaped(x.shape, x.dtype) if isinstance(x, Joined) else x for x in forms]

    def _record(
        self, forms: Sequence[Form], body: Callable[[Sequence[Value]], Sequence[Value]]
    ) -> _Recording:
        return _Recording(body(self._stand_ins(forms)))

    def _loop(
        self,
        steps: Steps,
        iterator: Variable,
        forms: Sequence[Form],
        initial: Any,
        body: Any,
        owned: Any,
    ) -> list[Value]:
        return self._stand_ins(forms)

    def _branch(
        self, condition: Size, forms: Sequence[Form], sides: Any, owned: Any
    ) -> list[Value]:
        return self._stand_ins(forms)

    def shape(self, x: Shaped) -> Shape:
        return x.shape

    def dtype(self, x: Shaped) -> DType:
        return x.dtype

    def copy(self, x: Shaped) -> Shaped:
        return x

    def _constant(self, encoding: Any, dtype: DType) -> Shaped:
        return Shaped((), dtype)

    def _zeros(self, shape: Shape, dtype: DType) -> Shaped:
        return Shaped(shape, dtype)

    def _iota(self, count: Size) -> Shaped:
        return Shaped((count,), I64)

    def _map(self, element: Element, operands: Sequence[Shaped], shape: Shape) -> Shaped:
        return _derived(operands, shape, element.result)

    def _broadcast(self, x: Shaped, shape: Shape) -> Shaped:
        return replace(x, shape=shape)

    _reshape = _broadcast

    def _transpose(self, x: Shaped, permutation: tuple[int, ...]) -> Shaped:
        return replace(x, shape=tuple(x.shape[axis] for axis in permutation))

    def _slice(self, x: Shaped, offsets: Shape, shape: Shape) -> Shaped:
        return replace(x, shape=shape)

    def _insert(self, into: Shaped, x: Shaped, offsets: Shape) -> Shaped:
        return replace(into, origins=into.origins | x.origins)

    def _concat(self, pieces: Sequence[Shaped], axis: int, shape: Shape) -> Shaped:
        return _derived(pieces, shape, pieces[0].dtype)

    def call(self, function: Any, operands: Any, result: ResultType, /, **options: Any) -> Shaped:
        return _derived(operands, *result)
