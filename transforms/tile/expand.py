"""PyPTO's ExpandFunction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects.ascend.attributes import format_list
from ...dialects.ascend.locations import errors_at
from ...dialects.ascend.types import dtype_in, static_shape
from ...dialects.tile import matmul, reduce
from ...dialects.tile.base import TileOp
from ...numerics.dtypes import BOOL
from ...numerics.errors import AscendError
from ..base import AscendPass, Contract, rewrite
from . import tilings
from .tiler import Tiler, shape_of
from .valid_shapes import valid_shapes

_UNCUT = 1 << 62


@dataclass(frozen=True)
class Expand(AscendPass):
    """Computes each op tile by tile. `vec` and `cube` serve the ops that carry no tile shape."""

    name = "tile-expand"
    CONTRACT = Contract.REASSOCIATES
    vec: tuple[int, ...] = ()
    cube: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        try:
            _check_tiles(self.vec, self.cube)
        except AscendError as error:
            raise AscendError(error.cause, self.name) from None

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        tiler = Tiler(valid_shapes(op))
        rewrite(op, ComputeTiles(self, tiler))
        # Backwards, so that a value is assembled only if something still reads it whole.
        rewrite(op, AssembleTiles(tiler), reverse=True)


def _check_tiles(vec: Sequence[int], cube: Sequence[int]) -> None:
    if cube and len(cube) not in (6, 7):
        raise AscendError(f"needs m0,m1,k0,k1,n0,n1 for a cube tile, not {format_list(cube)}")
    for tile in (vec, cube):
        if any(extent < 1 for extent in tile):
            raise AscendError(f"needs positive extents for a tile, not {format_list(tile)}")


@dataclass
class ComputeTiles(RewritePattern):
    """Puts the ops that compute an op's tiles in front of it."""

    options: Expand
    tiler: Tiler

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: TileOp, rewriter: PatternRewriter) -> None:
        t = self.tiler
        if not op.results or not all(result in t.valid for result in op.results):
            return
        if not all(all(static_shape(value)) for value in (*op.tensors, *op.results)):
            return
        t.op, t.rewriter = op, rewriter
        with errors_at(op):
            if isinstance(op, matmul.Matmul):
                tilings.tile_product(t, op, self._cube(op))
            elif isinstance(op, reduce.Reduction) and dtype_in(op.x) is not BOOL:
                tilings.tile_reduction(t, op, self._vec(op, len(shape_of(op.x))))
            elif isinstance(op, reduce.ArgOnly):
                tilings.tile_search(t, op, self._vec(op, len(shape_of(op.x))))
            elif isinstance(op, reduce.Scan) and dtype_in(op.x) is not BOOL:
                tilings.tile_scan(t, op, self._vec(op, len(shape_of(op.x))))
            elif space := op.iteration_space():
                tilings.tile_independent(t, op, space, self._vec(op, space.depth))

    def _vec(self, op: TileOp, depth: int) -> Sequence[int]:
        """Return the tile shape for `depth` loops, and note it for the new ops.

        A longer one loses its last entries, and a shorter one leaves the first axes whole.
        """
        if not (vec := op.vec or self.options.vec):
            raise AscendError("has no tile shape; give one, as in tile-expand{vec=8,32}")
        _check_tiles(vec, ())
        self.tiler.tile_clause = {"vec": vec}
        return (*[_UNCUT] * (depth - len(vec)), *vec[:depth])

    def _cube(self, op: TileOp) -> Sequence[int]:
        if not (cube := op.cube or self.options.cube):
            raise AscendError(
                "has no tile shape; give one, as in tile-expand{cube=16,16,32,64,32,32}"
            )
        _check_tiles((), cube)
        self.tiler.tile_clause = {"cube": cube}
        return cube


@dataclass
class AssembleTiles(RewritePattern):
    """Replaces an op whose tiles are computed."""

    tiler: Tiler

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: TileOp, rewriter: PatternRewriter) -> None:
        t = self.tiler
        if op.results and op.results[0] in t.tiles:
            t.op, t.rewriter = op, rewriter
            with errors_at(op):
                results = [t.assembled(result) if result.uses else None for result in op.results]
            rewriter.replace(op, [], results)
