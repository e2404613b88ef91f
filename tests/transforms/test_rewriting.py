"""Patterns tell the rewriter what they change, and so work together in xDSL's greedy driver."""

from dataclasses import dataclass

import pytest
from support.graphs import assert_same_bits, run, treatment
from support.random_graphs import Feature, random_graph
from xdsl.dialects.builtin import NameLoc
from xdsl.ir import OpResult
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)

from ascend_xdsl.dialects import new_context, verify
from ascend_xdsl.dialects.ascend.locations import name_op, node_name, place_of
from ascend_xdsl.dialects.tile.elementwise import AddOp, SubOp
from ascend_xdsl.dialects.tile.scalar import MulsOp
from ascend_xdsl.formats import loads
from ascend_xdsl.transforms import base
from ascend_xdsl.transforms.pipelines import apply_pipeline, parse_passes
from ascend_xdsl.transforms.tile import auto_cast, merge_views, remove_redundant
from ascend_xdsl.transforms.tile.eliminate_common_ops import ReuseEqualOp, output_writes
from ascend_xdsl.transforms.tile.valid_shapes import valid_shapes
from ascend_xdsl.validation.diff.steps import flattened


def state_of(op):
    """A value that gets another type is a new object, but the op that uses it has not changed."""
    operands = [(x.op, x.index) if isinstance(x, OpResult) else x for x in op.operands]
    return operands, dict(op.properties), op.result_types


@dataclass
class Audited(GreedyRewritePatternApplier):
    """Fails if a pattern changes an op, and does not say so."""

    changes = 0

    def match_and_rewrite(self, op, rewriter):
        root, told = op.get_toplevel_object(), []
        before = {each: state_of(each) for each in root.walk()}
        rewriter.operation_modification_handler.append(told.append)
        super().match_and_rewrite(op, rewriter)
        rewriter.operation_modification_handler.pop()
        changed = {x for x in root.walk() if x in before and state_of(x) != before[x]}
        Audited.changes += len(changed)
        assert not changed - set(told), self.rewrite_patterns


@pytest.mark.parametrize("seed", range(12))
def test_every_change_is_told(seed, monkeypatch):
    monkeypatch.setattr(base, "GreedyRewritePatternApplier", Audited)
    monkeypatch.setattr(Audited, "changes", 0)
    module = random_graph("ascir", seed, steps=12).module
    for step in flattened(parse_passes(ASCIR_PASSES)):
        step.apply(new_context(), module.clone())
    # The audit takes quadratic time, so the tiles are large.
    module = random_graph("tile", seed, without=[Feature.TILES]).module
    apply_pipeline(module, "tile-compile{vec=16,16 cube=16,16,16,16,16,16}")
    assert Audited.changes


@pytest.mark.parametrize("seed", range(24))
def test_tile_patterns_compose_in_one_greedy_driver(seed):
    graph = random_graph("tile", seed, loops=seed % 2)
    module = graph.module.clone()
    held = valid_shapes(module)
    patterns = [
        auto_cast.SplitIntegerToHalf(keep_rounding=True),
        auto_cast.Widen(auto_cast.AutoCast(keep_rounding=True)),
        merge_views.MergeViewOfView(held),
        remove_redundant.SkipReshape(held),
        remove_redundant.DropCopy(held),
        ReuseEqualOp(output_writes(module)),
    ]
    PatternRewriteWalker(GreedyRewritePatternApplier(patterns)).rewrite_module(module)
    verify(apply_pipeline(module, "tile-check-dtypes"))
    options = {**graph.bindings, "undefined": treatment(graph)}
    before, after = (run(x, *graph.inputs, **options) for x in (graph.module, module))
    assert_same_bits(after, before)


ASCIR_PASSES = (
    "ascir-optimize,ascir-sink-casts{concat-alg=gather},ascir-concat-to-stores{any-dim=true},"
    "ascir-split-to-loads{any-dim=true},ascir-unify-concat-inputs{concat-alg=gather}"
)


class SubtractByAdding(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: SubOp, rewriter: PatternRewriter):
        minus = MulsOp(op.rhs, scalar=-1)
        rewriter.replace(op, [minus, AddOp(op.lhs, minus)])


def test_a_plain_replace_keeps_the_location():
    module = loads("""func.func @f(%a: tensor<4xf32>) -> tensor<4xf32> {
      %d = tile.sub %a, %a
      return %d : tensor<4xf32>
    }""")
    old = next(op for op in module.walk() if isinstance(op, SubOp))
    name_op(old, "layer/sub_1")
    PatternRewriteWalker(SubtractByAdding()).rewrite_module(module)
    minus, total = (op for op in module.walk() if isinstance(op, MulsOp | AddOp))
    assert place_of(minus) == place_of(total) == "<text>:2:7"
    assert node_name(total) == "layer/sub_1"
    assert not isinstance(minus.location, NameLoc)
