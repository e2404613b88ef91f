"""Cutting tensors into tiles and putting them together again."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

from xdsl.ir import Attribute, SSAValue
from xdsl.pattern_rewriter import PatternRewriter

from ...dialects.ascend.sizes import Shape
from ...dialects.ascend.types import dtype_in, static_shape, tensor_type
from ...dialects.tile.base import TileOp
from ...dialects.tile.extents import clamp
from ...dialects.tile.views import AssembleOp, ViewOp
from ...numerics.dtypes import DType
from ...numerics.limits import OPS
from ..base import insert

_Op = TypeVar("_Op", bound=TileOp)


class Span(NamedTuple):
    """A range of `size` elements along one axis."""

    start: int
    size: int


Window: TypeAlias = tuple[Span, ...]
"""A block of a tensor, as a span on each axis."""
Tiles: TypeAlias = dict[Window, SSAValue]


def shape_of(value: SSAValue) -> tuple[int, ...]:
    """Return the extents of a value that is known to have no dynamic one."""
    return cast(tuple[int, ...], static_shape(value))


def whole(value: SSAValue) -> Window:
    """Return the window that covers all of `value`."""
    return tuple(Span(0, extent) for extent in shape_of(value))


def spans(within: Span, step: int) -> list[Span]:
    """Return runs of `step` that cover `within`; the last may be shorter."""
    OPS.check(within.size // step, "cutting it into tiles")
    end = within.start + within.size
    return [Span(start, min(step, end - start)) for start in range(within.start, end, step)]


def grid(*axes: Sequence[Span]) -> Iterator[Window]:
    """Return an iterator over each choice of one span on every axis, in row-major order."""
    OPS.check(math.prod(map(len, axes)), "cutting it into tiles")
    return itertools.product(*axes)


def tile_type(window: Window, dtype: DType) -> Attribute:
    return tensor_type([span.size for span in window], dtype)


def _offsets(window: Window) -> list[int] | None:
    starts = [span.start for span in window]
    return starts if any(starts) else None


@dataclass
class Tiler:
    """Holds the tiles that stand for each expanded value, and writes the ops for one `op`."""

    valid: Mapping[SSAValue, Shape]
    tiles: dict[SSAValue, Tiles] = field(default_factory=dict)
    count: int = 0
    op: TileOp = field(init=False)
    rewriter: PatternRewriter = field(init=False)
    tile_clause: dict[str, Any] = field(init=False)
    """The `vec` or `cube` clause of `op`, which each op that is emitted for it gets too."""

    def add(self, new: _Op) -> _Op:
        """Insert `new` in front of `op`, within the limit on ops, and return it."""
        self.count += 1
        OPS.check(self.count, "cutting the graph into tiles")
        return insert(self.rewriter, new, like=self.op)

    def emit(self, kind: type[_Op], *operands: SSAValue, **clauses: Any) -> _Op:
        """Build an op of this `kind` with the tile shape of `op`, insert it, and return it."""
        return self.add(kind(*operands, **{**clauses, **self.tile_clause}))

    def read(self, value: SSAValue, window: Window) -> SSAValue:
        """Return a window of `value`: the tile that was computed for it, or else a view."""
        if (tile := self.tiles.get(value, {}).get(window)) is not None:
            return tile
        if window == whole(value):
            return value
        type_ = tile_type(window, dtype_in(value))
        return self.add(ViewOp(value, at=_offsets(window), type=type_)).result

    def write(self, value: SSAValue, window: Window, tile: SSAValue) -> None:
        """Note that `tile` holds this window of `value`."""
        self.tiles.setdefault(value, {})[window] = tile

    def valid_in(self, window: Window) -> Shape | None:
        """Return the `valid` clause for a window of the op's first result, or `None` if whole."""
        result = self.op.results[0]
        if self.op.valid is None and self.valid[result] == shape_of(result):
            return None
        extents = zip(self.valid[result], window, strict=True)
        return tuple(clamp(extent - span.start, span.size) for extent, span in extents)

    def assembled(self, value: SSAValue) -> SSAValue:
        """Return the tiles of `value` as one tensor."""
        tiles = self.tiles[value]
        if (only := tiles.get(whole(value))) is not None:
            return only
        valid = None if self.valid[value] == shape_of(value) else self.valid[value]
        into = value
        for position, (window, tile) in enumerate(tiles.items()):
            chain: dict[str, Any] = {"into": into} if position else {"valid": valid}
            into = self.add(AssembleOp(tile, at=_offsets(window), type=value.type, **chain)).result
        return into
