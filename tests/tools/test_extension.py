"""The example of a project that builds on ours. `docs/mlir.md` runs its lit test."""

import runpy
import tomllib

import numpy as np
import pytest
from support.commands import invoke
from support.graphs import ENGINES, assert_same_bits
from support.mlir import lowered
from support.optional import ROOT

from ascend_xdsl.dialects import new_context
from ascend_xdsl.formats import load
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.tools import diff, opt, run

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


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """What `pip install` would leave, with the entry point of the example's `pyproject.toml`."""
    project = tomllib.loads((FOLDER / "pyproject.toml").read_text())["project"]
    ((name, target),) = project["entry-points"]["xdsl.universe"].items()
    (record := tmp_path / "mine-0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: mine\nVersion: 0\n")
    (record / "entry_points.txt").write_text(f"[xdsl.universe]\n{name} = {target}\n")
    (tmp_path / "graph.mlir").write_text((FOLDER / "graph.mlir").read_text())
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.chdir(tmp_path)


def test_every_tool_finds_an_installed_plug_in(installed):
    assert invoke(opt.main, "graph.mlir -p my-fuse-softsign -o fused.mlir") == (0, "")
    for graph in ("graph.mlir -p my-fuse-softsign", "fused.mlir"):
        status, text = invoke(run.main, f"{graph} --bind n=2 --input '[1, -3]'")
        assert (status, text.split("\n")[1].strip()) == (0, "[0.5, -0.75]")
    status, text = invoke(diff.main, "graph.mlir -p my-fuse-softsign")
    assert (status, text.split()[:2]) == (0, ["identical", "my-fuse-softsign"])
    assert "did you mean 'my-fuse-softsign'" in invoke(run.main, "graph.mlir -p my-fuse-soft")[1]
