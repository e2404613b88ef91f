"""The few operations on tensors and sizes in which the semantics of every op are written."""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Operation

from ..dialects.ascend.sizes import (
    Bindings,
    Shape,
    Size,
    all_of,
    any_of,
    apply,
    at_most,
    evaluate,
    minimum,
    product,
    variables_in,
)
from ..dialects.ascend.writes import Writer
from ..numerics.casts.convert import convert
from ..numerics.dtypes import BOOL, I64, U8, DType
from ..numerics.element import Values, on_encodings
from ..numerics.errors import AscendError, CannotRun
from ..numerics.modes import Mode
from ..numerics.rounding import decode, encode_number
from ..numerics.subnormals import EXPONENT_BITS, flushed
from ..numerics.typed_element import Element
from .bounds import (
    are_equal,
    block_fits,
    broadcast_shape,
    check_alike,
    check_real,
    check_shape,
    common_block,
    is_empty,
    reach,
)
from .primitives import Primitives, ResultType, Tensor, Value
from .registry import semantics
from .sites import Site, failure

__all__ = ["Backend", "ResultType", "Steps", "Tensor", "Value"]


class Steps(NamedTuple):
    """The values that a loop's iterator takes, as in `range`, and its name for messages."""

    name: str
    start: Size
    stop: Size
    step: Size


@on_encodings
def viewed(x: Values, *, dtype: DType) -> Values:
    """The element function of a bitcast. Unlike those of `numerics`, it tells NaNs apart."""
    return x.view(dtype.storage)


def constant_table(*, values: np.ndarray) -> np.ndarray:
    """Return `values`. It is the numpy function through which `Backend.table` enters a run."""
    return values


