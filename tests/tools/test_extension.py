"""The example of a project that builds on ours. `docs/mlir.md` runs its lit test."""

import runpy

import numpy as np
import pytest
from support.graphs import ENGINES, assert_same_bits
from support.mlir import lowered
from support.optional import ROOT

from ascend_xdsl.dialects import new_context
from ascend_xdsl.formats import load
from ascend_xdsl.interpreters import prepare

FOLDER = ROOT / "examples/extension"
EXAMPLE = runpy.run_path(str(FOLDER / "softsign.py"))
X = np.linspace(-9, 9, 50, dtype="f4")


@pytest.fixture
def fused():
    module = load(FOLDER / "graph.mlir")
    EXAMPLE["FuseSoftsign"]().apply(new_context(), module)
    assert "my.softsign" in str(module)
    return module


@pytest.mark.parametrize("engine", ENGINES)
def test_the_op_runs(fused, engine):
    assert_same_bits(prepare(fused, engine=engine, bindings={"n": 50})(X), [X / (abs(X) + 1)])


def test_the_interpreter_function_takes_over(fused):
    (y,) = prepare(fused, bindings={"n": 50}, functions=[EXAMPLE["ByReciprocal"]()])(X)
    assert_same_bits([y], [X * (1 / (abs(X) + 1))])
    assert (y != X / (abs(X) + 1)).any()


def test_the_op_lowers(fused):
    assert {"math.absf", "arith.divf"} <= {op.name for op in lowered(fused).walk()}
