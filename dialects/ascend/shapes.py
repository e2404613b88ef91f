"""Arithmetic on shapes and strides, whose extents may hold symbols."""

from collections.abc import Iterable
from typing import TypeVar

from .sizes import Shape, Size, apply, total

_T = TypeVar("_T")


def align(size: Size, unit: Size) -> Size:
    """`size` rounded up to a multiple of `unit`."""
    return apply("ceildiv", size, unit) * unit


def dense_strides(shape: Iterable[Size]) -> Shape:
    """Row-major strides, with 0 where the extent is 1, as AscIR writes them."""
    strides: list[Size] = []
    step: Size = 1
    for extent in reversed(tuple(shape)):
        strides.append(0 if extent == 1 else step)
        step *= extent
    return tuple(reversed(strides))


def swap_last_two(items: Iterable[_T], when: bool = True) -> tuple[_T, ...]:
    """Return the extents or axes of a matrix with the last two exchanged, if `when` is true."""
    listed = tuple(items)
    return (*listed[:-2], *reversed(listed[-2:])) if when else listed


def span(shape: Shape, strides: Shape, offset: Size = 0) -> Size:
    """How many elements a buffer needs to hold a view. A symbolic stride counts as positive."""
    if 0 in shape:
        return 0
    reaches = (
        (extent - 1) * stride
        for extent, stride in zip(shape, strides, strict=True)
        if not (isinstance(stride, int) and stride < 0)
    )
    return total((offset, 1, *reaches))
