"""A legal schedule keeps a graph's values, and a wrong one shows in them."""

import numpy as np
import pytest
from support.ascir_schedules import check_seed
from support.graphs import ENGINES, assert_same_bits, run
from support.inductor import CASE_NAMES, Case

from ascend_xdsl.dialects.ascir.graph import GraphOp
from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.transforms.pipelines import apply_pipeline
from ascend_xdsl.transforms.scheduling.buffers import buffer_use, reserved_bytes

X = np.arange(1, 51, dtype=np.float32).reshape(5, 10)
SUMS = X.sum(1, keepdims=True)

# Tiles of 2 x 4, so both axes have a tail; two blocks; three steps to a row.
ROW_SUMS = """
ascir.graph @sums(%x: f32) axes [z0 = 5, z1 = 10,
    z0T = tile_outer(z0), z0t = tile_inner(z0) size 2,
    z1T = tile_outer(z1), z1t = tile_inner(z1) size 4,
    B = block_outer(z0T), b = block_inner(z0T) size 2] {
  %load = ascir.load %x schedule [B, b, z1T | z0t, z1t] vector [z0t: 8, z1t: 1] : [5, 10]
  %sum = ascir.sum %load dims [1] schedule [B, b, z1T | z0t, z1t] vector [z0t: 1, z1t: 0]
      params <AR, merge copy, size 2 of [2], times 3 of [3], dims [2, 8]>
  %copy = ascir.store %load schedule [B, b, z1T | z0t, z1t] vector [z0t, z1t]
  %y = ascir.store %sum schedule [B, b | z1T, z0t, z1t] vector [z0t: 1, z1t: 0]
  ascir.output %y, %copy
}
"""
EVEN_ROWS = np.arange(5)[:, None] % 2 == 0
PAIRS = [1, 1, 3, 3, 4]
"""The last row of each row's tile."""


def _columns(first, last):
    return X[:, first:last].sum(1, keepdims=True)


@pytest.mark.parametrize("engine", ENGINES)
def test_tiles_with_tails_give_the_whole_result(engine):
    assert_same_bits(run(ROW_SUMS, X, engine=engine), [SUMS, X])


@pytest.mark.parametrize(
    ("right", "wrong", "sums", "copy"),
    [
        ("merge copy", "merge none", _columns(8, 10), X),
        ("times 3 of [3]", "times 2 of [2]", _columns(0, 8), X),
        ("size 2 of [2]", "size 1 of [1]", np.where(EVEN_ROWS, SUMS, _columns(0, 4)), X),
        ("dims [2, 8]", "dims [4, 4]", np.where(EVEN_ROWS, SUMS, -0.0), X),
        ("tile_outer(z1)", "tile_outer(z1) size 2", _columns(0, 8), X * (np.arange(10) < 8)),
        ("block_outer(z0T)", "block_outer(z0T) size 1", SUMS * (X[:, :1] < 41), X * (X < 41)),
        ("[z0t: 8, z1t: 1]", "[z0t: 0, z1t: 1]", np.where(EVEN_ROWS, SUMS[PAIRS], -0.0), X[PAIRS]),
    ],
)
def test_a_wrong_schedule_or_parameter_gives_the_wrong_values_it_should(right, wrong, sums, copy):
    outputs = run(ROW_SUMS.replace(right, wrong), X)
    assert_same_bits(outputs, [sums.astype(np.float32), copy])


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("<AR", "<RA"),
        ("[z0t: 8, z1t: 1]", "[z0t: 4, z1t: 1]"),
        ("dims [1] schedule [B, b, z1T | z0t, z1t]", "dims [1] schedule [B, b | z1T, z0t, z1t]"),
        ("[B, b, z1T |", "[B, z1T, b |"),
    ],
)
def test_other_faults_show_too(right, wrong):
    text = ROW_SUMS.replace(right, wrong)
    assert not np.array_equal(run(text, X)[0], SUMS)
    with pytest.raises(AscendError):
        apply_pipeline(loads(text), "ascir-check-schedule")


def test_steps_add_in_their_own_order():
    x = np.zeros((5, 10), np.float32)
    x[:, [0, 1, 4]] = 2**24, 1, -(2**24)
    assert not run(ROW_SUMS, x)[0].any()  # the first tile has lost the 1
    assert run(ROW_SUMS, x, passes="ascir-unschedule")[0].all()


def test_the_callers_output_keeps_what_no_tile_writes():
    short = ROW_SUMS.replace("block_outer(z0T)", "block_outer(z0T) size 1")
    out = [np.full(5, -1, np.float32), np.zeros_like(X)]
    prepare(loads(short), engine="numpy")(X, out=out)
    assert out[0].tolist() == [55, 155, 255, 355, -1]


