"""`ascir-optimize`: the graph passes, in autofuse's order."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ...numerics.errors import AscendError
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
from .unify_concat_inputs import UnifyConcatInputs
from .unify_dtypes import UnifyDtypes


@dataclass(frozen=True)
class Optimize(AscendPass):
    """Run autofuse's graph passes in its order. The options go to the passes that have them."""

    name = "ascir-optimize"

    keep_rounding: bool = False
    """Leave out what drops a rounding, which makes the pipeline exact."""
    allow_lossy: bool = False
    pre_process: bool = True
    """Improve precision and broadcast scalars first, as autofuse does only for Inductor."""
    blacklist: tuple[str, ...] = ()

    @property
    def contract(self) -> Contract:
        return Contract.EXACT if self.keep_rounding else Contract.EXCESS_PRECISION

    def passes(self) -> list[AscendPass]:
        """Return the passes that the pipeline applies, in order."""
        lossy = self.allow_lossy
        if self.blacklist and (self.keep_rounding or not self.pre_process):
            cause = "'blacklist' is for ascir-improve-precision, which the other options leave out"
            raise AscendError(cause, self.name)
        pre_process = ImprovePrecision(lossy, self.blacklist), BroadcastScalars()
        steps = (
            MergeSubgraphs(),
            RemoveDanglingNodes(),
            *(pre_process if self.pre_process else ()),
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
            UnifyConcatInputs(),
        )
        return [step for step in steps if step.contract in (Contract.EXACT, self.contract)]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        refuse_scheduled(op, self.name)
        for step in self.passes():
            step.apply(ctx, op)
