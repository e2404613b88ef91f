"""The JIT as a `Backend`: each primitive makes a node, and computes nothing yet."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from ...dialects.ascend.shapes import swap_last_two
from ...dialects.ascend.sizes import Shape, Size, all_of, any_of, apply, at_most, interval, product
from ...numerics import maths, reductions
from ...numerics.dtypes import BOOL, F32, I32, I64, U32, U64, DType
from ...numerics.element import Values
from ...numerics.layout import STRAY_INDEX, is_one_to_one, stray_index
from ...numerics.sorting import has_sort_key, position_of, sort_key
from ...numerics.subnormals import flushed
from ...numerics.typed_element import Element
from ..backend import ResultType
from ..bounds import is_empty
from ..semantics.composites import bitcast
from ..tracer.scalars import NotTraceable
from . import nodes
from .access import Access, Bounded, Ints, Layout, is_static, row_major, times
from .nodes import Node
from .recorder import Lazy, Recorder
from .sorting import capacity_for
from .traces import cached_trace


class JitBackend(Recorder):
    """Records a function as lazy nodes and effects, from which a plan is made."""

    def copy(self, x: Lazy) -> Lazy:
        """Copy `x` only if it is mutable: a write into any other node starts from a copy."""
        return x.copied() if nodes.as_mutable(x.node) else x

    def call(
        self,
        function: Callable[..., Any],
        operands: Sequence[Lazy],
        result: ResultType,
        /,
        **options: Any,
    ) -> Lazy:
        shape, dtype = result
        inputs = [operand.node for operand in operands]
        node = nodes.Host(
            self.capacities(shape), dtype.storage, function, inputs, options, self.site()
        )
        return Lazy(node, dtype)

    def _constant(self, encoding: np.ndarray, dtype: DType) -> Lazy:
        if dtype.kind == "complex":
            raise NotTraceable("a complex constant")
        return Lazy(nodes.constant(encoding, ()), dtype)

    def table(self, encodings: np.ndarray, dtype: DType) -> Lazy:
        if dtype.kind == "complex":
            raise NotTraceable("a complex constant")
        memory = nodes.Memory(nodes.Buffer(constant=encodings), Layout.dense(encodings.shape))
        return Lazy(Node(encodings.shape, dtype.storage, memory=memory), dtype)

    def _zeros(self, shape: Shape, dtype: DType) -> Lazy:
        if dtype.kind == "complex":
            raise NotTraceable("complex zeros")
        return Lazy(nodes.constant(np.zeros((), dtype.storage), self.capacities(shape)), dtype)

    def _iota(self, count: Size) -> Lazy:
        return Lazy(nodes.Iota(self.capacities((count,)), I64.storage), I64)

    def _map(self, element: Element, operands: Sequence[Lazy], shape: Shape) -> Lazy:
        try:
            function = cached_trace(element)
        except NotTraceable:
            return self.call(element.over_arrays, operands, (shape, element.result))
        if element.function is flushed and getattr(operands[0].node, "function", None) is function:
            return operands[0]  # It has just been flushed.
        capacities, dtype = self._broadcast_capacities(operands, shape), element.result
        if 0 in capacities:
            return self._zeros(shape, dtype)
        inputs = [_spread(operand.node, capacities) for operand in operands]
        return Lazy(nodes.Map(capacities, dtype.storage, function, inputs), dtype)

    # Layout

    def _broadcast_capacities(self, operands: Sequence[Lazy], shape: Shape) -> Ints:
        """Return the capacities of `shape`, each limited to the least that an operand has."""
        if all(isinstance(extent, int) for extent in shape):
            return cast(Ints, shape)
        limits = [math.inf] * len(shape)
        for own in (operand.node.shape for operand in operands):
            for axis, capacity in enumerate(own, len(shape) - len(own)):
                limits[axis] = limits[axis] if capacity == 1 else min(limits[axis], int(capacity))
        return self.capacities(shape, limits)

    def _broadcast(self, x: Lazy, shape: Shape) -> Lazy:
        capacities = self._broadcast_capacities([x], shape)
        if 0 in capacities:
            return self._zeros(shape, x.dtype)
        return Lazy(_spread(x.node, capacities), x.dtype)

    def _transpose(self, x: Lazy, permutation: tuple[int, ...]) -> Lazy:
        if not x.node.size:
            return self._zeros(tuple(self.shape(x)[axis] for axis in permutation), x.dtype)
        return Lazy(nodes.transposed(x.node, permutation), x.dtype)

    def _reshape(self, x: Lazy, shape: Shape) -> Lazy:
        if not x.node.size:
            return self._zeros(shape, x.dtype)
        if (capacities := _regrouped(x.node.shape, shape)) is not None:
            return Lazy(nodes.reshaped(x.node, capacities), x.dtype)
        return self.call(_reshaped, [x], (shape, x.dtype), shape=shape)

    def _slice(self, x: Lazy, offsets: Shape, shape: Shape) -> Lazy:
        source = x.node
        # An empty block may be longer than the tensor, so a modest bound of its own is kept.
        bounds = [interval(extent)[1] for extent in shape]
        limits = [
            n if n <= 2 * capacity + 64 else int(capacity)
            for n, capacity in zip(bounds, source.shape, strict=True)
        ]
        capacities = self.capacities(shape, limits)
        if not source.size or 0 in capacities:
            return self._zeros(shape, x.dtype)
        axes = zip(offsets, capacities, source.shape, strict=True)
        if all(isinstance(at, int) and 0 <= at <= whole - part for at, part, whole in axes):
            return Lazy(nodes.view(source, _block(source.shape, offsets, capacities)), x.dtype)
        moves = [(axis, 1) for axis in range(len(shape))]
        return Lazy(nodes.Window(capacities, source.dtype, source, offsets, moves), x.dtype)

    def _read(self, flat: Lazy, offset: Size, shape: Shape, strides: Shape) -> Lazy:
        if not flat.node.size or not all(isinstance(stride, int) for stride in strides):
            return super()._read(flat, offset, shape, strides)
        capacities, steps = self.capacities(shape), cast(Ints, strides)
        if 0 in capacities:
            return self._zeros(shape, flat.dtype)
        if isinstance(offset, int):
            first, last = Access(offset, steps).bounds(capacities)
            if first >= 0 and last < flat.node.size:
                return Lazy(nodes.view(flat.node, Layout(capacities, offset, steps)), flat.dtype)
        moves = [(0, step) for step in steps]
        return Lazy(
            nodes.Window(capacities, flat.node.dtype, flat.node, [offset], moves), flat.dtype
        )

    def reinterpreted(self, x: Lazy, to: DType) -> Lazy | None:
        *rows, length = x.node.shape or (1,)
        count, rest = divmod(length * x.dtype.itemsize, to.itemsize)
        if rest or not x.node.size or not is_static(x.node.shape) or sys.byteorder != "little":
            return None
        return Lazy(nodes.Reinterpreted((*rows, count), to.storage, x.node), to).copied()

    def _insert(self, into: Lazy, x: Lazy, offsets: Shape) -> Lazy:
        axes = zip(x.node.shape, into.node.shape, strict=True)
        if any(part > whole and not isinstance(part, Bounded) for part, whole in axes):
            return into  # Such a block passes its bounds check only when it is empty.
        return self._updated(into, x, _block(into.node.shape, offsets, x.node.shape))

    def _write(self, buffer: Lazy, x: Lazy, offset: Size, strides: Shape) -> Lazy:
        is_regular = is_static(buffer.node.shape[1:]) and all(isinstance(n, int) for n in strides)
        if is_regular and is_one_to_one(x.node.shape, steps := cast(Ints, strides)):
            return self._updated(buffer, x, Layout(x.node.shape, offset, steps))
        return super()._write(buffer, x, offset, strides)

    def _updated(self, into: Lazy, x: Lazy, where: Layout) -> Lazy:
        """Return `into` with `x` written at `where`. A write of the whole is only a copy."""
        base, value = into.node, x.node
        if not (base.size and value.size):
            return into
        is_whole = is_static((*base.shape, *value.shape)) and value.size == base.size
        if is_whole and where.is_dense:
            return self.copy(Lazy(nodes.reshaped(value, base.shape), into.dtype))
        return Lazy(nodes.Update(base.shape, base.dtype, base, value, where), into.dtype)

    def _concat(self, pieces: Sequence[Lazy], axis: int, shape: Shape) -> Lazy:
        dtype, parts = pieces[0].dtype, [piece.node for piece in pieces if piece.node.size]
        if parts and all(is_static(piece.node.shape) for piece in pieces):
            return Lazy(nodes.Concat(cast(Ints, shape), dtype.storage, parts, axis), dtype)
        whole, offsets = self._zeros(shape, dtype), list[Size]([0] * len(shape))
        for piece in pieces:
            whole = self._insert(whole, piece, tuple(offsets))
            offsets[axis] += self.shape(piece)[axis]
        return whole

    # Indices

    def _gather(self, x: Lazy, indices: Lazy, axis: int) -> Lazy:
        positions = self._positions(indices, self.shape(x)[axis])
        if not (x.node.size and positions.size):
            return self._zeros(self.shape(indices), x.dtype)
        node = nodes.Gather(positions.shape, x.node.dtype, x.node, positions, axis)
        node.limit = x.node.limit
        return Lazy(node, x.dtype)

    def _scatter(
        self, x: Lazy, indices: Lazy, updates: Lazy, axis: int, combiner: str | None
    ) -> Lazy:
        positions = self._positions(indices, self.shape(x)[axis])
        if not (x.node.size and positions.size and updates.node.size):
            return self.copy(x)
        capacities = self._broadcast_capacities(
            [Lazy(positions, I64), updates], self.shape(indices)
        )
        operands = x.node, _spread(positions, capacities), _spread(updates.node, capacities)
        return Lazy(nodes.Scatter(x.node.shape, x.node.dtype, *operands, axis, combiner), x.dtype)

    def _positions(self, indices: Lazy, extent: Size) -> Node:
        """Record a check of `indices`, and return them as i64 that count from the start."""
        if indices.node.limit == extent or not indices.node.size:
            return indices.node
        if (known := self.region.known.get(key := (indices.node, extent))) is not None:
            return known
        distinct = Lazy(nodes.unrepeated(indices.node), indices.dtype)
        limit = self.size_value(extent)
        rank = len(distinct.node.shape)
        stray = self.reduce(self.map(stray_index, [distinct, limit], U64), "max", range(rank))
        if indices.dtype.kind == "signed":
            stray = bitcast(self, stray, I64)
        stray = self.element(stray, (0,) * rank)
        # `stray_index` cannot report the index 0, which is out of range only on an empty axis.
        allows_zero = any_of([at_most(1, extent), is_empty(self.shape(indices))])
        self.require(all_of([apply("eq", stray, 0), allows_zero]), STRAY_INDEX, stray, extent)
        positions = self.map(_from_start, [distinct, limit], I64)
        self.region.known[key] = spread = self.broadcast(positions, self.shape(indices)).node
        return spread

    def _sort_order(self, keys: Lazy, axis: int, ascending: bool, shape: Shape) -> Lazy:
        length = keys.node.shape[axis]
        if not has_sort_key(keys.node.dtype, length):
            return super()._sort_order(keys, axis, ascending, shape)
        if not keys.node.size or length == 1:
            return self._zeros(shape, I64)
        others = [dim for dim in range(len(shape)) if dim != axis]
        rows = self.map(sort_key, [self.transpose(keys, [*others, axis])], U32, ascending=ascending)
        (wanted,) = self.capacities((shape[axis],), [int(length)])
        capacities = (*rows.node.shape[:-1], capacity_for(wanted, length))
        entries = nodes.Sort(capacities, U64.storage, rows.node, int(wanted))
        least = nodes.view(entries, Layout((*capacities[:-1], wanted), 0, row_major(capacities)))
        order = self.map(position_of, [Lazy(least, U64)], I64)
        order = self.transpose(order, np.argsort([*others, axis]).tolist())
        order.node.limit = self.shape(keys)[axis]
        return order

    # Reductions, scans and products

    def _scan(self, x: Lazy, combiner: str, axis: int) -> Lazy:
        if x.dtype is BOOL:
            return super()._scan(x, combiner, axis)
        if not x.node.size or int(x.node.shape[axis]) == 1:
            return x.copied()
        return Lazy(nodes.Scan(x.node.shape, x.node.dtype, x.node, combiner, axis), x.dtype)

    def _reduce(self, x: Lazy, combiner: str, axes: tuple[int, ...], shape: Shape) -> Lazy:
        own, dtype = self.shape(x), x.dtype
        nothing = self.constant(reductions.identity(combiner, dtype.storage) or 0, dtype)
        if not x.node.size:
            return self.broadcast(nothing, shape)
        if not (axes := tuple(axis for axis in axes if own[axis] != 1)):
            return x
        if is_static([x.node.shape[axis] for axis in axes]):
            return _reduced(x, combiner, axes)
        # The elements are numbered without the padding, so they are first laid out as one row.
        kept = [axis for axis in range(len(own)) if axis not in axes]
        length = product(own[axis] for axis in axes)
        rows = self.reshape(self.transpose(x, [*kept, *axes]), (*(own[n] for n in kept), length))
        total = self.reshape(_reduced(rows, combiner, (len(kept),)), shape)
        if interval(length)[0] > 0:
            return total
        has_no_terms = self.map(maths.equal, [self.size_value(length), self.constant(0, I64)], BOOL)
        return self.map(maths.select, [has_no_terms, nothing, total], dtype)

    def _matmul(self, a: Lazy, b: Lazy, accumulator: DType, shape: Shape) -> Lazy:
        if accumulator not in (F32, I32):
            return super()._matmul(a, b, accumulator, shape)
        if not (a.node.size and b.node.size):
            return self._zeros(shape, accumulator)
        if not all(_can_widen_in_pieces(factor.dtype, accumulator) for factor in (a, b)):
            a, b = self.cast(a, accumulator), self.cast(b, accumulator)
        *batch, rows, _ = a.node.shape
        if (columns := b.node.shape[-1]) < min(rows, reductions.LANES):
            # Vectors run along the result's rows, so those should be the longer side.
            order = swap_last_two(range(len(shape)), True)
            b, a = (self.transpose(factor, order) for factor in (a, b))
            flipped = self._matmul(a, b, accumulator, tuple(shape[axis] for axis in order))
            return self.transpose(flipped, order)
        capacities, encodings = (*batch, rows, columns), (a.dtype, b.dtype)
        return Lazy(
            nodes.Product(capacities, accumulator.storage, a.node, b.node, encodings), accumulator
        )


def _from_start(index: Values, extent: Values) -> Values:
    wide = index.astype(np.int64)
    return np.where(wide < 0, wide + extent, wide)


def _can_widen_in_pieces(dtype: DType, accumulator: DType) -> bool:
    """Return whether a product can read a factor of `dtype` with no cast before it."""
    is_alike = dtype.is_float if accumulator.is_float else dtype.is_integer
    return is_alike and dtype.bits <= 32


def _spread(node: Node, capacities: Ints) -> Node:
    """Return `node`, repeated along the axes on which it has the extent 1."""
    strides = (0,) * (len(capacities) - len(node.shape)) + row_major(node.shape)
    return nodes.view(node, Layout(capacities, 0, strides))


def _block(capacity: Ints, offsets: Shape, shape: Ints) -> Layout:
    """Return the layout of a block of `shape` at `offsets`, in a dense tensor of `capacity`."""
    strides = row_major(capacity)
    return Layout(shape, sum(at * step for at, step in zip(offsets, strides, strict=True)), strides)


def _regrouped(capacities: Ints, shape: Shape) -> Ints | None:
    """Return capacities for `shape` that leave each element where it is, or `None`.

    A *run* is a `Bounded` extent with the static ones after it. The padding allows a reshape only
    if both shapes have the same runs.
    """
    if is_static(capacities) and all(isinstance(extent, int) for extent in shape):
        return cast(Ints, shape)
    runs = [1]
    for capacity in capacities:
        if isinstance(capacity, Bounded):
            runs.append(capacity)
        else:
            runs[-1] = times(runs[-1], capacity)
    regrouped: list[int] = []
    static = 1
    for extent in reversed(shape):
        if isinstance(extent, int):
            regrouped.append(extent)
            static *= extent
            continue
        run = runs.pop()
        if not isinstance(run, Bounded) or run.actual != extent * static or run % static:
            return None
        regrouped.append(Bounded(run // static, extent))
        static = 1
    return tuple(reversed(regrouped)) if runs == [static] else None


def _reshaped(x: np.ndarray, *, shape: Ints) -> np.ndarray:
    return x.reshape(shape)


def _reduced(x: Lazy, combiner: str, axes: Ints) -> Lazy:
    node, dtype = x
    capacities = tuple(1 if axis in axes else capacity for axis, capacity in enumerate(node.shape))
    if not dtype.is_float or combiner in ("sum", "prod"):
        return Lazy(nodes.Reduce(capacities, node.dtype, node, combiner, axes), dtype)
    # An integer maximum is one instruction, where IEEE's is six.
    keys, options = I32 if dtype.bits == 32 else I64, {"combiner": combiner}
    to_key = cached_trace(Element(reductions.to_order_key, (dtype,), keys, options))
    from_key = cached_trace(Element(reductions.from_order_key, (keys,), dtype, options))
    keyed = nodes.Map(node.shape, keys.storage, to_key, [node])
    extreme = nodes.Reduce(capacities, keys.storage, keyed, combiner, axes)
    return Lazy(nodes.Map(capacities, node.dtype, from_key, [extreme]), dtype)