class Backend(Primitives):
    """What the semantics of ops are written against. They call an instance `b`.

    The public methods check their arguments, so that no engine reaches outside a tensor, and then
    call the `Primitives` that a subclass supplies. Sizes are integers on a backend that computes as
    it goes, and may be expressions on one that records.
    """

    FOLLOWS_SCHEDULES = True
    """Whether a scheduled graph runs tile by tile on this backend."""
    LIMITS_LOOPS = True
    """Whether a loop of too many steps is refused. The limit is ours, and not the graph's."""

    def __init__(self, bindings: Bindings) -> None:
        self.bindings = dict(bindings)
        self.destinations: dict[Writer, Tensor] = {}
        """The caller's own outputs, by the op that starts writing each."""
        self.workspaces: dict[str, Tensor] = {}
        self.op: Operation | None = None
        """The op that is running."""
        self.calls: tuple[Operation, ...] = ()
        """The calls through which it was reached, outermost first."""
        self.iterations: list[tuple[str, Size]] = []
        """The name and the value of the iterator of each loop that is running, outermost first."""
        self.trip_counts: list[Size] = []
        """The number of steps of each of those loops, or 1 for a loop that takes none."""

    # Ops, loops and branches

    def compute(self, op: Operation, operands: tuple[Value, ...]) -> tuple[Value, ...]:
        """Return the results of an op that runs no others. Override it to treat some ops apart."""
        subject = self._with_constants(op) if "bound" in op.properties else op
        results = semantics(subject, self, *operands)
        return results if type(results) is tuple else (results,)

    def _with_constants(self, op: Any) -> Operation:
        """`op` with the constants that its dump has lost, taken from the binding it names."""
        names, values = op.constant_names(), self.constants(op.bound)
        if len(values) != len(names):
            example = ", ".join(["VALUE"] * len(names))
            raise CannotRun(
                f"has lost its constant{'s' * (len(names) > 1)} in the dump; "
                f"give {'them' if len(names) > 1 else 'it'} with --bind '{op.bound}=[{example}]'"
            )
        completed = copy.copy(op)
        completed.properties = dict(op.properties)
        for name, value in zip(names, values, strict=True):
            setattr(completed, name, value)
        return completed

    def shortcut(self, function: Operation) -> Callable[..., Tensor] | None:
        """Return a direct way to compute the one result of `function`, if the backend has one."""
        return None

    def constants(self, name: str) -> list[int | float]:
        """Return the numbers that are bound to `name`, as a flat list, or none if it is unbound."""
        return np.ravel(self.bindings.get(name, ())).tolist()

    @abstractmethod
    def loop(
        self,
        steps: Steps,
        carried: Sequence[Value],
        body: Callable[[Size, Sequence[Value]], Sequence[Value]],
        owned: Sequence[bool],
    ) -> Sequence[Value]:
        """Hand `carried` from each step's `body(iterator, carried)` to the next, and return it.

        The step is positive. The body may change the tensors that are `owned`.
        """

    @abstractmethod
    def branch(
        self,
        condition: Size,
        if_true: Callable[[], Sequence[Value]],
        if_false: Callable[[], Sequence[Value]],
        owned: Sequence[bool] = (),
    ) -> Sequence[Value]:
        """Return the values of the side that `condition` picks.

        Nothing else holds the results that are `owned`, so a later op may write into them.
        """

    def site(self) -> Site:
        """Return where the run is now: the op, and the iterations of the loops around it."""
        return Site(self.op, tuple(self.iterations))

    def require(self, condition: Size, message: str, *sizes: Size | Shape) -> None:
        """Fail unless `condition` is 1. `message` has a `{}` for each of `sizes`.

        A condition that is still open passes, unless the backend can check it when its code runs.
        """
        if condition == 0:
            raise failure(message, sizes)

    def require_inside(
        self, verb: str, offsets: Shape, shape: Shape, capacity: Shape, name: str | None = None
    ) -> None:
        """Fail unless a block of `shape` at `offsets` fits the `capacity` of the value `name`."""
        message = verb + " a block {} at {}, outside a tensor of shape {}"
        message += f" (%{name})" if name else ""
        self.require(block_fits(offsets, shape, capacity), message, shape, offsets, capacity)

    def _require_view(
        self, verb: str, offset: Size, shape: Shape, strides: Shape, x: Tensor
    ) -> None:
        (first, last), length = reach(offset, shape, strides), product(self.shape(x))
        inside = all_of([at_most(0, first), at_most(last, length - 1)])
        message = verb + " elements {} to {}, outside a buffer of {} elements"
        self.require(any_of([inside, is_empty(shape)]), message, first, last, length)

    # Sizes

    def size(self, size: Size) -> Size:
        """Return a size from the IR with its names resolved, as the other methods take it."""
        return evaluate(size, self.bindings)

    def sizes(self, sizes: Iterable[Size]) -> Shape:
        """Return `size` of each of `sizes`."""
        return tuple(map(self.size, sizes))

    def static_size(self, size: Size) -> int:
        """Return the value of a size from the IR that must be a number before any code runs."""
        return evaluate(size, self.bindings)

    def compact_size(self, size: Size) -> Size:
        """Return `size`, or a variable that stands for it if its expression has grown long."""
        return size

    def element(self, x: Tensor, position: Shape) -> Size:
        """Return one element of a tensor of integers, as a size."""
        if (dtype := self.dtype(x)).kind not in ("signed", "unsigned", "bool"):
            raise AscendError(f"can take only an integer out of a tensor, and not {dtype}")
        fits = block_fits(position, (1,) * len(position), shape := self.shape(x))
        self.require(fits, "reads the element {} of a tensor of shape {}", position, shape)
        return self._element(self.widen(x), position)

    # New tensors

    def constant(self, value: int | float, dtype: DType) -> Tensor:
        """Return a tensor of rank 0 that holds `value`, rounded once."""
        return self._constant(encode_number(value, dtype).reshape(()), dtype)

    def table(self, encodings: np.ndarray, dtype: DType) -> Tensor:
        """Return a constant tensor with these encodings, which must never change afterwards."""
        wide = encodings.shape, dtype.computed_in
        return self.cast(
            self.call(constant_table, [], wide, values=decode(encodings, dtype)), dtype
        )

    def zeros(self, shape: Shape, dtype: DType) -> Tensor:
        """Return a new tensor of zeros, which `insert` and `write` may fill."""
        check_shape(shape, dtype)
        return self._zeros(shape, dtype)

    def undefined(self, shape: Shape, dtype: DType) -> Tensor:
        """Return a new tensor whose content a device leaves undefined. Most backends give zeros."""
        return self.zeros(shape, dtype)

    def iota(self, count: Size) -> Tensor:
        """Return the i64 vector 0, 1, ..., `count - 1`."""
        check_shape((count,), I64)
        return self._iota(count)

    def size_value(self, size: Size) -> Tensor:
        """Return a size as an i64 tensor of rank 0."""
        return self.constant(evaluate(size, {}), I64)

    def destination(self, writer: Operation) -> Tensor | None:
        """Hand over the caller's own output, if `writer` makes the first write of one."""
        return self.destinations.pop((*self.calls, writer), None)

    def cleared(self, writer: Operation, shape: Shape, dtype: DType) -> Tensor:
        """Return the zeros that `writer` starts from, where the caller has given no output."""
        return self.zeros(shape, dtype)

    def output(self, x: Tensor, position: int) -> Tensor:
        """Return `x` as the caller gets it, for the output at `position`."""
        return x

    def detached(self, x: Tensor, written: Tensor) -> Tensor:
        """Return `x` in a form that keeps its elements when `written` is changed in place."""
        return x

    def reinterpreted(self, x: Tensor, to: DType) -> Tensor | None:
        """Return each row's bytes as unsigned integers `to`, or `None` without a direct way."""
        return None

    # Element maths

    def map(
        self, function: Callable[..., Any], operands: Sequence[Tensor], to: DType, /, **options: Any
    ) -> Tensor:
        """Apply an element function to operands that broadcast as in numpy, and round to `to`."""
        shapes = [self.shape(operand) for operand in operands]
        shape = broadcast_shape(shapes)
        for own in shapes:
            if own != shape and variables_in((*own, *shape)):
                self._require_broadcast(own, shape)
        check_shape(shape, to)
        element = Element(function, tuple(map(self.dtype, operands)), to, options)
        if function is convert or not hasattr(function, "on_encodings"):
            check_real(to, *element.sources)
        return self._map(element, operands, shape)

    def cast(self, x: Tensor, to: DType, mode: Mode = Mode.NONE, saturate: bool = False) -> Tensor:
        """Return `x` converted to the dtype `to`, as `numerics` defines it for `mode`."""
        if (source := self.dtype(x)) is to:
            return x
        return self.map(convert, [x], to, src=source, dst=to, mode=mode, saturate=saturate)

    def flush(self, x: Tensor) -> Tensor:
        """Return `x` with zeros for its subnormals, as an instruction that lacks them sees it."""
        dtype = self.dtype(x)
        return self.map(flushed, [x], dtype, dtype=dtype) if dtype in EXPONENT_BITS else x

    def widen(self, x: Tensor) -> Tensor:
        """Return `x` in the dtype that it is computed in, which is one of numpy's own."""
        check_real(self.dtype(x))
        return self.cast(x, self.dtype(x).computed_in)

    # Layout

    def broadcast(self, x: Tensor, shape: Shape) -> Tensor:
        """Return `x` repeated to fill `shape`, by numpy's rules."""
        if (own := self.shape(x)) == shape:
            return x
        check_shape(shape, self.dtype(x))
        self._require_broadcast(own, shape)
        return self._broadcast(x, shape)

    def _require_broadcast(self, own: Shape, shape: Shape) -> None:
        met = shape[max(len(shape) - len(own), 0) :]
        wanted = [1 if m == 1 else n for m, n in zip(own, met, strict=False)]
        self.require(are_equal(own, wanted), "cannot broadcast {} to {}", own, shape)

    def transpose(self, x: Tensor, permutation: Sequence[int]) -> Tensor:
        """Return `x` with its axis `permutation[i]` as axis `i`."""
        order = tuple(permutation)
        return x if order == tuple(range(len(order))) else self._transpose(x, order)

    def reshape(self, x: Tensor, shape: Shape) -> Tensor:
        """Return the elements of `x`, in row-major order, as a tensor of `shape`."""
        if (own := self.shape(x)) == shape:
            return x
        check_shape(shape, self.dtype(x))
        self.require(
            are_equal([product(own)], [product(shape)]), "cannot reshape {} to {}", own, shape
        )
        return self._reshape(x, shape)

    def slice(self, x: Tensor, offsets: Shape, shape: Shape) -> Tensor:
        """Return the block of `shape` that starts at `offsets`, which must lie inside `x`."""
        if shape == self.shape(x) and not any(offsets):
            return x
        check_shape(shape, self.dtype(x))
        self.require_inside("reads", offsets, shape, self.shape(x))
        return self.zeros(shape, self.dtype(x)) if 0 in shape else self._slice(x, offsets, shape)

    def insert(self, into: Tensor, x: Tensor, offsets: Shape) -> Tensor:
        """Return `into` with `x` written at `offsets`. It may change in place, so must be owned."""
        self.require_inside("writes", offsets, self.shape(x), self.shape(into))
        check_alike(self.dtype(into), self.dtype(x))
        return into if 0 in self.shape(x) else self._insert(into, x, offsets)

    def zero_padded(self, x: Tensor, shape: Shape) -> Tensor:
        """Return `x` cut or extended to `shape` at the end of each axis. New elements are zero."""
        return self._resized(x, shape, self.zeros)

    def padded(self, x: Tensor, shape: Shape) -> Tensor:
        """Return what `zero_padded` does, but with the new elements undefined, as padding is."""
        return self._resized(x, shape, self.undefined)

    def _resized(self, x: Tensor, shape: Shape, blank: Callable[[Shape, DType], Tensor]) -> Tensor:
        if (own := self.shape(x)) == shape:
            return x
        origin = (0,) * len(shape)
        common = common_block(own, shape)
        x = self.slice(x, origin, common)
        return x if common == shape else self.insert(blank(shape, self.dtype(x)), x, origin)

    def concat(self, pieces: Sequence[Tensor], axis: int) -> Tensor:
        """Return `pieces` joined along `axis`. Their dtypes and other extents must agree."""
        shapes = [self.shape(piece) for piece in pieces]
        extent = apply("+", *(shape[axis] for shape in shapes))
        shape, *others = [(*shape[:axis], extent, *shape[axis + 1 :]) for shape in shapes]
        message = f"cannot join {' and '.join(['{}'] * len(shapes))}"
        self.require(all_of(are_equal(other, shape) for other in others), message, *shapes)
        check_alike(*map(self.dtype, pieces))
        check_shape(shape, self.dtype(pieces[0]))
        return self._concat(pieces, axis, shape) if others else pieces[0]

    def read(self, buffer: Tensor, offset: Size, shape: Shape, strides: Shape) -> Tensor:
        """Return a strided view of the elements of `buffer`, which count in row-major order."""
        dtype = self.dtype(buffer)
        check_shape(shape, dtype)
        self._require_view("reads", offset, shape, strides, buffer)
        if 0 in shape:
            return self.zeros(shape, dtype)
        return self._read(self.flat(buffer), offset, shape, strides)

    def write(self, buffer: Tensor, x: Tensor, offset: Size, strides: Shape) -> Tensor:
        """Return `buffer` with a strided view filled by `x`. As in `insert`, it must be owned."""
        check_alike(self.dtype(buffer), self.dtype(x))
        self._require_view("writes", offset, self.shape(x), strides, buffer)
        return buffer if 0 in self.shape(x) else self._write(buffer, x, offset, strides)

    def flat(self, x: Tensor) -> Tensor:
        """Return the elements of `x` as a vector, in row-major order."""
        return self.reshape(x, (product(self.shape(x)),))

    def gather(self, x: Tensor, indices: Tensor, axis: int) -> Tensor:
        """Return `torch.gather(x, axis, indices)`. An index out of range is refused."""
        self._require_indexable(x, indices, axis)
        return self._gather(x, indices, axis)

    def _require_indexable(self, x: Tensor, indices: Tensor, axis: int) -> None:
        own, capacity = self.shape(indices), self.shape(x)
        pairs = (pair for n, pair in enumerate(zip(own, capacity, strict=False)) if n != axis)
        fits = all_of(at_most(*pair) for pair in pairs) if len(own) == len(capacity) else 0
        self.require(fits, "has indices of shape {} for {}", own, capacity)

    def scatter(
        self, x: Tensor, indices: Tensor, updates: Tensor, axis: int, combiner: str | None = None
    ) -> Tensor:
        """Return `x` with `updates` written at `indices`, as `torch.scatter` does.

        With a `combiner` they are combined with what is there. Narrow floats then accumulate in
        f32, and round once.
        """
        self._require_indexable(x, indices, axis)
        dtype = self.dtype(x)
        if combiner:
            x = self.widen(x)
        updates = self.broadcast(self.cast(updates, self.dtype(x)), self.shape(indices))
        return self.cast(self._scatter(x, indices, updates, axis, combiner), dtype)

    def sort_order(
        self, keys: Tensor, axis: int, ascending: bool, most: int | None = None
    ) -> Tensor:
        """The i64 positions that sort `keys` along `axis`, or the first `most` of them.

        Equal keys keep their order.
        """
        shape = list(self.shape(keys))
        shape[axis] = shape[axis] if most is None else minimum(shape[axis], most)
        return self._sort_order(self.widen(keys), axis, ascending, tuple(shape))

    # Reductions and products. They return the `computed_in` type, for the caller to round once.

    def reduce(self, x: Tensor, combiner: str, axes: Iterable[int]) -> Tensor:
        """Return the `sum`, `prod`, `max` or `min` over `axes`, which stay with extent 1."""
        x = self.cast(x, U8) if self.dtype(x) is BOOL else self.widen(x)
        axes = tuple(sorted(axes))
        shape = tuple(1 if axis in axes else extent for axis, extent in enumerate(self.shape(x)))
        check_shape(shape, self.dtype(x))
        return self._reduce(x, combiner, axes, shape)

    def scan(self, x: Tensor, combiner: str, axis: int) -> Tensor:
        """Return the inclusive running reduction of `x` along `axis`."""
        return self._scan(self.widen(x), combiner, axis)

    def matmul(self, a: Tensor, b: Tensor, accumulator: DType) -> Tensor:
        """Return `[..., m, k] @ [..., k, n]` in `accumulator`, summed as `numerics.matmul` does."""
        left, right = self.shape(a), self.shape(b)
        fits = are_equal((*left[:-2], left[-1]), right[:-1])
        self.require(fits, "cannot multiply {} by {}", left, right)
        shape = (*left[:-1], right[-1])
        check_shape(shape, accumulator)
        return self._matmul(a, b, accumulator, shape)
