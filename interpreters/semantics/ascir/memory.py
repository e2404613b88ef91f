"""What AscIR's constants, loads, stores and workspaces compute."""

from collections.abc import Iterator

import numpy as np

from ....dialects.ascend.shapes import dense_strides, span
from ....dialects.ascend.sizes import Size, apply
from ....dialects.ascend.types import dtype_in
from ....dialects.ascend.writes import is_written_into
from ....dialects.ascir import memory, tables
from ....dialects.ascir.types import tensor_of
from ....numerics.dtypes import DType
from ....numerics.errors import AscendError
from ...backend import Backend, Tensor
from ...registry import semantics
from .layout import expanded


@semantics.register
def _scalar(op: memory.ScalarOp, b: Backend) -> Tensor:
    return b.broadcast(b.constant(op.value, dtype_in(op.y)), b.sizes(tensor_of(op.y).shape))


@semantics.register
def _constant(op: tables.ConstantOp, b: Backend) -> Tensor:
    dtype = dtype_in(op.buffer)
    return b.table(np.frombuffer(op.content, dtype.storage), dtype)


@semantics.register
def _iota(op: tables.IotaOp, b: Backend) -> Tensor:
    return b.iota(b.size(op.count))


@semantics.register
def _load(op: memory.LoadLike, b: Backend, buffer: Tensor) -> Tensor:
    return b.read(buffer, b.size(op.offset), b.sizes(op.view.shape), b.sizes(op.actual_strides))


@semantics.register
def _store(op: memory.StoreOp, b: Backend, x: Tensor, into: Tensor = None) -> Tensor:
    x = expanded(b, x, tensor_of(op.x), op.view)
    offset, strides = b.size(op.offset), b.sizes(op.actual_strides)
    if op.into is not None:
        return b.write(into, x, offset, strides)
    if (*b.calls, op) not in b.destinations and (order := _memory_order(b, op)) is not None:
        return b.transpose(x, order)
    return b.write(blank_buffer(b, op, b.dtype(x)), x, offset, strides)


def blank_buffer(b: Backend, first: memory.StoreOp, dtype: DType) -> Tensor:
    """Return the buffer that the stores from `first` on fill: the caller's output, or zeros."""
    if (buffer := b.destination(first)) is not None:
        return buffer
    if (order := _memory_order(b, first)) is not None:
        return b.cleared(first, b.sizes(first.view.shape[i] for i in order), dtype)
    length = apply("max", *(_span(b, store) for store in _stores_from(first)))
    return b.cleared(first, (length,), dtype)


def _stores_from(first: memory.StoreOp) -> Iterator[memory.StoreOp]:
    pending = [first]
    while pending:
        yield (store := pending.pop())
        users = (use.operation for use in store.buffer.uses)
        pending.extend(user for user in users if isinstance(user, memory.StoreOp))


def _span(b: Backend, store: memory.StoreOp) -> Size:
    return span(b.sizes(store.view.shape), b.sizes(store.actual_strides), b.size(store.offset))


def _memory_order(b: Backend, op: memory.StoreOp) -> list[int] | None:
    """Return the order of the dimensions in memory, if `op` alone fills its buffer densely.

    The buffer can then be the transposed operand, so that an output keeps its shape.
    """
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


@semantics.register
def _index_expr(op: memory.IndexExprOp, b: Backend) -> Tensor:
    value = b.cast(b.size_value(b.size(op.expr)), dtype_in(op.y))
    return b.broadcast(value, b.sizes(tensor_of(op.y).shape))


@semantics.register
def _workspace(op: memory.WorkspaceOp, b: Backend, x: Tensor = None) -> Tensor:
    if op.x is not None:
        b.workspaces[op.label] = b.copy(x) if is_written_into(op.x) else x
    elif op.label not in b.workspaces:
        raise AscendError(f"reads the workspace '{op.label}', which nothing has written")
    held = b.workspaces[op.label]
    if b.dtype(held) is not dtype_in(op.y):
        raise AscendError(f"reads {dtype_in(op.y)} from a workspace that holds {b.dtype(held)}")
    return held
