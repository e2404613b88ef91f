"""Reading a tensor at every point of a loop nest at once.

The result is *lanes*: a tensor with a dimension for each loop, of extent 1 where it does not vary.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from ....dialects.ascend.shapes import dense_strides
from ....dialects.ascend.sizes import Shape, Size, all_of, any_of, at_most, product, total
from ....numerics import maths
from ....numerics.dtypes import I8, I64
from ...backend import Backend, Tensor
from ...bounds import is_empty, reach
from ..composites import positions
from .arithmetic import chosen, compared


@dataclass(frozen=True)
class Linear:
    """An index that is `offset` at the first point, and grows by a step along each loop."""

    offset: Size
    steps: Shape

    @staticmethod
    def along(loop: int, rank: int, offset: Size = 0, step: Size = 1) -> Linear:
        """Return the index that follows one of `rank` loops, from `offset` in steps of `step`."""
        return Linear(offset, tuple(step if other == loop else 0 for other in range(rank)))

    def __add__(self, other: Linear) -> Linear:
        steps = zip(self.steps, other.steps, strict=True)
        return Linear(self.offset + other.offset, tuple(a + b for a, b in steps))

    def __mul__(self, factor: Size) -> Linear:
        return Linear(self.offset * factor, tuple(step * factor for step in self.steps))

    def loops(self, shape: Shape) -> list[int]:
        """Return the loops along which the index changes, in a nest of `shape`."""
        return [n for n, step in enumerate(self.steps) if step != 0 and shape[n] != 1]

    def lies_within(self, extent: Size, shape: Shape) -> Size:
        """Return the condition that the index is from 0 to `extent - 1` at every point."""
        first, last = reach(self.offset, shape, self.steps)
        return any_of([all_of([at_most(0, first), at_most(last, extent - 1)]), is_empty(shape)])

    def lanes(self, b: Backend, shape: Shape) -> Tensor:
        """Return the index at every point of a nest of `shape`, as i64 lanes."""
        terms = []
        for loop in self.loops(shape):
            term, step = positions(b, shape, loop), self.steps[loop]
            terms.append(term if step == 1 else _on_indices(b, maths.multiply, term, step))
        if not terms:
            return b.size_value(self.offset)
        moved = reduce(lambda x, y: b.map(maths.add, [x, y], I64), terms)
        return moved if self.offset == 0 else _on_indices(b, maths.add, moved, self.offset)


def _on_indices(b: Backend, function: object, x: Tensor, size: Size) -> Tensor:
    return b.map(function, [x, b.size_value(size)], I64)  # pyright: ignore[reportArgumentType]


def with_rank(b: Backend, x: Tensor, rank: int) -> Tensor:
    """Return `x` with `rank` dimensions. Lanes that are the same everywhere may have none."""
    return x if b.shape(x) else b.reshape(x, (1,) * rank)


def regrouped(b: Backend, x: Tensor, groups: Sequence[Sequence[int]]) -> Tensor:
    """Return `x` with each group of its dimensions merged. Any in no group must have extent 1."""
    shape, order = b.shape(x), [dim for group in groups for dim in group]
    order += [dim for dim in range(len(shape)) if dim not in order]
    extents = tuple(product(shape[dim] for dim in group) for group in groups)
    return b.reshape(b.transpose(x, order), extents)


def ungrouped(b: Backend, x: Tensor, loops: Sequence[int], shape: Shape) -> Tensor:
    """Return lanes from a tensor whose elements run along `loops`, in that order."""
    x = b.reshape(x, tuple(shape[loop] for loop in loops))
    x = b.transpose(x, sorted(range(len(loops)), key=loops.__getitem__))
    return b.reshape(x, tuple(n if loop in loops else 1 for loop, n in enumerate(shape)))


def holds_throughout(b: Backend, truths: Tensor) -> Size:
    """Return the condition that every element of `truths` is true."""
    rank = len(b.shape(truths))
    # A failure is -1, so the check passes on a backend that takes any small number for an element.
    marks = chosen(b, truths, b.constant(0, I8), b.constant(-1, I8))
    return at_most(0, b.element(b.reduce(marks, "min", range(rank)), (0,) * rank))


def strided(b: Backend, x: Tensor, indices: Sequence[Linear], shape: Shape) -> tuple[Size, Shape]:
    """Return the offset and the strides of `x[indices]` in memory, after a bounds check."""
    own = b.shape(x)
    for dim, (index, extent) in enumerate(zip(indices, own, strict=True) if own[1:] else ()):
        message = f"reaches from {{}} to {{}} in dimension {dim} of a tensor of shape {{}}"
        ends = reach(index.offset, shape, index.steps)
        b.require(index.lies_within(extent, shape), message, *ends, own)
    scaled = [index * stride for index, stride in zip(indices, dense_strides(own), strict=True)]
    steps = (total(index.steps[loop] for index in scaled) for loop in range(len(shape)))
    return total(index.offset for index in scaled), tuple(steps)


def view(b: Backend, x: Tensor, indices: Sequence[Linear], shape: Shape) -> Tensor:
    """Return `x[indices]` as lanes: by a slice where that will do, else by a strided read."""
    moves = [(index, loop) for index in indices for loop in index.loops(shape)]
    loops = [loop for _, loop in moves]
    is_block = len(set(loops)) == len(loops) and all(len(x.loops(shape)) < 2 for x in indices)
    if is_block and all(index.steps[loop] == 1 for index, loop in moves):
        extents = tuple(product(shape[loop] for loop in index.loops(shape)) for index in indices)
        block = b.slice(x, tuple(index.offset for index in indices), extents)
        return ungrouped(b, block, loops, shape)
    offset, strides = strided(b, x, indices, shape)
    return b.read(x, offset, tuple(n if k in loops else 1 for k, n in enumerate(shape)), strides)


def extract(
    b: Backend, x: Tensor, indices: Sequence[Linear | Tensor], shape: Shape, mask: Tensor = None
) -> Tensor:
    """Return `x[indices]` as lanes, where some of the indices may be lanes themselves.

    Where `mask` is false, an index may be out of range.
    """
    own, indices = b.shape(x), list(indices)
    for dim, index in enumerate([] if mask is None else indices):
        if not isinstance(index, Linear) or index.lies_within(own[dim], shape) != 1:
            lanes = index.lanes(b, shape) if isinstance(index, Linear) else index
            indices[dim] = chosen(b, mask, lanes, b.constant(0, I64))
    free = [dim for dim, index in enumerate(indices) if not isinstance(index, Linear)]
    if not free:
        return view(b, x, indices, shape)
    # Each dimension that is indexed by data becomes a leading loop. Those are merged into one,
    # along which a single gather picks.
    count, wider = len(free), (*(own[dim] for dim in free), *shape)
    spanning = [
        Linear.along(free.index(dim), len(wider))
        if dim in free
        else Linear(index.offset, (0,) * count + index.steps)
        for dim, index in enumerate(indices)
    ]
    table = view(b, x, spanning, wider)
    table = b.reshape(table, (product(wider[:count]), *b.shape(table)[count:]))
    picks = [with_rank(b, indices[dim], len(shape)) for dim in free]
    return _gathered(b, table, _flat_index(b, picks, wider[:count]))


def _flat_index(b: Backend, indices: Sequence[Tensor], extents: Shape) -> Tensor:
    flat = None
    for index, extent in zip(indices, extents, strict=True):
        # A gather would count a negative index from the end.
        is_natural = compared(b, "ge", index, b.constant(0, I64))
        b.require(holds_throughout(b, is_natural), "has a negative index")
        if len(indices) > 1:  # This gather refuses an index that the flat one would hide.
            index = b.reshape(b.gather(b.iota(extent), b.flat(index), 0), b.shape(index))
        if flat is not None:
            index = b.map(maths.add, [_on_indices(b, maths.multiply, flat, extent), index], I64)
        flat = index
    return flat


def _gathered(b: Backend, table: Tensor, index: Tensor) -> Tensor:
    """Gather from `table`, whose first dimension `index` picks from and whose others are lanes."""
    _, *own = b.shape(table)
    shared = [loop for loop, extent in enumerate(own) if extent != 1]
    others = [loop for loop, extent in enumerate(own) if extent == 1]
    shape = tuple(m if n == 1 else n for m, n in zip(b.shape(index), own, strict=True))
    table = regrouped(b, table, [[0], *([loop + 1] for loop in shared)])
    index = regrouped(b, index, [others, *([loop] for loop in shared)])
    index = b.broadcast(index, (b.shape(index)[0], *b.shape(table)[1:]))
    return ungrouped(b, b.gather(table, index, 0), [*others, *shared], shape)
