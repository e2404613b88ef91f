"""Tile sizes for one loop nest: as large as the buffer allows, while every core has work."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import prod
from typing import NamedTuple, TypeAlias

from xdsl.ir import Operation

from ...dialects.ascend.algebra import provably_equal
from ...dialects.ascend.shapes import align
from ...dialects.ascend.sizes import Size, apply, substitute, symbols_in, total
from ...dialects.ascir.loop_nest import Item, Loop
from ...dialects.ascir.memory import Access
from ...dialects.ascir.reduce import ReduceOp
from ...dialects.ascir.scheduled_ops import (
    reduced_axes,
    tensors_among,
    tiled_views,
    varying_extents,
    whole_axes,
)
from ...dialects.ascir.tile_layouts import aligned_strides, block_elements, tile_bytes
from ...dialects.ascir.types import TensorType, tensor_of
from .buffers import allocate, largest
from .ordering import Phase, phases, varies_along

_ROW = 16
"""Elements along an axis that is innermost in memory, below which copies waste their blocks."""
_STEP = 4
"""Rows that one step of a reduce should take at least."""
_LEAST_SHARE = 4096
"""Elements of a tile, below which it is not cut further for the sake of idle cores."""
_ROUND = 32

Tiles: TypeAlias = dict[int, Size]


@dataclass(frozen=True)
class Target:
    ub_bytes: int
    cores: int
    sizes: Mapping[str, int] = field(default_factory=dict)
    """The most that a symbol will be. It lets an axis of that extent be held whole."""


class Tiling(NamedTuple):
    extents: Mapping[int, Size]
    """Of the axes that the nest's tensors lie on, outermost first."""
    tiles: Mapping[int, Size]
    """Of the axes that are cut, where 1 is a plain loop. The others are held whole."""
    stepped: set[int]
    """The reduced axes whose loop merges partial results."""


class Nest:
    """Ops that exchange tiles, and what they allow on each axis."""

    def __init__(self, ops: Sequence[Operation]) -> None:
        self.ops = ops
        self.reduces = [op for op in ops if isinstance(op, ReduceOp)]
        views = list(dict.fromkeys(view for op in ops for view in tiled_views(op)))
        widest = max(views, key=lambda view: len(varying_extents(view))).axes
        others = sorted({axis for view in views for axis in view.axes} - set(widest))
        self.extents: dict[int, Size] = dict.fromkeys([*others, *widest], 1)
        self.whole = {axis for op in ops for axis in whole_axes(op)}
        for view in views:
            for axis, extent in varying_extents(view).items():
                if self.extents[axis] == 1:
                    self.extents[axis] = extent
                elif not provably_equal(self.extents[axis], extent):
                    self.whole.add(axis)
        self.whole.update(axis for axis, extent in self.extents.items() if extent in (0, 1))
        for op in self.reduces:
            # A loop that a reduce does not lie on would count as one of its steps.
            self.whole.update(self.extents.keys() - tensor_of(op.x).axes)
        self.reduced = {axis for op in self.reduces for axis in reduced_axes(op)}

    def surplus_axes(self, op: ReduceOp) -> list[int]:
        """The leading axes that keep `op`'s operand from being one kept and one reduced group."""
        groups = groupby(varying_extents(tensor_of(op.x)), reduced_axes(op).__contains__)
        return [axis for group in [list(axes) for _, axes in groups][:-2] for axis in group]

    def needs_regrouping(self, op: ReduceOp) -> bool:
        return any(axis in self.whole or axis in self.reduced for axis in self.surplus_axes(op))

    def steppable_axes(self) -> set[int]:
        """Reduced axes that one loop can step through, as nothing needs them after the reduces."""
        axes = next(filter(None, map(reduced_axes, self.reduces)), set()) - self.whole
        for op in self.reduces:
            axes -= varying_extents(tensor_of(op.x)).keys() - reduced_axes(op)
        if any(axes & reduced_axes(op) not in (axes, set()) for op in self.reduces):
            return set()
        late = (op for op, phase in phases(self.ops, axes).items() if phase is Phase.AFTER)
        return set() if any(varies_along(op, axes) for op in late) else axes

    def tiling(self, target: Target, *, guess: bool = False) -> Tiling | None:
        """The tiles for this nest.

        `None` if no tiles fit. With `guess`, an unknown extent that is held whole is small.
        """
        searches = [_Search(self, target, set(), guess)]
        for row in (_ROW, 1):
            if found := searches[0].run(row):
                return found
            if row == _ROW and (stepped := self.steppable_axes()):
                searches.append(_Search(self, target, stepped, guess))
            if searches[1:] and (found := searches[1].run(row)):
                return found
        return None

    def least_bytes(self, target: Target) -> Size:
        search = _Search(self, target, self.steppable_axes(), True)
        return search.bytes(dict.fromkeys(search.cut, 1))


