"""What a tensor stands for while it is raised. Layout ops change these, and emit nothing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

from ...dialects.ascend.algebra import is_dense
from ...dialects.ascend.shapes import dense_strides
from ...dialects.ascend.sizes import Shape, Size, product
from .sketch import Loop, SketchOp

Loops: TypeAlias = Sequence[Loop | None]
"""One for each dimension; `None` where the extent is 1 or the elements repeat."""


@dataclass(frozen=True)
class InMemory:
    """A strided view of the buffer `node`."""

    shape: Shape
    node: SketchOp
    offset: Size
    strides: Shape

    @staticmethod
    def dense(shape: Shape, node: SketchOp) -> InMemory:
        return InMemory(shape, node, 0, dense_strides(shape))


@dataclass(frozen=True)
class Computed:
    """The result of `node`, with each dimension on one of `loops`, or repeated if on `None`."""

    shape: Shape
    node: SketchOp
    loops: tuple[Loop | None, ...]

    @staticmethod
    def on(loops: Loops, shape: Shape, node: SketchOp) -> Computed:
        """Return a view of `node` on `loops`.

        It repeats along those on which `node` does not lie.
        """
        varying = {loop.root for loop in node.extents}
        own = tuple(loop if loop and loop.root in varying else None for loop in loops)
        node.order = node.order or [loop for loop in own if loop]
        return Computed(shape, node, own)


@dataclass(frozen=True, eq=False)
class Written:
    """`base`, dense in a new buffer, with `piece` stored over it."""

    shape: Shape
    base: View
    piece: View
    offset: Size
    strides: Shape


@dataclass(frozen=True, eq=False)
class Reshaped:
    """`source` in a shape that it can get only by way of memory."""

    shape: Shape
    source: Computed | Written


View: TypeAlias = InMemory | Computed | Written | Reshaped
_View = TypeVar("_View", bound=View)


def repeated(node: SketchOp, shape: Shape) -> Computed:
    """Return the scalar `node`, repeated to fill `shape`."""
    return Computed(shape, node, (None,) * len(shape))


def node_of(x: View) -> SketchOp:
    """Return a node of `x`, which has the dtype in which `x` is held."""
    while isinstance(x, Written | Reshaped):
        x = x.piece if isinstance(x, Written) else x.source
    return x.node


def extents_of(loops: Loops, shape: Shape) -> dict[Loop, Size]:
    """Return the entry of `shape` for each loop, leaving out dimensions that have no loop."""
    return {loop: extent for loop, extent in zip(loops, shape, strict=True) if loop}


def without_ones(shape: Shape, items: Sequence[Any]) -> list[Any]:
    """Return the `items` of those dimensions of `shape` whose extent is not 1."""
    return [item for extent, item in zip(shape, items, strict=True) if extent != 1]


def rearranged(x: InMemory | Computed, shape: Shape, dims: Sequence[int | None]) -> View:
    """Return a view with the dimensions of `x` that `dims` names. `None` is one that repeats."""
    if isinstance(x, InMemory):
        strides = tuple(0 if dim is None else x.strides[dim] for dim in dims)
        return replace(x, shape=shape, strides=strides)
    return Computed(shape, x.node, tuple(None if dim is None else x.loops[dim] for dim in dims))


def varies(x: View, dim: int) -> bool:
    """Return whether the elements of `x` may differ along `dim`."""
    if isinstance(x, InMemory):
        return x.shape[dim] != 1 and x.strides[dim] != 0
    return x.loops[dim] is not None if isinstance(x, Computed) else x.shape[dim] != 1


def unloaded(x: _View) -> _View | InMemory:
    """Return the memory that `x` was loaded from if it is only a load, and else `x`."""
    if not isinstance(x, Computed) or (loaded := x.node.loaded) is None:
        return x
    steps = {loop.root: stride for loop, stride in zip(loaded.loops, loaded.strides, strict=True)}
    strides = tuple(steps[loop.root] if loop else 0 for loop in x.loops)
    return InMemory(x.shape, loaded.buffer, loaded.offset, strides)


def reshaped(x: InMemory | Computed | Written, shape: Shape) -> View | None:
    """Return `x` in another shape, or `None` if elements in memory would have to be moved."""
    if isinstance(x, Written):
        return x if shape == x.shape else Reshaped(shape, x)
    if isinstance(x, InMemory) and is_dense(x.shape, x.strides):
        return replace(x, shape=shape, strides=dense_strides(shape))
    if isinstance(x, Computed) and not any(x.loops):
        return repeated(x.node, shape)
    if without_ones(x.shape, x.shape) == without_ones(shape, shape):
        dims = iter(without_ones(x.shape, range(len(x.shape))))
        return rearranged(x, shape, [None if extent == 1 else next(dims) for extent in shape])
    if isinstance(x, Computed):
        return Reshaped(shape, x)
    strides = _regrouped_strides(x, shape)
    return None if strides is None else replace(x, shape=shape, strides=strides)


def _regrouped_strides(x: InMemory, shape: Shape) -> Shape | None:
    """Return strides for `shape`, if it cuts anew only dimensions that make one even walk."""
    walks: list[tuple[Size, Size]] = []
    for extent, stride in without_ones(x.shape, list(zip(x.shape, x.strides, strict=True))):
        is_continued = walks and walks[-1][1] == extent * stride
        walks.append((walks.pop()[0] * extent if is_continued else extent, stride))
    strides: list[Size] = []
    covered: Size = 1
    for extent in reversed(shape):
        strides.append(covered * walks[-1][1] if walks else 0)
        covered = product([covered, extent])
        if walks and covered == walks[-1][0]:
            walks.pop()
            covered = 1
    return None if walks else tuple(reversed(strides))
