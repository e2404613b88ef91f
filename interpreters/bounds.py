"""Checks on shapes and dtypes, and the conditions under which a view stays inside its tensor."""

import math
from collections.abc import Sequence
from functools import reduce

from ..dialects.ascend.attributes import format_list
from ..dialects.ascend.sizes import Shape, Size, all_of, any_of, apply, at_most, maximum, minimum
from ..numerics.dtypes import DType
from ..numerics.errors import AscendError
from ..numerics.limits import MAX_RANK, SURELY_ALLOWED_BYTES, TENSOR_BYTES


def _below(a: Size, b: Size) -> bool:
    return isinstance(a, int) and isinstance(b, int) and a < b


def differ(a: Sequence[Size], b: Sequence[Size]) -> bool:
    """Whether two shapes plainly differ. An extent that is still symbolic may equal any."""
    return len(a) != len(b) or any(_below(m, n) or _below(n, m) for m, n in zip(a, b, strict=True))


def check_shape(shape: Shape, dtype: DType, what: str = "the result") -> None:
    """Refuse a shape with too high a rank, a negative extent, or too many bytes."""
    known = [extent for extent in shape if isinstance(extent, int)]
    if len(shape) > MAX_RANK:
        raise AscendError(f"has rank {len(shape)}, over the limit of {MAX_RANK}")
    if known and min(known) < 0:
        raise AscendError(f"has a negative extent in the shape {format_list(shape)}")
    # An extent of 0 counts as 1: numpy refuses huge empty arrays too.
    size = math.prod(filter(None, known)) * dtype.itemsize
    if size > SURELY_ALLOWED_BYTES:
        TENSOR_BYTES.check(size, f"has {what} {dtype}{format_list(shape)}, which")


def check_alike(first: DType, *others: DType) -> None:
    """Refuse differing dtypes in one move, which copies encodings and converts nothing."""
    for other in others:
        if other is not first:
            raise AscendError(f"cannot put {first} and {other} elements into one tensor")


def check_real(*dtypes: DType) -> None:
    """Refuse complex dtypes, in which no op computes."""
    for dtype in dtypes:
        if dtype.kind == "complex":
            raise AscendError(
                f"cannot compute in {dtype}, which is only moved, or cast by 'ascend.cast'"
            )


def broadcast_shape(shapes: Sequence[Shape]) -> Shape:
    """Return the shape to which `shapes` broadcast, by numpy's rules."""
    result = shapes[0]
    for shape in shapes[1:]:
        if shape == result:
            continue
        rank = max(len(shape), len(result))
        pairs = list(zip(*((1,) * (rank - len(s)) + s for s in (result, shape)), strict=True))
        if any(1 not in pair and differ(pair[:1], pair[1:]) for pair in pairs):
            raise AscendError(f"cannot broadcast {' with '.join(map(format_list, shapes))}")
        result = tuple(n if m == 1 else m for m, n in pairs)
    return result


def are_equal(a: Sequence[Size], b: Sequence[Size]) -> Size:
    """The condition that two shapes are the same."""
    if len(a) != len(b):
        return 0
    return all_of(apply("eq", m, n) for m, n in zip(a, b, strict=True) if m != n)


def is_empty(shape: Shape) -> Size:
    """The condition that a tensor has no elements."""
    return any_of(at_most(extent, 0) for extent in shape)


def block_fits(offsets: Shape, shape: Shape, capacity: Shape) -> Size:
    """The condition that a block lies inside a tensor. An empty block lies anywhere."""
    if not len(offsets) == len(shape) == len(capacity):
        return 0
    inside = all_of(
        side
        for offset, extent, limit in zip(offsets, shape, capacity, strict=True)
        for side in (at_most(0, offset), at_most(offset + extent, limit))
    )
    return 1 if inside == 1 else any_of([inside, is_empty(shape)])


def reach(offset: Size, shape: Shape, strides: Shape) -> tuple[Size, Size]:
    """The first and the last element that a strided view touches, if it is not empty."""
    first = last = offset
    for extent, stride in zip(shape, strides, strict=True):
        first += (extent - 1) * minimum(stride, 0)
        last += (extent - 1) * maximum(stride, 0)
    return first, last


def common_block(*shapes: Shape) -> Shape:
    """Return the shape of the largest block that fits in each of `shapes`."""
    return tuple(reduce(minimum, extents) for extents in zip(*shapes, strict=True))
