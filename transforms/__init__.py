"""Pattern rewrites, analyses and lowerings."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from xdsl.passes import ModulePass

PASSES: dict[str, str] = {
    "ascend-tile-adds": "adds_tiling:TileAdds",
    "ascir-add-leading-axis": "ascir.add_leading_axis:AddLeadingAxis",
    "ascir-broadcast-scalars": "ascir.broadcast_scalars:BroadcastScalars",
    "ascir-broadcast-stored-scalars": "ascir.broadcast_scalars:BroadcastStoredScalars",
    "ascir-concat-to-stores": "ascir.concat_to_stores:ConcatToStores",
    "ascir-eliminate-transposes": "ascir.eliminate_transposes:EliminateTransposes",
    "ascir-expand-scalars": "ascir.add_leading_axis:ExpandScalars",
    "ascir-fold-broadcasts": "ascir.fold_broadcasts:FoldBroadcasts",
    "ascir-fuse-softmax": "ascir.fuse_softmax:FuseSoftmax",
    "ascir-improve-precision": "ascir.improve_precision:ImprovePrecision",
    "ascir-merge-axes": "ascir.merge_axes:MergeAxes",
    "ascir-merge-subgraphs": "ascir.merge_subgraphs:MergeSubgraphs",
    "ascir-optimize": "ascir.optimize:Optimize",
    "ascir-remove-dangling-nodes": "ascir.remove_dangling_nodes:RemoveDanglingNodes",
    "ascir-remove-scalar-broadcasts": "ascir.remove_scalar_broadcasts:RemoveScalarBroadcasts",
    "ascir-remove-zero-stride-axes": "ascir.remove_zero_stride_axes:RemoveZeroStrideAxes",
    "ascir-rewrite-masked-fill": "ascir.rewrite_masked_fill:RewriteMaskedFill",
    "ascir-sink-casts": "ascir.sink_casts:SinkCasts",
    "ascir-split-to-loads": "ascir.split_to_loads:SplitToLoads",
    "ascir-substitute-pow": "ascir.substitute_pow:SubstitutePow",
    "ascir-unify-dtypes": "ascir.unify_dtypes:UnifyDtypes",
    "tile-auto-cast": "tile.auto_cast:AutoCast",
    "tile-check-buffers": "tile.check_buffers:CheckBuffers",
    "tile-check-dtypes": "tile.check_dtypes:CheckDtypes",
    "tile-expand": "tile.expand:Expand",
}
"""Each pass by name, as `module:class`. A module is imported when its pass is asked for."""


def _load(path: str) -> type[ModulePass]:
    module, _, name = path.partition(":")
    return getattr(import_module(f".{module}", __name__), name)


def all_passes() -> dict[str, Callable[[], type[ModulePass]]]:
    return {name: partial(_load, path) for name, path in PASSES.items()}
