"""What AscIR's graphs, memory ops, layout ops, reductions and elementwise families compute."""

from collections.abc import Iterator

from ...dialects.ascend.families import CastLike, Elementwise
from ...dialects.ascend.sizes import Size, apply, dense_strides, product, span
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir import graph, layout, memory, reduce
from ...dialects.ascir.pointwise import Pointwise
from ...dialects.ascir.types import TensorType, tensor_of
from ...numerics import maths
from ...numerics.dtypes import F32, DType
from ...numerics.errors import AscendError
from .backend import Backend, Tensor
from .meaning import map_elements, meaning


def aligned(b: Backend, x: Tensor, source: TensorType, target: TensorType) -> Tensor:
    """`x` with its dimensions in the order of `target`'s axes, and extent 1 on those it lacks."""
    if source.axes == target.axes or not source.axes:
        return x
    extents = dict(zip(source.axes, b.shape(x), strict=True))
    rank = {axis: position for position, axis in enumerate(target.axes)}
    order = sorted(range(source.rank), key=lambda i: rank.get(source.axes[i], -1))
    return b.reshape(b.transpose(x, order), tuple(extents.get(axis, 1) for axis in target.axes))


def expanded(b: Backend, x: Tensor, source: TensorType, target: TensorType) -> Tensor:
    return b.broadcast(aligned(b, x, source, target), b.sizes(target.shape))


def aligned_operands(op: Pointwise, b: Backend, operands: tuple[Tensor, ...]) -> list[Tensor]:
    result = tensor_of(op.results[0])
    return [aligned(b, x, tensor_of(v), result) for x, v in zip(operands, op.operands, strict=True)]


@meaning.register
def _pointwise(op: Pointwise, b: Backend, *operands: Tensor) -> Tensor:
    values = aligned_operands(op, b, operands)
    if isinstance(op, CastLike):
        result = b.cast(values[0], op.target, *op.rounding())
    elif isinstance(op, Elementwise):
        result = map_elements(op, b, *values)
    else:
        raise AscendError("cannot be run: it has no element function")
    return b.broadcast(result, b.sizes(tensor_of(op.y).shape))


@meaning.register
def _call(op: graph.CallOp, b: Backend, *arguments: Tensor) -> tuple[Tensor, ...]:
    return tuple(b.invoke(b.callee(op), arguments))


@meaning.register
def _scalar(op: memory.ScalarOp, b: Backend) -> Tensor:
    return b.broadcast(b.constant(op.value, dtype_in(op.y)), b.sizes(tensor_of(op.y).shape))


@meaning.register
def _load(op: memory.LoadLike, b: Backend, buffer: Tensor) -> Tensor:
    return b.read(buffer, b.size(op.offset), b.sizes(op.view.shape), b.sizes(op.actual_strides))


@meaning.register
def _store(op: memory.StoreOp, b: Backend, x: Tensor, into: Tensor = None) -> Tensor:
    x = expanded(b, x, tensor_of(op.x), op.view)
    offset, strides = b.size(op.offset), b.sizes(op.actual_strides)
    if op.into is not None:
        return b.write(b.writable(op, into), x, offset, strides)
    if op not in b.destinations and (order := _memory_order(b, op)) is not None:
        return b.transpose(x, order)
    return b.write(blank_buffer(b, op, b.dtype(x)), x, offset, strides)


def blank_buffer(b: Backend, first: memory.StoreOp, dtype: DType) -> Tensor:
    """What the chain of stores from `first` fills: the caller's output, or else zeros."""
    if (buffer := b.destination(first)) is not None:
        return buffer
    if (order := _memory_order(b, first)) is not None:
        return b.zeros(b.sizes(first.view.shape[i] for i in order), dtype)
    return b.zeros((apply("max", *(_span(b, each) for each in _stores_from(first))),), dtype)


def _stores_from(first: memory.StoreOp) -> Iterator[memory.StoreOp]:
    pending = [first]
    while pending:
        yield (store := pending.pop())
        users = (use.operation for use in store.buffer.uses)
        pending.extend(user for user in users if isinstance(user, memory.StoreOp))


def _span(b: Backend, store: memory.StoreOp) -> Size:
    return span(b.sizes(store.view.shape), b.sizes(store.actual_strides), b.size(store.offset))


def _memory_order(b: Backend, op: memory.StoreOp) -> list[int] | None:
    """That of the dimensions, if `op` alone fills its buffer. So an output keeps its shape."""
    if b.size(op.offset) != 0 or any(store is not op for store in _stores_from(op)):
        return None
    shape, strides = b.sizes(op.view.shape), b.sizes(op.actual_strides)
    orders = [list(range(len(shape)))]
    if known := [stride for stride in strides if isinstance(stride, int)]:
        orders.append(sorted(range(len(known)), key=lambda i: -known[i]))
    for order in orders:
        dense = dense_strides(shape[i] for i in order)
        if len(order) == len(shape) and all(
            shape[i] == 1 or strides[i] == stride for i, stride in zip(order, dense, strict=True)
        ):
            return order
    return None


@meaning.register
def _broadcast(op: layout.BroadcastOp, b: Backend, x: Tensor) -> Tensor:
    return expanded(b, x, tensor_of(op.x), tensor_of(op.y))


@meaning.register
def _transpose(op: layout.TransposeOp, b: Backend, x: Tensor) -> Tensor:
    return b.transpose(x, op.perm)


@meaning.register
def _concat(op: layout.ConcatOp, b: Backend, *pieces: Tensor) -> Tensor:
    return b.concat(pieces, op.dim)


@meaning.register
def _reduce(op: reduce.ReduceOp, b: Backend, x: Tensor) -> Tensor:
    return b.cast(b.reduce(x, op.COMBINER, op.dims), dtype_in(op.y))


@meaning.register
def _mean(op: reduce.MeanOp, b: Backend, x: Tensor) -> Tensor:
    count = product(b.shape(x)[dim] for dim in op.dims)
    return scaled_to_mean(b, b.reduce(x, "sum", op.dims), count, op)


def scaled_to_mean(b: Backend, total: Tensor, count: Size, op: reduce.MeanOp) -> Tensor:
    reciprocal = b.map(maths.divide, [b.constant(1, F32), b.cast(b.size_value(count), F32)], F32)
    return b.map(maths.multiply, [total, reciprocal], dtype_in(op.y))
