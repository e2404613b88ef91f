"""Pattern rewrites, analyses and lowerings."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from xdsl.passes import ModulePass

PASSES: dict[str, str] = {
    "ascend-check": "machine.check:Check",
    "ascend-lower-to-linalg": "lowering.to_linalg:LowerToLinalg",
    "ascend-raise-to-ascir": "raising.to_ascir:RaiseToAscir",
    "ascend-tile-adds": "adds_tiling:TileAdds",
    "ascir-add-leading-axis": "ascir.add_leading_axis:AddLeadingAxis",
    "ascir-align-strides": "scheduling.passes:AlignStrides",
    "ascir-auto-schedule": "scheduling.passes:AutoSchedule",
    "ascir-block-split": "scheduling.passes:BlockSplit",
    "ascir-broadcast-scalars": "ascir.broadcast_scalars:BroadcastScalars",
    "ascir-broadcast-stored-scalars": "ascir.broadcast_scalars:BroadcastStoredScalars",
    "ascir-check-dtypes": "ascir.check_dtypes:CheckDtypes",
    "ascir-check-schedule": "scheduling.passes:CheckSchedule",
    "ascir-concat-to-stores": "ascir.concat_to_stores:ConcatToStores",
    "ascir-eliminate-transposes": "ascir.eliminate_transposes:EliminateTransposes",
    "ascir-expand-scalars": "ascir.add_leading_axis:ExpandScalars",
    "ascir-fold-broadcasts": "ascir.fold_broadcasts:FoldBroadcasts",
    "ascir-fuse-softmax": "ascir.fuse_softmax:FuseSoftmax",
    "ascir-improve-precision": "ascir.improve_precision:ImprovePrecision",
    "ascir-merge-axes": "ascir.merge_axes:MergeAxes",
    "ascir-merge-loops": "scheduling.passes:MergeLoops",
    "ascir-merge-subgraphs": "ascir.merge_subgraphs:MergeSubgraphs",
    "ascir-optimize": "ascir.optimize:Optimize",
    "ascir-reduce-params": "scheduling.passes:ReduceParams",
    "ascir-remove-dangling-nodes": "ascir.remove_dangling_nodes:RemoveDanglingNodes",
    "ascir-remove-scalar-broadcasts": "ascir.remove_scalar_broadcasts:RemoveScalarBroadcasts",
    "ascir-remove-zero-stride-axes": "ascir.remove_zero_stride_axes:RemoveZeroStrideAxes",
    "ascir-reorder-loops": "scheduling.passes:ReorderLoops",
    "ascir-report-buffers": "scheduling.passes:ReportBuffers",
    "ascir-rewrite-masked-fill": "ascir.rewrite_masked_fill:RewriteMaskedFill",
    "ascir-sink-casts": "ascir.sink_casts:SinkCasts",
    "ascir-split-to-loads": "ascir.split_to_loads:SplitToLoads",
    "ascir-substitute-pow": "ascir.substitute_pow:SubstitutePow",
    "ascir-tile-split": "scheduling.passes:TileSplit",
    "ascir-unify-concat-inputs": "ascir.unify_concat_inputs:UnifyConcatInputs",
    "ascir-unify-dtypes": "ascir.unify_dtypes:UnifyDtypes",
    "ascir-unschedule": "scheduling.passes:Unschedule",
    "ascir-vectorize": "scheduling.passes:Vectorize",
    "tile-auto-cast": "tile.auto_cast:AutoCast",
    "tile-check-buffers": "tile.check_buffers:CheckBuffers",
    "tile-check-dtypes": "tile.check_dtypes:CheckDtypes",
    "tile-compile": "tile.compile:Compile",
    "tile-duplicate-views": "tile.duplicate_views:DuplicateViews",
    "tile-eliminate-common-ops": "tile.eliminate_common_ops:EliminateCommonOps",
    "tile-expand": "tile.expand:Expand",
    "tile-merge-views": "tile.merge_views:MergeViews",
    "tile-remove-redundant-ops": "tile.remove_redundant:RemoveRedundantOps",
    "tile-remove-redundant-reshapes": "tile.remove_redundant:RemoveRedundantReshapes",
}
"""Each pass by name, as `module:class`. A module is imported when its pass is asked for."""


def _load(path: str) -> type[ModulePass]:
    module, _, name = path.partition(":")
    return getattr(import_module(f".{module}", __name__), name)


def all_passes() -> dict[str, Callable[[], type[ModulePass]]]:
    """Return each pass's name with a function that imports its class, as xDSL's tools take it."""
    return {name: partial(_load, path) for name, path in PASSES.items()}
