"""`ascir-optimize`: the graph passes, in autofuse's order."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ..base import AscendPass, Contract
from .add_leading_axis import AddLeadingAxis, ExpandScalars
from .broadcast_scalars import BroadcastScalars, BroadcastStoredScalars
from .concat_to_stores import ConcatToStores
from .eliminate_transposes import EliminateTransposes
from .fold_broadcasts import FoldBroadcasts
from .fuse_softmax import FuseSoftmax
from .graph_pass import refuse_scheduled
from .improve_precision import ImprovePrecision
from .merge_axes import MergeAxes
from .merge_subgraphs import MergeSubgraphs
from .remove_dangling_nodes import RemoveDanglingNodes
from .remove_scalar_broadcasts import RemoveScalarBroadcasts
from .remove_zero_stride_axes import RemoveZeroStrideAxes
from .rewrite_masked_fill import RewriteMaskedFill
from .sink_casts import SinkCasts
from .split_to_loads import SplitToLoads
from .substitute_pow import SubstitutePow
from .unify_dtypes import UnifyDtypes


@dataclass(frozen=True)
class Optimize(AscendPass):
    name = "ascir-optimize"

    keep_rounding: bool = False
    """Leave out what drops a rounding, which makes the pipeline exact."""
    allow_lossy: bool = False

    @property
    def contract(self) -> Contract:
        return Contract.EXACT if self.keep_rounding else Contract.EXCESS_PRECISION

    def passes(self) -> list[AscendPass]:
        """The steps. Applying them one by one is applying the pipeline."""
        lossy = self.allow_lossy
        steps = (
            MergeSubgraphs(),
            RemoveDanglingNodes(),
            ImprovePrecision(allow_lossy=lossy),
            BroadcastScalars(),
            UnifyDtypes(keep_rounding=self.keep_rounding, allow_lossy=lossy),
            SubstitutePow(allow_lossy=lossy),
            BroadcastStoredScalars(),
            ExpandScalars(),
            RemoveScalarBroadcasts(),
            RewriteMaskedFill(),
            AddLeadingAxis(),
            FoldBroadcasts(),
            FuseSoftmax(),
            RemoveZeroStrideAxes(),
            MergeAxes(),
            SplitToLoads(),
            SinkCasts(allow_lossy=lossy),
            ConcatToStores(),
            EliminateTransposes(),
            RemoveZeroStrideAxes(),
            MergeAxes(),
        )
        return [step for step in steps if step.contract in (Contract.EXACT, self.contract)]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        refuse_scheduled(op, self.name)
        for step in self.passes():
            step.apply(ctx, op)
