"""tile-auto-cast and tile-expand against what PyPTO's own passes made of the same graphs."""

from collections import Counter

import pytest
from support.graphs import assert_same_bits, run
from support.optional import ROOT, sample_names
from support.pypto import Case

from ascend_xdsl.dialects.tile.views import Placed
from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.validation.runs.inputs import random_input
from ascend_xdsl.validation.runs.needs import find_needs

NAMES = sample_names("pypto")
UPSTREAM_CASES = (ROOT / "lit_tests/transforms/tile/auto_cast.mlir").read_text().split("// -----")


def compute_ops(module):
    return Counter(op.name for op in module.walk() if not isinstance(op, Placed))


@pytest.mark.parametrize("name", NAMES)
def test_auto_cast_does_what_pypto_did(name):
    case = Case(name)
    before, ours = (
        case.load("before_autocast"),
        case.load("before_autocast", "tile-auto-cast{release=0.2.0}"),
    )
    assert compute_ops(ours) - compute_ops(before) == +Counter(
        {"tile.cast": case.facts["casts_added"]}
    )
    assert_same_bits(case.outputs(ours), case.outputs(case.load("after_autocast")))
    kept = case.load("before_autocast", "tile-auto-cast{keep-rounding=true},tile-check-dtypes")
    assert_same_bits(case.outputs(kept), case.outputs(before))


@pytest.mark.parametrize("name", NAMES)
def test_expand_does_what_pypto_did(name):
    case = Case(name)
    options = "vec=" + ",".join(map(str, case.facts["vec_tile"]))
    if cube := case.facts["cube_tile"]:
        options += " cube=" + ",".join(str(n) for axis in "mkn" for n in cube[axis])
    ours = case.load("after_autocast", f"tile-expand{{{options}}},tile-check-buffers")
    case.check(case.outputs(ours), case.outputs(case.load("after_autocast")))
    counts, theirs = compute_ops(ours), compute_ops(case.load("after_expand"))
    # PyPTO's front end gives a scan a tile shape of its own, and its sorts take several steps.
    if not counts.keys() & {"tile.cum_sum", "tile.topk"}:
        assert counts == theirs


@pytest.mark.parametrize("position", range(len(UPSTREAM_CASES)))
def test_upstream_cases_keep_their_values(position):
    """None of them has a rounding that could show: the one cascade only doubles."""
    module = loads(UPSTREAM_CASES[position])
    needs = find_needs(prepare(module)).inputs
    inputs = [random_input(need, 0, each) for each, need in enumerate(needs)]
    assert_same_bits(run(module, *inputs, passes="tile-auto-cast"), run(module, *inputs))