class _Search:
    def __init__(self, nest: Nest, target: Target, stepped: set[int], guess: bool) -> None:
        self.nest, self.target, self.stepped = nest, target, stepped
        held = nest.whole | (nest.reduced - stepped)
        self.cut = [axis for axis in nest.extents if axis not in held]
        self.looped = {axis for op in nest.reduces for axis in nest.surplus_axes(op)}
        self.slots = self._slots()
        views = {view for slot in self.slots for view in slot[1]}
        unknown = symbols_in(n for v in views for a, n in varying_extents(v).items() if a in held)
        self.rows_vary = not unknown <= target.sizes.keys()
        self.known = {**dict.fromkeys(unknown if guess else (), 1), **target.sizes}

    def _slots(self) -> Counter[tuple[int, tuple[TensorType, ...]]]:
        """How many slots there are of each number of copies and each set of tensors."""
        phase = phases(self.nest.ops, self.stepped)
        before, during, after = ([op for op in phase if phase[op] is each] for each in Phase)
        items: list[Item] = [*before, Loop("steps", [*during]), *after]
        values = (v for op in (*before, *during, *after) for v in tensors_among(op.results))
        return Counter(
            (slot.copies, tuple(dict.fromkeys(map(tensor_of, slot.values))))
            for group in allocate(items, values)
            for slot in group
        )

    def bytes(self, tiles: Tiles) -> Size:
        def need(view: TensorType) -> Size:
            extents = [tiles.get(axis, extent) for axis, extent in varying_extents(view).items()]
            strides = aligned_strides(extents, view.dtype)
            return substitute(tile_bytes(extents, strides, view.dtype), self.known)

        return total(
            largest(map(need, views)) * copies * count
            for (copies, views), count in self.slots.items()
        )

    def _fits(self, tiles: Tiles) -> bool:
        need = self.bytes(tiles)
        return isinstance(need, int) and need <= self.target.ub_bytes

    def run(self, row: int) -> Tiling | None:
        """Start from the least tiles, and grow them from the innermost axis outwards."""
        extents = self.nest.extents
        growing = [axis for axis in self.cut if axis not in self.looped]
        accessed = (
            list(varying_extents(op.view)) for op in self.nest.ops if isinstance(op, Access)
        )
        innermost = {axes[-1] for axes in accessed if axes[1:]}
        tiles: Tiles = dict.fromkeys(self.cut, 1)
        for axis in [axis for axis in growing if axis in self.stepped][-1:]:
            tiles[axis] = _at_most(min(row, _STEP), extents[axis])
        tiles.update({a: _at_most(row, extents[a]) for a in growing if a in innermost})
        if not self._fits(tiles):
            return None
        rows_vary = self.rows_vary
        while growing:
            extent = extents[axis := growing.pop()]
            if rows_vary:
                tiles[axis] = self._as_many_rows_as_fit(tiles, axis)
                break
            tiles[axis] = self._largest_tile(tiles, axis)
            if rows_vary := not isinstance(extent, int) and bool(growing) and tiles[axis] != 1:
                tiles[axis] = apply("min", extent, tiles[axis])
            elif tiles[axis] != extent:
                break
        cut = {axis: tile for axis, tile in tiles.items() if tile != extents[axis]}
        if self.stepped and self.stepped.isdisjoint(cut):
            cut[axis] = tiles[axis := min(self.stepped)]  # the slots were shared out for a loop
        return Tiling(extents, cut, self.stepped)

    def _largest_tile(self, tiles: Tiles, axis: int) -> int:
        least, extent = tiles[axis], self.nest.extents[axis]
        assert isinstance(least, int)
        most = _at_most(self.target.ub_bytes, extent)
        if axis not in self.stepped:
            most = min(most, max(least, self._share(tiles, axis)))

        def overflows(tile: int) -> bool:
            return not self._fits({**tiles, axis: tile})

        if overflows(most):
            most = bisect_left(range(most), True, least, key=overflows) - 1
        return most if most == extent or most < _ROUND else most // _ROUND * _ROUND

    def _share(self, tiles: Tiles, axis: int) -> int:
        """The largest tile that leaves one for each core."""
        extents = {a: n for a, n in self.nest.extents.items() if isinstance(n, int)}
        if len(extents) < len(self.nest.extents):
            return self.target.ub_bytes
        share = max(_LEAST_SHARE, -(-prod(extents.values()) // self.target.cores))
        others = (
            n if a in self.stepped else tiles.get(a, n) for a, n in extents.items() if a != axis
        )
        return share // max(1, prod(n for n in others if isinstance(n, int)))

    def _as_many_rows_as_fit(self, tiles: Tiles, axis: int) -> Size:
        """An expression in the unknown length of a row, as if every tensor had the longest."""
        views = {view for _, views in self.slots for view in views}
        in_tiles = [
            [a for a in varying_extents(v) if a == axis or tiles.get(a) != 1] for v in views
        ]
        if not views or any(axes[1:] and axes[-1] == axis for axes in in_tiles):
            return tiles[axis]
        padded = {axes[-1] for axes in in_tiles if axes}
        unit = max(block_elements(view.dtype) for view in views)
        row: Size = 1
        for other in self.nest.extents.keys() - {axis}:
            extents = (
                varying_extents(view)[other] for view in views if other in varying_extents(view)
            )
            extent = tiles.get(other) or largest(extents) or 1
            row *= align(extent, unit) if other in padded else extent
        row = row if padded - {axis} else row * unit
        per_element = sum(
            max(view.dtype.itemsize for view in views) * copies * count
            for (copies, views), count in self.slots.items()
        )
        extent = self.nest.extents[axis]
        most = extent if axis in self.stepped else apply("ceildiv", extent, self.target.cores)
        rows = self.target.ub_bytes // per_element // row
        return 1 if most == 1 else apply("max", 1, apply("min", most, rows))


def _at_most(limit: int, extent: Size) -> int:
    return min(limit, extent) if isinstance(extent, int) else limit