def test_a_dump_without_loop_axes_yet_runs_whole():
    assert_same_bits(run(ROW_SUMS.replace(" |", ","), X), [SUMS, X])


SOFTMAX = """
ascir.graph @softmax(%x: f32) {
  %load = ascir.load %x : [s0, s1]
  %max = ascir.max %load dims [1]
  %shifted = ascir.sub %load, %max
  %exp = ascir.exp %shifted
  %sum = ascir.sum %exp dims [1]
  %share = ascir.true_div %exp, %sum
  %y = ascir.store %share
  ascir.output %y
}
"""


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (90, 3), (7, 65), (0, 4)])
def test_one_schedule_fits_and_serves_any_symbolic_sizes(shape):
    module = apply_pipeline(loads(SOFTMAX), "ascir-auto-schedule{ub-bytes=2048 cores=3}")
    sizes = dict(zip(("s0", "s1"), shape, strict=True))
    x = np.random.RandomState(0).standard_normal(shape).astype(np.float32)
    [y], weights = run(module, x, **sizes), np.exp(x.astype(np.float64))
    np.testing.assert_allclose(y, weights / weights.sum(1, keepdims=True), rtol=1e-5)
    assert buffer_use(module.body.block.first_op).in_bytes(sizes) <= 2048


def test_a_merged_axis_may_be_cut_across_rows():
    graph = """
    ascir.graph @g(%x: f32) {
      %load = ascir.load %x : [5, 10]
      %two = ascir.scalar 2 : f32[5, 10]
      %product = ascir.mul %load, %two
      %y = ascir.store %product
      ascir.output %y
    }"""
    steps = "ascir-merge-loops{axes=z0,z1},ascir-tile-split{axis=z0z1 size=t},ascir-vectorize"
    assert_same_bits(run(graph, X, passes=steps, t=7), [2 * X])


def test_a_reduce_over_one_element_of_a_merged_axis_keeps_the_rest():
    graph = """
    ascir.graph @g(%x: f32) {
      %load = ascir.load %x : [5, 1, 10]
      %sum = ascir.sum %load dims [1]
      %y = ascir.store %sum
      ascir.output %y
    }"""
    steps = "ascir-merge-loops{axes=z0,z1},ascir-vectorize,ascir-reduce-params"
    assert_same_bits(run(graph, X, passes=steps), [X.reshape(5, 1, 10)])


def test_a_concat_larger_than_the_buffer_goes_through_memory():
    graph = """
    ascir.graph @g(%x: f32) {
      %load = ascir.load %x : [1000]
      %head, %tail = ascir.split %load dim 0 : [300], [700]
      %turned = ascir.concat %tail, %head dim 0
      %y = ascir.store %turned
      ascir.output %y
    }"""
    x = np.arange(1000, dtype=np.float32)
    steps = "ascir-auto-schedule{ub-bytes=512},ascir-check-schedule{ub-bytes=512}"
    assert_same_bits(run(graph, x, passes=steps), [np.roll(x, -300)])


def _small_buffer(module):
    graphs = (op for op in module.ops if isinstance(op, GraphOp))
    target = f"{{ub-bytes={max(reserved_bytes(g.body.ops) for g in graphs) + 3000} cores=3}}"
    return f"ascir-auto-schedule{target},ascir-reduce-params,ascir-check-schedule{target}"


@pytest.mark.parametrize("before", ["", "ascir-optimize"])
@pytest.mark.parametrize("name", CASE_NAMES)
def test_inductor_cases_in_tiles(name, before):
    case = Case.named(name)
    for arch in {case.facts["arch"], "3510"}:
        module = apply_pipeline(case.load(arch), before)
        apply_pipeline(module, _small_buffer(module))
        assert any(op.schedule.loops for op in module.walk() if "schedule" in op.properties)
        case.check(run(module, *case.inputs, **case.bindings))


def test_both_engines_give_the_same_bits_in_tiles():
    x = np.random.RandomState(1).standard_normal((3, 70)).astype(np.float32)
    steps = "ascir-auto-schedule{ub-bytes=1024},ascir-reduce-params"
    assert_same_bits(*(run(SOFTMAX, x, passes=steps, engine=e, s0=3, s1=70) for e in ENGINES))


def test_random_graphs():
    found = set().union(*map(check_seed, range(50)))
    assert {"with loops", "with a spill", "arbitrary, legal", "arbitrary, illegal"} <= found


def test_a_reduce_may_not_overwrite_an_operand_that_has_other_users():
    with pytest.raises(AscendError, match="would overwrite an operand that has other users"):
        run(ROW_SUMS.replace("dims [2, 8]", "dims [2, 8], reuse"), X)
