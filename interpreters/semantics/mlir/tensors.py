"""What the ops of `tensor` compute. Those that have a region are in `generated.py`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Operation

from ....dialects.ascend.sizes import Shape, Size, all_of, apply, at_most, product
from ....dialects.ascend.types import static_shape
from ....numerics.errors import AscendError
from ...aliasing import is_scalar
from ...backend import Backend, Tensor, Value
from ...bounds import are_equal
from ...registry import semantics
from .accesses import Linear, strided, view
from .values import as_tensor, dtype_of


def mixed(dynamic: Sequence[Size], *lists: Sequence[int]) -> list[Shape]:
    """Return `lists` with each dynamic entry replaced by the next of `dynamic`."""
    if sum(list(static).count(DYNAMIC_INDEX) for static in lists) != len(dynamic):
        raise AscendError("needs one operand for each size that it leaves open")
    given = iter(dynamic)
    return [tuple(next(given) if n == DYNAMIC_INDEX else n for n in static) for static in lists]


def result_shape(op: Any, dynamic: Sequence[Size]) -> Shape:
    """Return the shape of the op's result type, with `dynamic` for its `?` extents."""
    return mixed(dynamic, op.results[0].type.get_shape())[0]


def as_declared(op: Operation, b: Backend, x: Tensor) -> Tensor:
    """Return `x`, after checking that it has the static extents of the op's result type."""
    own, static = b.shape(x), static_shape(op.results[0])
    wanted = tuple(m if n is None else n for m, n in zip(own, static, strict=False))
    fits = are_equal(own, wanted) if len(own) == len(static) else 0
    b.require(fits, f"gives the shape {{}}, but has the type {op.results[0].type}", own)
    return x


# New tensors


@semantics.register
def _empty(op: tensor.EmptyOp, b: Backend, *dynamic: Size) -> Tensor:
    return b.undefined(result_shape(op, dynamic), dtype_of(op.tensor))


@semantics.register
def _splat(op: tensor.SplatOp, b: Backend, x: Value, *dynamic: Size) -> Tensor:
    return b.broadcast(as_tensor(b, x, dtype_of(op.result)), result_shape(op, dynamic))


@semantics.register
def _from_elements(op: tensor.FromElementsOp, b: Backend, *elements: Value) -> Tensor:
    dtype, shape = dtype_of(op.result), result_shape(op, ())
    is_constant = all(isinstance(element, int) for element in elements)
    if is_constant and len(elements) > 1 and dtype.bits >= 8:
        return b.reshape(b.table(np.array(elements, dtype.storage), dtype), shape)
    pieces = [b.reshape(as_tensor(b, element, dtype), (1,)) for element in elements]
    return b.reshape(b.concat(pieces, 0), shape) if pieces else b.zeros(shape, dtype)


# Shapes


@semantics.register
def _dim(op: tensor.DimOp, b: Backend, x: Tensor, axis: Size) -> Size:
    """As in MLIR, a static extent is that of the type. A `?` gives the valid extent."""
    pairs = zip(static_shape(op.source), b.shape(x), strict=True)
    extents = [valid if static is None else static for static, valid in pairs]
    exists = all_of([at_most(0, axis), at_most(axis, len(extents) - 1)])
    b.require(exists, "asks for axis {} of a tensor of rank {}", axis, len(extents))
    return sum(apply("eq", axis, position) * extent for position, extent in enumerate(extents))


@semantics.register
def _cast(op: tensor.CastOp, b: Backend, x: Tensor) -> Tensor:
    return as_declared(op, b, x)


@semantics.register
def _collapse(op: tensor.CollapseShapeOp, b: Backend, x: Tensor) -> Tensor:
    own = b.shape(x)
    groups = [[dim.value.data for dim in group] for group in op.reassociation]
    if any(dim >= len(own) for group in groups for dim in group):
        raise AscendError(f"joins the dimensions {groups} of a tensor of rank {len(own)}")
    shape = tuple(product(own[dim] for dim in group) for group in groups)
    return as_declared(op, b, b.reshape(x, shape))


@semantics.register
def _expand(op: tensor.ExpandShapeOp, b: Backend, x: Tensor, *dynamic: Size) -> Tensor:
    return b.reshape(x, mixed(dynamic, op.static_output_shape.get_values())[0])


@semantics.register
def _reshape(op: tensor.ReshapeOp, b: Backend, x: Tensor, extents: Tensor) -> Tensor:
    static = enumerate(static_shape(op.result))
    return b.reshape(x, tuple(b.element(extents, (dim,)) if n is None else n for dim, n in static))


# Elements and slices


@semantics.register
def _extract(op: tensor.ExtractOp, b: Backend, x: Tensor, *position: Size) -> Value:
    if is_scalar(op.result):
        return b.element(x, position)
    return b.reshape(b.slice(x, position, (1,) * len(position)), ())


@semantics.register
def _insert(op: tensor.InsertOp, b: Backend, x: Value, into: Tensor, *position: Size) -> Tensor:
    element = b.reshape(as_tensor(b, x, dtype_of(op.scalar)), (1,) * len(position))
    return b.insert(into, element, position)


def _block_of(op: Any, dynamic: Sequence[Size]) -> tuple[Shape, list[Linear]]:
    """The extents of a slice, and its indices into the whole tensor."""
    lists = (op.static_offsets, op.static_sizes, op.static_strides)
    offsets, shape, steps = mixed(dynamic, *(static.get_values() for static in lists))
    pairs = enumerate(zip(offsets, steps, strict=True))
    return shape, [Linear.along(dim, len(shape), offset, step) for dim, (offset, step) in pairs]


@semantics.register
def _extract_slice(op: tensor.ExtractSliceOp, b: Backend, x: Tensor, *dynamic: Size) -> Tensor:
    shape, indices = _block_of(op, dynamic)
    # The result's type may leave out extents of 1.
    wanted, kept = list(op.result.type.get_shape()), []
    for extent, static in zip(shape, op.static_sizes.get_values(), strict=True):
        if static != 1 or wanted[len(kept) : len(kept) + 1] == [1]:
            kept.append(extent)
    return b.reshape(b.broadcast(view(b, x, indices, shape), shape), tuple(kept))


@semantics.register
def _insert_slice(
    op: tensor.InsertSliceOp, b: Backend, x: Tensor, into: Tensor, *dynamic: Size
) -> Tensor:
    shape, indices = _block_of(op, dynamic)
    if len(b.shape(x)) == len(shape):
        b.require(are_equal(b.shape(x), shape), "has a source {} for a slice {}", b.shape(x), shape)
    x = b.reshape(x, shape)
    if all(index.steps[dim] == 1 for dim, index in enumerate(indices)):
        return b.insert(into, x, tuple(index.offset for index in indices))
    return b.write(into, x, *strided(b, into, indices, shape))


@semantics.register
def _concat(op: tensor.ConcatOp, b: Backend, *pieces: Tensor) -> Tensor:
    return as_declared(op, b, b.concat(pieces, op.dim.value.data))
