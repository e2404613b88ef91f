"""The few tensor operations in which every op's meaning is written."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...dialects.ascend.attributes import format_list
from ...dialects.ascend.functions import callee_name, functions_in
from ...dialects.ascend.places import OpError, blame
from ...dialects.ascend.sizes import Bindings, Shape, Size, apply, evaluate, product
from ...numerics import layout, reductions
from ...numerics.casts.convert import convert
from ...numerics.dtypes import BOOL, I64, U8, DType
from ...numerics.element import Element
from ...numerics.errors import AscendError
from ...numerics.limits import NESTING
from ...numerics.matmul import matmul
from ...numerics.modes import Mode
from ...numerics.rounding import encode_number
from .bounds import (
    broadcast_shape,
    check_alike,
    check_block,
    check_real,
    check_shape,
    check_view,
    common_block,
    differ,
)
from .meaning import function_meaning, meaning

Tensor: TypeAlias = Any
"""A backend's value: an array, or an SSA value. Ask the backend for its shape and dtype."""

ResultType: TypeAlias = tuple[Shape, DType]


class Backend(ABC):
    """Sizes are integers, except in a lowering that keeps them symbolic.

    The public methods check their arguments, so that no engine reaches outside a tensor; a
    subclass supplies the abstract ones.
    """

    def __init__(
        self, bindings: Bindings, destinations: Mapping[Operation, Tensor] | None = None
    ) -> None:
        self.bindings = bindings
        self.destinations = dict(destinations or {})
        self.workspaces: dict[str, Tensor] = {}
        self._functions: dict[str, Operation] = {}
        self._callers: list[Operation] = []

    # Running ops

    def evaluate(self, op: Operation, operands: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        try:
            subject = self._with_constants(op) if "bound" in op.properties else op
            results = meaning(subject, self, *operands)
        except AscendError as error:
            raise blame(op, error) from None
        return results if isinstance(results, tuple) else (results,)

    def _with_constants(self, op: Any) -> Operation:
        """`op` with the constants that its dump has lost, taken from the binding it names."""
        names = op.constant_names()
        values = self.constants(op.bound)
        if len(values) != len(names):
            example = ", ".join(["VALUE"] * len(names))
            raise AscendError(
                f"has lost its constant{'s' * (len(names) > 1)} in the dump; "
                f"give {'them' if len(names) > 1 else 'it'} with --bind '{op.bound}=[{example}]'"
            )
        completed = copy.copy(op)
        completed.properties = dict(op.properties)
        for name, value in zip(names, values, strict=True):
            setattr(completed, name, value)
        return completed

    def constants(self, name: str) -> list[int | float]:
        return np.ravel(self.bindings.get(name, ())).tolist()

    def invoke(
        self, function: Operation, arguments: Sequence[Tensor], bindings: Bindings | None = None
    ) -> list[Tensor]:
        """Run a graph or a function, with `bindings` added to ours for as long as it runs."""
        if function in self._callers:
            raise OpError(function, "calls itself")
        NESTING.check(len(self._callers), "the chain of calls")
        outer, self.bindings = self.bindings, {**self.bindings, **(bindings or {})}
        self._callers.append(function)
        try:
            return function_meaning(function, self, arguments)
        finally:
            self._callers.pop()
            self.bindings = outer

    def callee(self, call: Operation) -> Operation:
        if not self._functions and isinstance(module := call.get_toplevel_object(), ModuleOp):
            self._functions = functions_in(module)
        if (function := self._functions.get(callee_name(call) or "")) is None:
            raise AscendError(f"calls @{callee_name(call)}, which has no body here")
        return function

    # Sizes

    def size(self, size: Size) -> Size:
        """A size from the IR, as the other methods take it."""
        return evaluate(size, self.bindings)

    def sizes(self, sizes: Iterable[Size]) -> Shape:
        return tuple(map(self.size, sizes))

    @abstractmethod
    def shape(self, x: Tensor) -> Shape: ...

    @abstractmethod
    def dtype(self, x: Tensor) -> DType: ...

    # New tensors

    def constant(self, value: int | float, dtype: DType) -> Tensor:
        """A tensor of rank 0: `value`, rounded once."""
        return self._constant(encode_number(value, dtype).reshape(()), dtype)

    def zeros(self, shape: Shape, dtype: DType) -> Tensor:
        """A new tensor, which `insert` and `write` may fill."""
        check_shape(shape, dtype)
        return self._zeros(shape, dtype)

    def iota(self, count: Size) -> Tensor:
        """0, 1, ... as i64."""
        check_shape((count,), I64)
        return self._iota(count)

    def size_value(self, size: Size) -> Tensor:
        """A size as an i64 tensor of rank 0."""
        return self.constant(evaluate(size, {}), I64)

    def destination(self, writer: Operation) -> Tensor | None:
        """The caller's own output, if `writer` starts the chain of writes that gives it."""
        return self.destinations.pop(writer, None)

    def writable(self, writer: Operation, into: Tensor) -> Tensor:
        """`into`, the last operand of `writer`, copied unless nothing else can see it."""
        value = writer.operands[-1]
        owned = value.has_one_use() and hasattr(value.owner, "into")
        return into if owned else self.copy(into)

    # Element maths

    def map(
        self, function: Callable[..., Any], operands: Sequence[Tensor], to: DType, /, **options: Any
    ) -> Tensor:
        """An element function on operands that broadcast as numpy's do, rounded to `to`."""
        shape = broadcast_shape([self.shape(each) for each in operands])
        check_shape(shape, to)
        element = Element(function, tuple(map(self.dtype, operands)), to, options)
        if function is convert or not hasattr(function, "on_encodings"):
            check_real(to, *element.sources)
        return self._map(element, operands, shape)

    def cast(self, x: Tensor, to: DType, mode: Mode = Mode.NONE, saturate: bool = False) -> Tensor:
        if (source := self.dtype(x)) is to:
            return x
        return self.map(convert, [x], to, src=source, dst=to, mode=mode, saturate=saturate)

    def widen(self, x: Tensor) -> Tensor:
        """`x` in the type that it is computed in, which is one of numpy's own."""
        check_real(self.dtype(x))
        return self.cast(x, self.dtype(x).computed_in)

    # Layout

    def broadcast(self, x: Tensor, shape: Shape) -> Tensor:
        if (own := self.shape(x)) == shape:
            return x
        check_shape(shape, self.dtype(x))
        if len(own) > len(shape) or differ(broadcast_shape([shape, own]), shape):
            raise AscendError(f"cannot broadcast {format_list(own)} to {format_list(shape)}")
        return self._broadcast(x, shape)

    def transpose(self, x: Tensor, permutation: Sequence[int]) -> Tensor:
        order = tuple(permutation)
        return x if order == tuple(range(len(order))) else self._transpose(x, order)

    def reshape(self, x: Tensor, shape: Shape) -> Tensor:
        if (own := self.shape(x)) == shape:
            return x
        check_shape(shape, self.dtype(x))
        if differ([product(own)], [product(shape)]):
            raise AscendError(f"cannot reshape {format_list(own)} to {format_list(shape)}")
        return self._reshape(x, shape)

    def slice(self, x: Tensor, offsets: Shape, shape: Shape) -> Tensor:
        if shape == self.shape(x) and not any(offsets):
            return x
        check_shape(shape, self.dtype(x))
        check_block("reads", offsets, shape, self.shape(x))
        return self._slice(x, (0,) * len(shape) if 0 in shape else offsets, shape)

    def insert(self, into: Tensor, x: Tensor, offsets: Shape) -> Tensor:
        """`into` with `x` written over it. `into` may change, so it must be `writable`."""
        check_block("writes", offsets, self.shape(x), self.shape(into))
        check_alike(self.dtype(into), self.dtype(x))
        return into if 0 in self.shape(x) else self._insert(into, x, offsets)

    def fit(self, x: Tensor, shape: Shape) -> Tensor:
        """The leading block of `x` that has `shape`, filled up with zeros where `x` is smaller."""
        if (own := self.shape(x)) == shape:
            return x
        origin = (0,) * len(shape)
        common = common_block(own, shape)
        x = self.slice(x, origin, common)
        return x if common == shape else self.insert(self.zeros(shape, self.dtype(x)), x, origin)

    def concat(self, pieces: Sequence[Tensor], axis: int) -> Tensor:
        shapes = [self.shape(each) for each in pieces]
        extent = apply("+", *(each[axis] for each in shapes))
        shape, *others = [(*each[:axis], extent, *each[axis + 1 :]) for each in shapes]
        if any(differ(each, shape) for each in others):
            raise AscendError(f"cannot join {' and '.join(map(format_list, shapes))}")
        check_alike(*map(self.dtype, pieces))
        check_shape(shape, self.dtype(pieces[0]))
        return self._concat(pieces, axis, shape) if others else pieces[0]

    def read(self, buffer: Tensor, offset: Size, shape: Shape, strides: Shape) -> Tensor:
        """A strided view of `buffer`'s elements, taken in row-major order."""
        dtype = self.dtype(buffer)
        check_shape(shape, dtype)
        flat = self.reshape(buffer, (product(self.shape(buffer)),))
        check_view("reads", offset, shape, strides, self.shape(flat)[0])
        if 0 in shape:
            return self.zeros(shape, dtype)
        return self.call(
            layout.read, [flat], (shape, dtype), offset=offset, shape=shape, strides=strides
        )

    def write(self, buffer: Tensor, x: Tensor, offset: Size, strides: Shape) -> Tensor:
        """`buffer`, which must be `writable`, with a strided view of it filled with `x`."""
        shape, dtype = self.shape(buffer), self.dtype(buffer)
        check_alike(dtype, self.dtype(x))
        flat = (product(shape),)
        check_view("writes", offset, self.shape(x), strides, flat[0])
        if 0 in self.shape(x):
            return buffer
        operands = [self.reshape(buffer, flat), x]
        written = self.call(layout.write, operands, (flat, dtype), offset=offset, strides=strides)
        return self.reshape(written, shape)

    def gather(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        """`torch.gather`. An index out of range is refused."""
        return self.call(
            layout.gather, [x, indices], (self.shape(indices), self.dtype(x)), axis=axis
        )

    def scatter(
        self, x: Tensor, indices: Tensor, updates: Tensor, axis: int, combiner: str | None = None
    ) -> Tensor:
        """`torch.scatter`. With a combiner, narrow floats accumulate in f32 and round once."""
        dtype = self.dtype(x)
        if combiner:
            x = self.widen(x)
        updates = self.broadcast(self.cast(updates, self.dtype(x)), self.shape(indices))
        result = (self.shape(x), self.dtype(x))
        scattered = self.call(
            layout.scatter, [x, indices, updates], result, axis=axis, combiner=combiner
        )
        return self.cast(scattered, dtype)

    # Reductions and products. They return the `computed_in` type, for the caller to round once.

    def reduce(self, x: Tensor, combiner: str, axes: Iterable[int]) -> Tensor:
        """`sum`, `prod`, `max` or `min` over `axes`, which stay with extent 1."""
        x = self.cast(x, U8) if self.dtype(x) is BOOL else self.widen(x)
        axes = tuple(sorted(axes))
        shape = tuple(1 if axis in axes else extent for axis, extent in enumerate(self.shape(x)))
        check_shape(shape, self.dtype(x))
        return self.call(
            reductions.reduce, [x], (shape, self.dtype(x)), combiner=combiner, axes=axes
        )

    def scan(self, x: Tensor, combiner: str, axis: int) -> Tensor:
        x = self.widen(x)
        result = (self.shape(x), self.dtype(x))
        return self.call(reductions.scan, [x], result, combiner=combiner, axis=axis)

    def matmul(self, a: Tensor, b: Tensor, accumulator: DType) -> Tensor:
        """[..., m, k] @ [..., k, n] in `accumulator`, which is f32, f64, i32 or i64."""
        left, right = self.shape(a), self.shape(b)
        if len(left) != len(right) or differ((*left[:-2], left[-1]), right[:-1]):
            raise AscendError(f"cannot multiply {format_list(left)} by {format_list(right)}")
        shape = (*left[:-1], right[-1])
        check_shape(shape, accumulator)
        operands = [self.cast(a, accumulator), self.cast(b, accumulator)]
        return self.call(matmul, operands, (shape, accumulator))

    def call(
        self,
        function: Callable[..., Any],
        operands: Sequence[Tensor],
        result: ResultType,
        /,
        **options: Any,
    ) -> Tensor:
        """A numpy function on whole arrays of `DType.storage`. It must not change its operands.

        The lowering knows the functions that this class calls, and refuses any other by name; the
        JIT runs those through numpy.
        """
        return self._call(function, operands, result, options)

    # What a subclass supplies

    @abstractmethod
    def copy(self, x: Tensor) -> Tensor: ...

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

    @abstractmethod
    def _call(
        self,
        function: Callable[..., Any],
        operands: Sequence[Tensor],
        result: ResultType,
        options: Mapping[str, Any],
    ) -> Tensor: ...
