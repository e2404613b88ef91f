"""Checks on shapes, dtypes and views. A size that is still symbolic passes."""

import math
from collections.abc import Sequence

from ...dialects.ascend.attributes import format_list
from ...dialects.ascend.sizes import Shape, Size, apply, span
from ...numerics.dtypes import DType
from ...numerics.errors import AscendError
from ...numerics.limits import MAX_RANK, SURELY_ALLOWED_BYTES, TENSOR_BYTES


def _below(a: Size, b: Size) -> bool:
    return isinstance(a, int) and isinstance(b, int) and a < b


def differ(a: Sequence[Size], b: Sequence[Size]) -> bool:
    return len(a) != len(b) or any(_below(m, n) or _below(n, m) for m, n in zip(a, b, strict=True))


def check_shape(shape: Shape, dtype: DType, what: str = "the result") -> None:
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
    """Moves copy encodings, so they cannot mix dtypes."""
    for other in others:
        if other is not first:
            raise AscendError(f"cannot put {first} and {other} elements into one tensor")


def check_real(*dtypes: DType) -> None:
    for dtype in dtypes:
        if dtype.kind == "complex":
            raise AscendError(
                f"cannot compute in {dtype}, which is only moved, or cast by 'ascend.cast'"
            )


def broadcast_shape(shapes: Sequence[Shape]) -> Shape:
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


def check_block(verb: str, offsets: Shape, shape: Shape, room: Shape) -> None:
    if not len(offsets) == len(shape) == len(room) or (
        0 not in shape
        and any(
            _below(offset, 0) or _below(limit, offset + extent)
            for offset, extent, limit in zip(offsets, shape, room, strict=True)
        )
    ):
        raise AscendError(
            f"{verb} a block {format_list(shape)} at {format_list(offsets)}, "
            f"outside a tensor of shape {format_list(room)}"
        )


def check_view(verb: str, offset: Size, shape: Shape, strides: Shape, length: Size) -> None:
    if 0 in shape:
        return
    backward = (
        (n - 1) * stride for n, stride in zip(shape, strides, strict=True) if _below(stride, 0)
    )
    first, last = sum(backward, offset), span(shape, strides, offset) - 1
    if _below(first, 0) or _below(length - 1, last):
        raise AscendError(
            f"{verb} elements {first} to {last}, outside a buffer of {length} elements"
        )


def common_block(*shapes: Shape) -> Shape:
    return tuple(apply("min", *extents) for extents in zip(*shapes, strict=True))
