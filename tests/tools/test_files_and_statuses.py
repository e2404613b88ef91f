"""No tool loses a file's content, or reports success because its reader went away."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.commands import invoke
from support.optional import module

from ascend_xdsl.tools import cast, opt, run

GRAPH = """func.func @f(%a: tensor<2xf32>) -> tensor<2xf32> {
  %y = tile.adds %a, 1.0
  return %y : tensor<2xf32>
}"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tensors = {"a": np.float32([1, 2]), "b": np.int8([3]), "c": np.float64([4])}
    module("safetensors.numpy").save_file(tensors, "m.safetensors", {"format": "pt"})
    Path("g.mlir").write_text(GRAPH)
    Path("h.mlir").write_text(GRAPH.replace("1.0", "2.0"))
    np.save("one.npy", np.float32([1, 1]))


@pytest.mark.parametrize(
    ("tool", "line", "changed"),
    [
        (cast, "m.safetensors:a m.safetensors:a --to f16", {}),
        (cast, "m.safetensors:a m.safetensors --to f16", {}),
        (cast, "one.npy m.safetensors:d --to f16", {"d": [1, 1]}),
        (run, "g.mlir --input one.npy --output m.safetensors:a", {"a": [2, 2]}),
        (run, "g.mlir --input m.safetensors --output m.safetensors", {"y": [2, 3]}),
    ],
)
def test_the_other_tensors_of_a_file_stay(tool, line, changed):
    assert invoke(tool.main, line)[0] == 0
    with module("safetensors").safe_open("m.safetensors", "numpy") as file:
        found = {name: file.get_tensor(name).tolist() for name in file.keys()}  # noqa: SIM118
        assert found == {"a": [1, 2], "b": [3], "c": [4], **changed}
        assert file.metadata() == {"format": "pt"}


@pytest.mark.parametrize(
    ("tool", "line", "kept"),
    [
        (run, "g.mlir --input 0 --expect one.npy --output one.npy", "one.npy"),
        (opt, "g.mlir -t dot -o g.mlir", "g.mlir"),
        (opt, "g.mlir --verify-diagnostics -o g.mlir", "g.mlir"),
    ],
)
def test_a_file_that_is_read_is_not_replaced_by_something_else(tool, line, kept):
    before = Path(kept).read_bytes()
    status, text = invoke(tool.main, line)
    assert (status, "would be lost" in text, Path(kept).read_bytes()) == (2, True, before)


@pytest.mark.parametrize(
    ("tool", "line", "cause"),
    [
        (run, "g.mlir --reference f64", "there is no --check"),
        (run, "g.mlir --golden-dtype f64", "there is no --expect"),
        (run, "g.mlir --bits --output y.npy", "none is printed"),
        (run, "g.mlir -p cse -p dce", "given twice"),
        (opt, "g.mlir -p cse -p dce", "given twice"),
        (opt, "g.mlir -p 'tile-expand{vec=1 vec=2}'", "given twice"),
        (opt, """g.mlir -p 'ascend-lower-to-linalg{bind="n=1"}'""", "unknown size 'n'"),
        (opt, """g.mlir -t 'ascend-hfusion{bind="n=1"}'""", "unknown size 'n'"),
        (opt, "g.mlir -t dot --print-op-generic", "takes no option for printing"),
        (cast, "m.safetensors n.safetensors --to f16 --dtype bf16", "none of its tensors"),
    ],
)
def test_an_option_without_effect_is_refused(tool, line, cause):
    status, text = invoke(tool.main, line)
    assert (status, cause in text) == (2, True), text


def test_a_closed_pipe_changes_neither_the_status_nor_the_files():
    reader, writer = os.pipe()
    os.close(reader)
    code = "from ascend_xdsl.tools.diff import main; main()"
    command = [sys.executable, "-c", code, "g.mlir", "h.mlir", "--reduce", "small.mlir"]
    assert subprocess.run(command, stdout=writer, stderr=writer).returncode == 1
    assert "tile.adds" in Path("small.mlir").read_text()
