"""Follows undefined elements through a run, so that a result which depends on one is an error.

A tensor that may hold such elements is a `Partial`: its value, in which they are zero, and where
they are. That is a few `Holes`, or else a *shadow*, a tensor that is non-zero at each of them. A
shadow is computed with the engine's own primitives, so the JIT compiles it with the values. All
other tensors are left as they are, and cost nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from ..dialects.ascend.sizes import Bindings, Shape, Size, interval
from ..dialects.ascend.writes import Writer
from ..numerics import maths
from ..numerics.dtypes import I64, U8, DType
from ..numerics.element import Values
from ..numerics.typed_element import Element
from .backend import Backend, ResultType, Tensor
from .holes import NO_HOLES, Holes

_MOST_BOXES = 32
ABSORBED_BY_ZERO = (maths.multiply, maths.bitwise_and, maths.logical_and)
"""The functions that give zero on integers if one operand is zero, whatever the other is.

On floats they do not, because the other operand might be a NaN.
"""
_MAX_I64 = (1 << 63) - 1


class MeetsUndefined(Exception):
    """An output or a size depends on an undefined element. `undefined.py` finds out which."""


class Outputs(NamedTuple):
    """The names of a function's outputs, and the ops that make their first writes."""

    names: Sequence[str]
    writers: Collection[Writer]
    """The ops that start an output. What they leave unwritten is the caller's, and so defined."""


@dataclass(frozen=True)
class Partial:
    """A tensor that may hold undefined elements, with their holes or their shadow."""

    value: Tensor
    undefined: Holes | Tensor


def value_of(x: Tensor) -> Tensor:
    """Return the engine's own tensor for `x`, without what is known of its undefined elements."""
    return x.value if isinstance(x, Partial) else x


def _undefined_in(x: Tensor) -> Holes | Tensor:
    return x.undefined if isinstance(x, Partial) else NO_HOLES


def _partial(value: Tensor, undefined: Holes | Tensor) -> Tensor:
    is_defined = isinstance(undefined, Holes) and not undefined.boxes
    return value if is_defined else Partial(value, undefined)


def _are_known(*shapes: Shape) -> bool:
    return all(isinstance(size, int) for shape in shapes for size in shape)


def _greatest(*shadows: Values) -> Values:
    return reduce(np.maximum, shadows)


def _in_box(*positions_and_bounds: Values) -> Values:
    """Whether an element is in a box, given its position, a start and an end for each axis."""
    positions, starts, ends = (positions_and_bounds[first::3] for first in range(3))
    triples = zip(positions, starts, ends, strict=True)
    return reduce(np.bitwise_and, ((start <= at) & (at < end) for at, start, end in triples))


def _unless_absorbed(x: Values, y: Values, x_shadow: Values, y_shadow: Values) -> Values:
    is_zero = ((x == 0) & (x_shadow == 0)) | ((y == 0) & (y_shadow == 0))
    return np.where(is_zero, 0, np.maximum(x_shadow, y_shadow))


