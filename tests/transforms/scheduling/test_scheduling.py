"""The Python side of scheduling, and what it refuses."""

import subprocess
import sys

import numpy as np
import pytest
from support.graphs import assert_same_bits, run

from ascend_xdsl.dialects.ascend.shapes import align
from ascend_xdsl.dialects.ascend.sizes import apply, symbol
from ascend_xdsl.dialects.ascir.axes import AxisTable
from ascend_xdsl.dialects.ascir.reduce_params import MergeMode, Pattern, ReduceParams
from ascend_xdsl.dialects.ascir.split_views import Dim, fold_views
from ascend_xdsl.formats import loads
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.transforms.pipelines import apply_pipeline
from ascend_xdsl.transforms.scheduling.buffers import buffer_use
from ascend_xdsl.transforms.scheduling.primitives import Scheduler
from ascend_xdsl.transforms.scheduling.reduce_params import Status, node_params

ROWS = """
ascir.graph @rows(%x: f16) {
  %load = ascir.load %x : [6, 40]
  %max = ascir.max %load dims [1]
  %y = ascir.store %max
  ascir.output %y
}
"""
S0, T = symbol("s0"), symbol("t")


def graph_of(text):
    return loads(text).body.block.first_op


def test_parameters_and_buffer_use_from_python_change_nothing():
    graph = graph_of(ROWS)
    scheduler = Scheduler(graph)
    rows, _ = scheduler.tile_split("z0", 4)
    scheduler.tile_split("z1", T)
    scheduler.block_split(rows, 1)
    scheduler.vectorize(["z0t", "z1t"])
    before = str(graph)
    records = list(node_params(graph).values())
    assert [(each.api_name, each.status) for each in records[:2]] == [
        ("Load", Status.SKIPPED),
        ("Max", Status.BUILT),
    ]
    steps = apply("ceildiv", 40, T)
    assert records[1].reduce == ReduceParams(
        Pattern.AR, MergeMode.COPY, 4, (4, 1), steps, (steps,), (4, align(T, 16)), True
    )
    assert buffer_use(graph).in_bytes({"t": 17}) == 2 * (4 * 32 * 2) + 2 * 32
    assert str(graph) == before


@pytest.mark.parametrize(
    ("pipeline", "cause"),
    [
        ("ascir-tile-split{axis=z9}", "unknown axis 'z9'"),
        ("ascir-tile-split{axis=z0 size=0}", "cannot split z0 into parts of size 0"),
        ("ascir-tile-split{axis=z0},ascir-block-split{axis=z0}", "no op that is scheduled on"),
        ("ascir-tile-split{graph=row}", "unknown graph 'row'; did you mean 'rows'"),
        ("ascir-merge-loops{axes=z0}", "needs two or more axes"),
        ("ascir-merge-loops{axes=z0,z0}", "names an axis twice"),
        ("ascir-vectorize{axes=z1},ascir-tile-split{axis=z1}", "is already vectorised"),
        ("ascir-vectorize{align=false}", r"needs the strides \[48, 1\] on its operand"),
        ("ascir-block-split{axis=z1 size=8},ascir-vectorize{axes=z0,z1b}", "different cores"),
        ("ascir-auto-schedule{cores=0}", "cores must be 1 or more"),
        ('ascir-auto-schedule{bind="s0"}', "NAME=INTEGER pairs, not 's0'"),
        ('ascir-auto-schedule{bind="S0=4"}', "bind names an unknown size 'S0'"),
        ("ascir-auto-schedule{ub-bytes=100}", "needs 128 bytes of buffer at its smallest tile"),
        ("ascir-report-buffers", "has no tiles to measure"),
    ],
)
def test_refusals(pipeline, cause):
    with pytest.raises(AscendError, match=cause):
        apply_pipeline(loads(ROWS), pipeline)


def test_a_graph_that_cannot_be_scheduled_keeps_its_values():
    module, x = loads(ROWS), np.arange(240, dtype=np.float16).reshape(6, 40)
    with pytest.raises(AscendError):
        apply_pipeline(module, "ascir-auto-schedule{ub-bytes=100}")
    assert_same_bits(run(module, x), [x[:, -1:]])


def test_too_many_tiles_are_refused_before_any_runs():
    steps = "ascir-vectorize{axes=z1}"
    with pytest.raises(AscendError, match="ASCEND_XDSL_MAX_TILE_STEPS"):
        run(ROWS.replace("[6,", "[s0,"), np.zeros(40, np.float16), passes=steps, s0=10**9)


def test_a_lowering_with_symbolic_sizes_names_the_scheduled_graph():
    with pytest.raises(
        AscendError, match=r":2:1: .* is scheduled, so it needs a value for the size"
    ):
        steps = "ascir-vectorize{axes=z1},ascend-lower-to-linalg"
        apply_pipeline(loads(ROWS.replace("[6,", "[s0,")), steps)


def test_a_static_graph_never_imports_sympy():
    script = f"""
import sys
from ascend_xdsl.formats import loads
from ascend_xdsl.transforms.pipelines import apply_pipeline
module = apply_pipeline(loads({ROWS!r}), "ascir-auto-schedule{{ub-bytes=200}},ascir-reduce-params")
apply_pipeline(module, "ascir-check-schedule,ascir-report-buffers,ascir-check-dtypes")
from ascend_xdsl.interpreters import prepare
prepare(module, engine="numpy")([1.0] * 240)
assert "sympy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


AXES = """ascir.graph @g() axes [z0 = s0, z1 = 6, z2 = 10,
  z0T = tile_outer(z0), z0t = tile_inner(z0) size t,
  m = merged(z1, z2), mT = tile_outer(m), mt = tile_inner(m) size 8] { ascir.output }"""
WHOLE = [Dim("z0", S0, 60), Dim("z1", 6, 10), Dim("z2", 10, 1)]


@pytest.mark.parametrize(
    ("ours", "upstreams"),
    [
        (WHOLE, [Dim("z0T", apply("/", S0, T), 60 * T), Dim("z0t", T, 60), *WHOLE[1:]]),
        (WHOLE, [WHOLE[0], Dim("mT", apply("/", 15, 2), 8), Dim("mt", 8, 1)]),
        ([Dim("z0", 1, 0)], [Dim("z0T", 1, 0), Dim("z0t", 1, 0)]),
    ],
)
def test_upstreams_views_fold_onto_unsplit_axes(ours, upstreams):
    table = AxisTable(graph_of(AXES).axes)
    assert fold_views(table, [upstreams, WHOLE]) == [ours, WHOLE]


def test_a_merged_axis_stays_if_every_view_is_on_it():
    table, view = AxisTable(graph_of(AXES).axes), [Dim("m", 25, 1)]
    assert fold_views(table, [view]) == [view]
    with pytest.raises(AscendError, match="cannot be shared out among z1, z2"):
        fold_views(table, [view, WHOLE])
