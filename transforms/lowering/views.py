"""Strided views that are plain slices of a flat buffer."""

from __future__ import annotations

from ...dialects.ascend.sizes import Shape, Size, product
from ...interpreters.backend import Backend, Tensor


def memory_order(shape: Shape, strides: Shape) -> list[int] | None:
    """Return the dimensions from slowest to fastest, or `None` if there are gaps or repeats."""
    pending = [dim for dim, extent in enumerate(shape) if extent != 1]
    order: list[int] = []
    step: Size = 1
    while pending:
        if (dim := next((dim for dim in pending[::-1] if strides[dim] == step), None)) is None:
            return None
        pending.remove(dim)
        order.insert(0, dim)
        step *= shape[dim]
    moved = iter(order)
    return [dim if extent == 1 else next(moved) for dim, extent in enumerate(shape)]


def without_repeats(shape: Shape, strides: Shape) -> Shape:
    """Return `shape` with the extent 1 on each dimension whose stride is 0."""
    return tuple(1 if stride == 0 else n for n, stride in zip(shape, strides, strict=True))


def read_range(b: Backend, buffer: Tensor, offset: Size, shape: Shape, strides: Shape) -> Tensor:
    """Return a strided view as a slice, reshape, transpose and broadcast. `None` if it has gaps."""
    distinct = without_repeats(shape, strides)
    if (order := memory_order(distinct, strides)) is None:
        return None
    x = b.reshape(
        b.slice(buffer, (offset,), (product(distinct),)), tuple(distinct[dim] for dim in order)
    )
    return b.broadcast(b.transpose(x, [order.index(dim) for dim in range(len(order))]), shape)


def write_range(b: Backend, buffer: Tensor, x: Tensor, offset: Size, strides: Shape) -> Tensor:
    """Return `buffer` with `x` written as one slice, or `None` if the view has gaps or repeats."""
    if (order := memory_order(b.shape(x), strides)) is None:
        return None
    return b.insert(buffer, b.reshape(b.transpose(x, order), (product(b.shape(x)),)), (offset,))