class Tracking(Backend):
    """A mixin that tracks undefined elements by wrapping the primitives of an engine's backend.

    It must come before that backend among the bases of a class.
    """

    SHADOW: ClassVar[DType] = U8

    def __init__(self, bindings: Bindings, outputs: Outputs) -> None:
        super().__init__(bindings)
        self._outputs = outputs

    def require_defined(self, shadow: Tensor, what: str) -> None:
        """Raise `MeetsUndefined`, now or when the code runs, unless all of `shadow` is zero."""
        raise NotImplementedError

    def checked(self, x: Tensor, what: str) -> Tensor:
        """Return the value of `x`, after requiring that every element is defined."""
        if isinstance(x, Partial):
            self.require_defined(self.shadow(x), what)
        return value_of(x)

    def output(self, x: Tensor, position: int) -> Tensor:
        return self.checked(x, f"the output '{self._outputs.names[position]}'")

    def undefined(self, shape: Shape, dtype: DType) -> Tensor:
        zeros = self.zeros(shape, dtype)
        if (*self.calls, self.op) in self._outputs.writers:
            return zeros
        return _partial(zeros, _inside(Holes.everywhere(len(shape)), shape))

    # Shadows

    def shadow(self, x: Tensor) -> Tensor:
        """A tensor of the shape of `x`, which is non-zero where `x` is undefined."""
        if not isinstance(holes := _undefined_in(x), Holes):
            return holes
        return self._drawn(holes, (0,) * len(shape := self.shape(x)), shape)

    def _drawn(self, holes: Holes, offsets: Shape, shape: Shape) -> Tensor:
        """The shadow of a block of a tensor that has `holes`."""
        rank = len(shape)
        marks = [self.constant(0, self.SHADOW)]
        for box in holes.boxes:
            tests: list[Tensor] = []
            for axis, (start, end) in enumerate(box):
                if start > 0 or end < interval(offsets[axis] + shape[axis])[1]:
                    along = tuple(shape[axis] if n == axis else 1 for n in range(rank))
                    positions = self.reshape(self.iota(shape[axis]), along)
                    offset = self.size_value(offsets[axis])
                    positions = self.map(maths.add, [positions, offset], I64)
                    tests += [positions, *(self.constant(min(n, _MAX_I64), I64) for n in box[axis])]
            marks.append(
                self.map(_in_box, tests, self.SHADOW) if tests else self.constant(1, self.SHADOW)
            )
        return self._joined_shadows(marks[1:] or marks, shape)

    def _joined_shadows(self, shadows: Sequence[Tensor], shape: Shape) -> Tensor:
        joined = shadows[0] if len(shadows) == 1 else self.map(_greatest, shadows, self.SHADOW)
        return self.broadcast(joined, shape)

    def _anywhere(self, x: Tensor, axes: Sequence[int] | None = None) -> Tensor:
        """The shadow of `x`, reduced over `axes` or over all."""
        axes = range(len(self.shape(x))) if axes is None else axes
        return self.cast(self.reduce(self.shadow(x), "max", axes), self.SHADOW)

    def _used(self, x: Tensor) -> Tensor:
        """`x` as an op computes with it. A subclass may look at its undefined elements here."""
        return x

    def _tainted(
        self, value: Tensor, operands: Sequence[Tensor], spread: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """`value`, which is undefined where `spread` of any of `operands` is non-zero."""
        partial = [x for x in map(self._used, operands) if isinstance(x, Partial)]
        if not partial:
            return value
        return Partial(value, self._joined_shadows(list(map(spread, partial)), self.shape(value)))

    def _moved(self, move: Callable[..., Tensor], *operands: Tensor) -> Tensor:
        """A move of elements, which their shadows follow."""
        value = move(*map(value_of, operands))
        if not any(isinstance(operand, Partial) for operand in operands):
            return value
        return Partial(value, move(*map(self.shadow, operands)))

    # The primitives that move elements

    def shape(self, x: Tensor) -> Shape:
        return super().shape(value_of(x))  # pyright: ignore[reportAbstractUsage]

    def dtype(self, x: Tensor) -> DType:
        return super().dtype(value_of(x))  # pyright: ignore[reportAbstractUsage]

    def copy(self, x: Tensor) -> Tensor:
        copy: Any = super().copy
        if isinstance(holes := _undefined_in(x), Holes):
            return _partial(copy(value_of(x)), holes)
        return self._moved(copy, x)

    def detached(self, x: Tensor, written: Tensor) -> Tensor:
        value = super().detached(value_of(x), value_of(written))
        own, other = _undefined_in(x), _undefined_in(written)
        if isinstance(own, Holes) or isinstance(other, Holes):
            return _partial(value, own)
        return Partial(value, super().detached(own, other))

    def reinterpreted(self, x: Tensor, to: DType) -> Tensor | None:
        return None if isinstance(x, Partial) else super().reinterpreted(x, to)

    def _element(self, x: Tensor, position: Shape) -> Size:
        if isinstance(x, Partial):
            self.checked(self._slice(x, position, (1,) * len(position)), "a size")
        return super()._element(value_of(x), position)  # pyright: ignore[reportAbstractUsage]

    def _broadcast(self, x: Tensor, shape: Shape) -> Tensor:
        broadcast: Any = super()._broadcast
        return self._moved(lambda part: broadcast(part, shape), x)

    def _transpose(self, x: Tensor, permutation: tuple[int, ...]) -> Tensor:
        transpose: Any = super()._transpose
        if isinstance(holes := _undefined_in(x), Holes):
            return _partial(transpose(value_of(x), permutation), holes.transposed(permutation))
        return self._moved(lambda part: transpose(part, permutation), x)

    def _reshape(self, x: Tensor, shape: Shape) -> Tensor:
        reshape: Any = super()._reshape
        return self._moved(lambda part: reshape(part, shape), x)

    def _slice(self, x: Tensor, offsets: Shape, shape: Shape) -> Tensor:
        block: Any = super()._slice
        if not isinstance(x, Partial):
            return block(x, offsets, shape)
        if not isinstance(x.undefined, Holes):
            return self._moved(lambda part: block(part, offsets, shape), x)
        value = block(x.value, offsets, shape)
        if _are_known(offsets):
            return _partial(value, _inside(x.undefined, shape, offsets))
        return Partial(value, self._drawn(x.undefined, offsets, shape))

    def _insert(self, into: Tensor, x: Tensor, offsets: Shape) -> Tensor:
        insert: Any = super()._insert
        if not (isinstance(into, Partial) or isinstance(x, Partial)):
            return insert(into, x, offsets)
        old, new, shape = _undefined_in(into), _undefined_in(x), self.shape(x)
        if isinstance(old, Holes) and isinstance(new, Holes) and _are_known(offsets, shape):
            left = old.overwritten(cast(Any, offsets), cast(Any, shape), new)
            if len(left.boxes) <= _MOST_BOXES:
                return _partial(insert(value_of(into), value_of(x), offsets), left)
        return self._moved(lambda *both: insert(*both, offsets), self._writable(into), x)

    def _writable(self, x: Tensor) -> Partial:
        """`x` with a shadow that a write may change, as it may change the value."""
        if isinstance(_undefined_in(x), Holes):
            return Partial(value_of(x), self.copy(self.shadow(x)))
        return x

    def _concat(self, pieces: Sequence[Tensor], axis: int, shape: Shape) -> Tensor:
        concat: Any = super()._concat
        return self._moved(lambda *parts: concat(parts, axis, shape), *pieces)

    def _gather(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        gather = super()._gather
        picked = self._moved(lambda part: gather(part, value_of(indices), axis), x)
        if not isinstance(indices := self._used(indices), Partial):
            return picked
        return self._tainted(value_of(picked), [picked, indices], self.shadow)

    def _scatter(
        self, x: Tensor, indices: Tensor, updates: Tensor, axis: int, combiner: str | None
    ) -> Tensor:
        scatter, places = super()._scatter, value_of(indices)
        value = scatter(value_of(x), places, value_of(updates), axis, combiner)
        shadows: list[Tensor] = []
        if isinstance(x, Partial) or isinstance(updates, Partial):
            old, new = self.shadow(x), self.shadow(updates)
            shadows.append(scatter(old, places, new, axis, combiner and "max"))
        if isinstance(indices := self._used(indices), Partial):
            shadows.append(self._anywhere(indices))
        return Partial(value, self._joined_shadows(shadows, self.shape(x))) if shadows else value

    # The primitives that compute

    def _map(self, element: Element, operands: Sequence[Tensor], shape: Shape) -> Tensor:
        compute: Any = super()._map
        if not any(isinstance(operand, Partial) for operand in operands):
            return compute(element, operands, shape)
        function, values = element.function, list(map(value_of, operands))
        value = compute(element, values, shape)
        choices: Sequence[int] = getattr(function, "choices", ())
        absorbs = function in ABSORBED_BY_ZERO and not any(x.is_float for x in element.sources)
        if absorbs:
            shadows = [self.shadow(self._used(operand)) for operand in operands]
            shadow = self.map(_unless_absorbed, [*values, *shadows], self.SHADOW)
            return Partial(value, shadow)
        needed = [x for n, x in enumerate(operands) if n not in choices]
        if any(isinstance(operands[n], Partial) for n in choices):
            mixed = [self.shadow(x) if n in choices else values[n] for n, x in enumerate(operands)]
            chosen = Partial(value, self.map(function, mixed, self.SHADOW, **element.options))
            if not any(isinstance(x, Partial) for x in needed):
                return chosen
            needed.append(chosen)
        return self._tainted(value, needed, self.shadow)

    def _reduce(self, x: Tensor, combiner: str, axes: tuple[int, ...], shape: Shape) -> Tensor:
        value = super()._reduce(value_of(x), combiner, axes, shape)
        return self._tainted(value, [x], lambda part: self._anywhere(part, axes))

    def _scan(self, x: Tensor, combiner: str, axis: int) -> Tensor:
        scan = super()._scan
        value = scan(value_of(x), combiner, axis)
        return self._tainted(value, [x], lambda part: scan(self.shadow(part), "max", axis))

    def _sort_order(self, keys: Tensor, axis: int, ascending: bool, shape: Shape) -> Tensor:
        value = super()._sort_order(value_of(keys), axis, ascending, shape)
        return self._tainted(value, [keys], lambda part: self._anywhere(part, [axis]))

    def _matmul(self, a: Tensor, b: Tensor, accumulator: DType, shape: Shape) -> Tensor:
        value, last = super()._matmul(value_of(a), value_of(b), accumulator, shape), len(shape) - 1
        sides = ((self._used(a), last), (self._used(b), last - 1))
        lines = [self._anywhere(x, [axis]) for x, axis in sides if isinstance(x, Partial)]
        return Partial(value, self._joined_shadows(lines, shape)) if lines else value

    def call(
        self,
        function: Callable[..., Any],
        operands: Sequence[Tensor],
        result: ResultType,
        /,
        **options: Any,
    ) -> Tensor:
        """Call a numpy function. One undefined operand element makes its result undefined."""
        call: Any = super().call
        value = call(function, list(map(value_of, operands)), result, **options)
        return self._tainted(value, operands, lambda x: self.reshape(self._anywhere(x), ()))


def _inside(holes: Holes, shape: Shape, offsets: Shape = ()) -> Holes:
    capacities = [interval(extent)[1] for extent in shape]
    return holes.within(cast(Any, offsets or (0,) * len(shape)), capacities)
