"""The command lines on a function with a loop and a branch."""

import json
import subprocess

import numpy as np
import pytest
from support.commands import invoke
from support.optional import ROOT

from ascend_xdsl.formats.tensors import read_tensor
from ascend_xdsl.tools import diff, run
from ascend_xdsl.tools.lit import find_tool

TEXT = (ROOT / "lit_tests/interpreters/loop.mlir").read_text()
X = "--input '[[1, 2], [3, 4], [5, 6], [7, 8]]'"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loop.mlir").write_text(TEXT)
    return tmp_path


def test_a_trace_covers_every_step():
    status, text = invoke(run.main, f"loop.mlir {X} --trace")
    rows = {line.split()[0]: line.split() for line in text.splitlines() if line}
    assert status == 0
    assert rows["row"][4:6] == ["1", "8"]
    assert rows["difference"][4:6] == ["-6.5", "-2.5"]


def test_bind_gives_an_index_argument(folder):
    text = TEXT.replace("%x: tensor<4x2xf32>", "%x: tensor<4x2xf32>, %n: index")
    (folder / "n.mlir").write_text(text.replace("to %rows", "to %n"))
    assert invoke(run.main, f"n.mlir {X} --bind n=2 --output last=last.npy") == (0, "")
    np.testing.assert_array_equal(read_tensor("last.npy"), [[-2.5, -3]])
    status, text = invoke(run.main, "n.mlir --bind n=0:2")
    assert (status, "'n' is an argument" in text) == (2, True)


@pytest.mark.parametrize(
    "right, wrong, culprit",
    [
        ("tile.sub %half, %row", "tile.sub %row, %half", "difference"),
        ("at [3 - %i, 0]", "at [%i, 0]", "written"),
        ("tile.view %x at [%i, 0]", "tile.view %x at [min(%i, 2), 0]", "row"),
    ],
)
def test_diff_names_the_op_that_first_goes_wrong(folder, right, wrong, culprit):
    (folder / "wrong.mlir").write_text(TEXT.replace(right, wrong))
    status, text = invoke(diff.main, "loop.mlir wrong.mlir --html page.html")
    assert status == 1
    assert f"({culprit})" in next(line for line in text.splitlines() if "first lost" in line)
    assert culprit in (folder / "page.html").read_text()


def test_diff_sees_a_changed_bound(folder):
    (folder / "wrong.mlir").write_text(TEXT.replace("%i = %c0", "%i = %c1"))
    status, text = invoke(diff.main, "loop.mlir wrong.mlir --json")
    assert (status, json.loads(text)["steps"][0]["verdict"]) == (1, "wrong")


def test_a_reduced_test_keeps_its_loop(folder):
    text = TEXT.replace("f32", "bf16").replace("0.5", "0.3")
    (folder / "narrow.mlir").write_text(text[text.index("func.func") :])
    assert invoke(diff.main, "narrow.mlir -p tile-auto-cast --reduce small.mlir")[0] == 0
    assert "scf.for" in (folder / "small.mlir").read_text()
    subprocess.run([find_tool("ascend-opt"), "small.mlir"], check=True, capture_output=True)
