"""`tile-compile`: the graph passes, in PyPTO's order."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ..base import AscendPass, Contract
from .auto_cast import AutoCast
from .dtype_support import ReleasePass
from .duplicate_views import DuplicateViews
from .eliminate_common_ops import EliminateCommonOps
from .expand import Expand
from .merge_views import MergeViews
from .remove_redundant import RemoveRedundantOps, RemoveRedundantReshapes


@dataclass(frozen=True)
class Compile(ReleasePass):
    """Turn a tensor graph into a tile graph. Options go to `tile-auto-cast` and `tile-expand`."""

    name = "tile-compile"
    CONTRACT = Contract.REASSOCIATES
    keep_rounding: bool = False
    vec: tuple[int, ...] = ()
    cube: tuple[int, ...] = ()

    def passes(self) -> list[AscendPass]:
        """Return the passes that the pipeline applies, in order."""
        return [
            RemoveRedundantReshapes(),
            AutoCast(release=self.release, keep_rounding=self.keep_rounding),
            Expand(vec=self.vec, cube=self.cube),
            MergeViews(),
            DuplicateViews(),
            RemoveRedundantOps(),
            EliminateCommonOps(),
        ]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for step in self.passes():
            step.apply(ctx, op)
