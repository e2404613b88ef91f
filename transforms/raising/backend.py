"""The backend whose primitives sketch an AscIR graph. Raising a function is running it here."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple, NoReturn

import numpy as np
from xdsl.dialects import func
from xdsl.ir import Operation

from ...dialects.ascend.shapes import dense_strides
from ...dialects.ascend.sizes import Expr, Shape, Size, Variable, product, variables_in
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir.tables import ConstantOp, IotaOp
from ...dialects.ascir.types import BufferType
from ...interpreters.backend import viewed
from ...interpreters.semantics.composites import positions, replaced
from ...interpreters.semantics.mlir.accesses import regrouped, ungrouped
from ...interpreters.semantics.mlir.arithmetic import SIZE_FUNCTIONS, chosen, compared, mapped
from ...interpreters.sites import failure
from ...interpreters.symbolic_backend import SymbolicBackend
from ...interpreters.tracer.elements import is_evident, lowered_type
from ...numerics import maths
from ...numerics.architectures import Architecture
from ...numerics.casts.convert import convert
from ...numerics.dtypes import BF16, BOOL, F16, I64, DType
from ...numerics.errors import AscendError
from ...numerics.rounding import decode
from ...numerics.typed_element import Element
from .elements import Elements, before_widening, graph_dtype
from .recognition import element_in, reduction_in
from .sizes import Sizes
from .sketch import SketchOp
from .values import Values, address
from .views import (
    Computed,
    InMemory,
    Reshaped,
    View,
    Written,
    extents_of,
    node_of,
    rearranged,
    repeated,
)


class Raised(NamedTuple):
    """A tensor of the function that is being raised."""

    view: View
    dtype: DType
    """Its dtype in the function. Its nodes may have another sign, or u8 for a mask."""
    sizes: Shape | None = None
    """Its elements, if they are sizes."""


class RaisingBackend(SymbolicBackend):
    """Adds each primitive to a sketch of the graph, or refuses it if AscIR has no such op."""

    FOLLOWS_SCHEDULES = False

    def __init__(
        self, name: str, arch: Architecture, extents: Collection[str], allow_lossy: bool
    ) -> None:
        super().__init__({})
        self.values = Values(name, lambda: self.op)
        self.elements = Elements(self.values, arch, allow_lossy)
        self.known_sizes = Sizes(extents)
        self._from_data: dict[Variable, Raised] = {}
        self._ranges: dict[Size, SketchOp] = {}
        self._shortcuts: dict[Operation, Callable[..., Raised] | None] = {}

    def shape(self, x: Raised) -> Shape:
        return x.view.shape

    def dtype(self, x: Raised) -> DType:
        return x.dtype

    def copy(self, x: Raised) -> Raised:
        return x

    def held(self, x: Raised, dtype: DType) -> View:
        """Return a view of `x` whose nodes have `dtype`."""
        if node_of(x.view).dtype is dtype:
            return x.view
        view = self.values.computed(x.view)
        return Computed(view.shape, self.elements.retyped(view.node, dtype), view.loops)

    def _alike(self, pieces: Sequence[Raised]) -> list[View]:
        nodes = [node_of(piece.view) for piece in pieces]
        dtype = next((node for node in nodes if node.constant is None), nodes[0]).dtype
        return [self.held(piece, graph_dtype(dtype)) for piece in pieces]

    # What AscIR lacks

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise AscendError("has no AscIR form")

    def _record(self, *arguments: Any) -> NoReturn:  # pyright: ignore[reportIncompatibleMethodOverride]
        if self.op is not None and self.op.dialect_name() == "linalg":
            raise AscendError("is no sum, product, maximum or minimum, with or without its index")
        raise AscendError("has no AscIR form: a hint graph has no loops and no branches")

    call = _define = _loop = _branch = _refuse  # pyright: ignore[reportAssignmentType]

    # Sizes

    def _unbound(self, symbol: Expr) -> Size:
        return symbol

    def compact_size(self, size: Size) -> Size:
        return self.known_sizes.plain(size)

    def require(self, condition: Size, message: str, *sizes: Size | Shape) -> None:
        """Note a condition on sizes that a run must meet.

        One that depends on the data is dropped: a graph checks its data only in its gathers.
        """
        super().require(condition := self.compact_size(condition), message, *sizes)
        if condition != 1 and not variables_in([condition]):
            subject = f"'{self.op.name}'" if self.op else "the graph"
            self.known_sizes.require(condition, f"{subject} {failure(message, sizes)}")

    def _require_view(self, *arguments: Any) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Check nothing, since the load or the store makes this check."""

    def _element(self, x: Raised, position: Shape) -> Size:
        at = address(position, dense_strides(self.shape(x)))
        if x.sizes is not None and isinstance(at, int):
            return x.sizes[at]
        one = self.reshape(self.slice(x, position, (1,) * len(position)), ())
        if known := _sizes_in(one):
            return known[0]
        self._from_data[variable := self.variable(x.dtype.integer_range)] = one
        return variable

    def size_value(self, size: Size) -> Raised:
        if isinstance(size, int):
            return self.constant(size, I64)
        if not size.variables:
            return Raised(repeated(self.elements.size(size), ()), I64, (size,))
        if isinstance(size, Variable):
            return self.cast(self._from_data[size], I64)
        operands = list(map(self.size_value, size.args))
        match size.op:
            case "wrap":
                return operands[0]
            case "select":
                return chosen(self, self.cast(operands[0], BOOL), *operands[1:])
            case "eq" | "ne" | "lt" | "le" | "gt" | "ge":
                return self.cast(compared(self, size.op, *operands), I64)
        function = SIZE_FUNCTIONS.get(size.op) or self._refuse()
        return reduce(partial(mapped, self, function, I64), operands)

    # New tensors

    def _constant(self, encoding: np.ndarray, dtype: DType) -> Raised:
        if dtype.kind == "complex":
            self._refuse()
        number = decode(encoding.reshape(1), dtype).item()
        return Raised(repeated(self.elements.constant(number, dtype), ()), dtype)

    def _zeros(self, shape: Shape, dtype: DType) -> Raised:
        return self.broadcast(self.constant(0, dtype), shape)

    def table(self, encodings: np.ndarray, dtype: DType) -> Raised:
        def build(_: Any) -> ConstantOp:
            return ConstantOp(
                hex=encodings.tobytes().hex().upper(), type=BufferType(graph_dtype(dtype))
            )

        node = self.values.add_buffer(build, [], graph_dtype(dtype))
        node.is_mask = dtype is BOOL
        is_shape = dtype.kind == "signed" and encodings.ndim == 1 and dtype.bits >= 32
        sizes = tuple(encodings.tolist()) if is_shape else None
        return Raised(InMemory.dense(encodings.shape, node), dtype, sizes)

    def _iota(self, count: Size) -> Raised:
        if count not in self._ranges:
            self._ranges[count] = self.values.add_buffer(lambda _: IotaOp(count=count), [], I64)
            self._ranges[count].kind = IotaOp
        return Raised(InMemory.dense((count,), self._ranges[count]), I64)

    # Element maths

    def _map(self, element: Element, operands: Sequence[Raised], shape: Shape) -> Raised:
        x, source, to = operands[0], element.sources[0], element.result
        is_sign = element.function is convert and source.is_integer and to.is_integer
        is_sign = is_sign and source.bits == to.bits and not element.options["saturate"]
        is_code = element.function is viewed and not (is_evident(source) and is_evident(to))
        if is_sign or is_code:
            return Raised(x.view, to)
        if element.function is viewed:
            return Raised(self.held(x, to), to)
        loops = self.values.loops_over(shape)
        views = [self.broadcast(operand, shape).view for operand in operands]
        loaded = {view: self.values.on_loops(view, loops) for view in dict.fromkeys(views)}
        nodes = [loaded[view] for view in views]
        node = self.elements.mapped(element, nodes)
        if node in nodes:  # The op changes nothing, so a view of memory may stay one.
            return Raised(views[nodes.index(node)], to)
        keeps_sizes = element.function is convert and to.kind == "signed" and to.bits >= 32
        return Raised(Computed.on(loops, shape, node), to, x.sizes if keeps_sizes else None)

    def shortcut(self, function: Operation) -> Callable[..., Raised] | None:
        if isinstance(function, func.FuncOp) and function not in self._shortcuts:
            self._shortcuts[function] = None
            if element := element_in(function, self.elements.arch):
                self._shortcuts[function] = partial(self._lowered_element, element)
            elif reduction := reduction_in(function):
                combiner, axes = reduction
                self._shortcuts[function] = partial(self.reduce, combiner=combiner, axes=axes)
        return self._shortcuts.get(function)

    def _lowered_element(self, element: Element, *operands: Raised) -> Raised:
        """Apply `element` to a lowered function's operands, whose integers hide its dtypes."""
        typed = [Raised(x.view, dtype) for x, dtype in zip(operands, element.sources, strict=True)]
        result = self.map(element.function, typed, element.result, **element.options)
        return Raised(result.view, dtype_in(lowered_type(element.result)))

    def _reduce(self, x: Raised, combiner: str, axes: tuple[int, ...], shape: Shape) -> Raised:
        own = self.shape(x)
        if all(own[axis] == 1 for axis in axes):
            return x
        loops = self.values.loops_over(own)
        node = self.elements.retyped(self.values.on_loops(x.view, loops), x.dtype)
        gone = extents_of([loop if n in axes else None for n, loop in enumerate(loops)], own)
        return Raised(
            Computed.on(loops, shape, self.elements.reduce(node, combiner, gone)), x.dtype
        )

    def _matmul(self, a: Raised, b: Raised, accumulator: DType, shape: Shape) -> Raised:
        if a.dtype is not b.dtype or not accumulator.is_float:
            a, b = self.cast(a, accumulator), self.cast(b, accumulator)
        if accumulator.is_float:
            factors = self.held(a, a.dtype), self.held(b, b.dtype)
            # The cube unit widens its operands itself.
            narrow = tuple(map(self._unwidened, factors))
            dtype, other = (node_of(view).dtype for view in narrow)
            factors = narrow if dtype is other and dtype in (F16, BF16) else factors
            return Raised(self.values.matmul(factors[0], factors[1], accumulator), accumulator)
        # AscIR's cube ops take no integers.
        rows = self.reshape(a, (*self.shape(a), 1))
        columns = self.reshape(b, (*shape[:-2], 1, *self.shape(b)[-2:]))
        products = self.map(maths.multiply, [rows, columns], accumulator)
        return self.reshape(self.reduce(products, "sum", [len(shape) - 1]), shape)

    def _unwidened(self, x: View) -> View:
        if isinstance(x, Reshaped):
            return self.values.reshape(self._unwidened(x.source), x.shape)
        return (
            Computed.on(x.loops, x.shape, before_widening(x.node)) if isinstance(x, Computed) else x
        )

    # Layout

    def _broadcast(self, x: Raised, shape: Shape) -> Raised:
        own = self.shape(x)
        dims = [None if extent == 1 else dim for dim, extent in enumerate(own)]
        dims = [*[None] * (len(shape) - len(own)), *dims]
        return Raised(rearranged(self.values.arranged(x.view), shape, dims), x.dtype)

    def _transpose(self, x: Raised, permutation: tuple[int, ...]) -> Raised:
        own = self.shape(x)
        shape, moved = tuple(own[n] for n in permutation), [n for n in permutation if own[n] != 1]
        if moved == sorted(moved):
            return self._reshape(x, shape)
        return Raised(rearranged(self.values.arranged(x.view), shape, permutation), x.dtype)

    def _reshape(self, x: Raised, shape: Shape) -> Raised:
        return x._replace(view=self.values.reshape(x.view, _static(shape)))

    def _slice(self, x: Raised, offsets: Shape, shape: Shape) -> Raised:
        for axis, offset in enumerate(offsets):
            if variables_in([offset]):
                at = self.map(maths.add, [self.iota(shape[axis]), self.size_value(offset)], I64)
                x, offsets = self._taken(x, at, axis), replaced(offsets, axis, 0)
        return Raised(self.values.slice(x.view, offsets, _static(shape)), x.dtype)

    def _taken(self, x: Raised, indices: Raised, axis: int) -> Raised:
        """Return `numpy.take(x, indices, axis)`."""
        own = self.shape(x)
        order = [axis, *(dim for dim in range(len(own)) if dim != axis)]
        table, (count,) = regrouped(self, x, [[dim] for dim in order]), self.shape(indices)
        column = self.reshape(indices, (count, *[1] * (len(own) - 1)))
        taken = self.gather(table, self.broadcast(column, (count, *self.shape(table)[1:])), 0)
        return ungrouped(self, taken, order, replaced(own, axis, count))

    def _read(self, flat: Raised, offset: Size, shape: Shape, strides: Shape) -> Raised:
        view = self.values.in_memory(flat.view)
        first, *steps = (size * view.strides[0] for size in _static((offset, *strides)))
        view = InMemory(_static(shape), view.node, view.offset + first, tuple(steps))
        return Raised(view, flat.dtype)

    def _insert(self, into: Raised, x: Raised, offsets: Shape) -> Raised:
        capacity = self.shape(into)
        if not variables_in(offsets):
            return self._write(
                into, x, address(offsets, dense_strides(capacity)), dense_strides(capacity)
            )
        # A store cannot move with the data, so each element of `into` looks for its part of `x`.
        inside = self.constant(1, BOOL)
        for axis, (offset, extent) in enumerate(zip(offsets, self.shape(x), strict=True)):
            if extent != capacity[axis]:
                at = [positions(self, capacity, axis), self.size_value(offset)]
                at = self.map(maths.subtract, at, I64)
                nearest = self.map(maths.maximum, [at, self.constant(0, I64)], I64)
                nearest = self.map(maths.minimum, [nearest, self.size_value(extent - 1)], I64)
                x = self._taken(x, self.flat(nearest), axis)
                inside = self.map(
                    maths.logical_and, [inside, compared(self, "eq", at, nearest)], BOOL
                )
        return chosen(self, inside, x, into)

    def _write(self, buffer: Raised, x: Raised, offset: Size, strides: Shape) -> Raised:
        _static((offset, *strides))
        base, piece = self._alike([buffer, x])
        return Raised(Written(base.shape, base, piece, offset, strides), x.dtype)

    def _concat(self, pieces: Sequence[Raised], axis: int, shape: Shape) -> Raised:
        known = [_sizes_in(piece) for piece in pieces]
        sizes = None if None in known or shape[1:] else sum(filter(None, known), ())
        return Raised(self.values.concat(self._alike(pieces), axis, shape), pieces[0].dtype, sizes)

    def _gather(self, x: Raised, indices: Raised, axis: int) -> Raised:
        if axis != 0:
            self._refuse()
        picked = self.values.gather(
            x.view, self.held(indices, indices.dtype), node_of(x.view).dtype
        )
        return Raised(picked, x.dtype)


def _static(sizes: Shape) -> Shape:
    if variables_in(sizes):
        raise AscendError("has a size or an address that the data gives, which AscIR cannot")
    return sizes


def _sizes_in(x: Raised) -> Shape | None:
    """Return the elements of `x`, if they are sizes or one integer constant."""
    if isinstance(x.view, Computed) and product(x.view.shape) == 1 and x.sizes is None:
        number = x.view.node.constant
        is_number = isinstance(number, int) and x.view.node.dtype is graph_dtype(x.dtype)
        return (number,) if is_number else None
    return x.sizes
