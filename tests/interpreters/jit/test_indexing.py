"""Compiled gathers, scatters, sorts and scans, against plain Python and numpy."""

import math

import numpy as np
import pytest
from support.graphs import ENGINES, assert_same_bits, run
from support.optional import CPU_LEVELS
from support.single_ops import run_tile

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.interpreters.jit import native, plan
from ascend_xdsl.numerics.errors import AscendError

RNG = np.random.default_rng


@pytest.fixture(autouse=True)
def _without_calls_into_python(monkeypatch):
    monkeypatch.delattr(plan, "_run_on_host")


LOOKUP = """
func.func @lookup(%table: tensor<50x70xf32>, %tokens: tensor<9xi32>) -> tensor<9x70xf32> {
  %rows = tile.gather %table, %tokens axis 0
  %y = tile.muls %rows, 2.0
  func.return %y : tensor<9x70xf32>
}
"""


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("stray", [50, -51, 2**31 - 1, -(2**31)])
def test_indices_are_checked_on_every_call(engine, stray):
    table = RNG(0).standard_normal((50, 70), np.float32)
    tokens = np.int32([0, 49, -1, -50, 7, 7, 3, 20, 1])
    kernel = prepare(loads(LOOKUP), engine=engine)
    for _ in range(3):
        assert_same_bits(kernel(table, tokens), [table[tokens] * 2])
    tokens[5] = stray
    with pytest.raises(AscendError, match=f"tile.gather.* index {stray} on an axis of extent 50"):
        kernel(table, tokens)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("mode", ["", "mode add"])
def test_updates_of_one_place_arrive_in_order(axis, mode):
    x, updates = RNG(0).standard_normal((2, 300, 301), np.float32)
    indices = RNG(1).integers(-5, 5, x.shape, np.int32)
    expected = x.copy()
    for place, index in np.ndenumerate(indices):
        target = (index, place[1]) if axis == 0 else (place[0], index)
        expected[target] = updates[place] + (expected[target] if mode else 0)
    op = f"scatter %a, %b, %c {mode} axis {axis}"
    assert_same_bits([run_tile(op, x, indices, updates, engine="jit")], [expected])


def order_of(row, ascending):
    """Python's sort is stable, also in reverse."""
    keys = [(1, 0) if math.isnan(each) else (0, each) for each in row.tolist()]
    return sorted(range(len(row)), key=keys.__getitem__, reverse=not ascending)


def check_top_k(x, k, ascending, engine):
    whole, kept = (f"tensor<{len(x)}x{n}x" for n in (x.shape[1], k))
    graph = f"""func.func @top(%x: {whole}f32>) -> {kept}i32> {{
      %values, %places = tile.topk %x {"ascending" * ascending} k {k}
      func.return %places : {kept}i32>
    }}"""
    assert run(graph, x, engine=engine)[0].tolist() == [order_of(row, ascending)[:k] for row in x]


def awkward_rows(length):
    """Random, rising, falling, constant, and full of ties and special values."""
    noise, ramp = RNG(length).standard_normal(length), np.arange(length)
    special = RNG(0).choice([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1e-45, -1], length)
    return np.float32([noise, ramp, -ramp, np.ones(length), np.full(length, np.nan), special])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("ascending", [False, True])
@pytest.mark.parametrize("length, k", [(2, 1), (17, 17), (250, 8), (1000, 333), (1041, 1041)])
def test_top_k_is_the_start_of_a_stable_sort(engine, ascending, length, k):
    check_top_k(awkward_rows(length), k, ascending, engine)


@pytest.mark.parametrize("cpu", CPU_LEVELS)
def test_top_k_of_long_strided_rows(cpu, monkeypatch):
    monkeypatch.setenv(native.CPU_VARIABLE, cpu)
    check_top_k(np.asfortranarray(awkward_rows(9001)), 50, False, "jit")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("shape", [(3, 9001), (700, 300), (130, 5)])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_scan_goes_in_order_and_rounds_once(engine, shape, axis):
    x = RNG(0).standard_normal(shape).astype(np.float16)
    expected = np.cumsum(x, axis, np.float32).astype(np.float16)
    assert_same_bits([run_tile(f"cum_sum %a axis {axis}", x, engine=engine)], [expected])
