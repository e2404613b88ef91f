"""Arithmetic on valid extents, in one form so that equal extents compare equal."""

from __future__ import annotations

from functools import lru_cache

from ..ascend.sizes import Expr, Shape, Size, apply

_LONGEST = 2000


@lru_cache(1 << 15, typed=True)
def clamp(extent: Size, capacity: Size | None) -> Size:
    """Return `extent`, kept within 0 and `capacity`. A clamp of a clamp becomes a single one."""
    if isinstance(extent, int) and isinstance(capacity, int):
        return max(min(extent, capacity), 0)
    while isinstance(capacity, int | None) and (bounded := _split_bound(extent)):
        op, inner, bound, shift = bounded
        if op == "min":
            capacity = bound + shift if capacity is None else min(capacity, bound + shift)
        elif bound + shift > 0:
            break
        extent = inner + shift
    if isinstance(capacity, int) and capacity <= 0:
        return 0
    return apply("max", extent if capacity is None else apply("min", extent, capacity), 0)


def or_unknown(extents: Shape, unknown: Expr) -> Shape:
    """Return `extents`, with `unknown` for any whose expression has grown too long.

    Each view at a symbolic offset nests an extent deeper, so a chain of views would take quadratic
    time without this.
    """
    return tuple(unknown if len(repr(extent)) > _LONGEST else extent for extent in extents)


def plus(a: Shape, b: Shape) -> Shape:
    """Return the sums of two lists of sizes, axis by axis."""
    return tuple(m + n for m, n in zip(a, b, strict=True))


def minus(a: Shape, b: Shape) -> Shape:
    """Return the differences of two lists of sizes, axis by axis."""
    return tuple(m - n for m, n in zip(a, b, strict=True))


def _split_bound(size: Size) -> tuple[str, Size, int, int] | None:
    """The parts of `min(inner, bound) + shift`, or of the same with `max`."""
    shift = 0
    if isinstance(size, Expr) and size.op == "+" and len(size.args) == 2:
        size, shift = size.args
    if isinstance(size, Expr) and size.op in ("min", "max") and len(size.args) == 2:
        inner, bound = size.args
        if isinstance(inner, int):
            inner, bound = bound, inner
        if isinstance(bound, int) and isinstance(shift, int):
            return size.op, inner, bound, shift
    return None
