"""A body is judged in the states that its program reaches, and in no others."""

import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from support.commands import invoke
from support.optional import module, sample, sample_names, unpack_sample

from ascend_xdsl.formats.pypto import shelf
from ascend_xdsl.tools.diff import main
from ascend_xdsl.validation.diff import runner


def report(line):
    status, text = invoke(main, f"{line} --json")
    return status, json.loads(text)


def unpacked(name, folder):
    return unpack_sample(f"programs/{name}/dump.tar.gz", folder)


def compiled(source, folder):
    module("pypto")
    subprocess.run([sys.executable, source], cwd=folder, capture_output=True, check=True)
    return folder / "output"


def scale_rows(folder, body, factor):
    """Multiply the first offset of each moving view, after the pass, by a dump's expression."""
    path = next(folder.rglob(f"After_*{body}*.json"))
    dump = json.loads(path.read_text())
    for op in dump["functions"][0]["operations"]:
        if op["opcode"] == "VIEW" and op["attr"][4:5] == [2] and len(op["attr"][5]) > 2:
            op["attr"][5] = [2, 5, *op["attr"][5], *factor]
    path.write_text(json.dumps(dump))


def other_than(name, value):
    return [2, 9, 1, name, 0, value]


@pytest.mark.parametrize("name", sample_names("programs"))
def test_each_sample_program_is_proved(name, tmp_path):
    status, found = report(unpacked(name, tmp_path))
    assert (status, found["first_graph_faults"]) == (0, [])
    assert all(each["proof"] for each in found["steps"])


@pytest.mark.parametrize("page", [1, 2, 3])
def test_a_fault_on_one_page_is_found(tmp_path, page):
    scale_rows(unpacked("paged_kv", tmp_path), "PATH1", other_than("p", page))
    assert report(tmp_path)[1]["verdict"] == "wrong"


def test_a_fault_counts_only_under_the_bodys_own_conditions(tmp_path):
    """Two of the four paths run only on the first page, and the others never do."""
    verdicts = Counter()
    for path in range(4):
        folder = unpacked("paged_kv", tmp_path / str(path))
        scale_rows(folder, f"PATH{path}", other_than("p", 0))
        verdicts[report(folder)[1]["verdict"]] += 1
    assert verdicts == {"wrong": 2, "identical": 2}


def test_the_users_inputs_give_the_states(tmp_path):
    scale_rows(folder := unpacked("dynamic_tail", tmp_path / "run"), "blocks", other_than("i", 40))
    assert report(folder)[0] == 0
    np.save(tmp_path / "x.npy", np.ones((330, 2, 16), np.uint16))
    status, found = report(f"{folder} --input x={tmp_path}/x.npy")
    (wrong,) = (each for each in found["steps"] if each["verdict"] == "wrong")
    assert (status, wrong["counterexample"]["bindings"]["i"]) == (1, 40)
    assert "did you mean 'x'" in invoke(main, f"{folder} --input X={tmp_path}/x.npy")[1]


def test_two_dumps_find_their_program(tmp_path):
    scale_rows(unpacked("paged_kv", tmp_path), "PATH1", other_than("p", 0))
    before, after = (next(tmp_path.rglob(f"{x}_*PATH1*.json")) for x in ("Before", "After"))
    assert report(f"{before} {after}")[1]["steps"][0]["proof"]


def test_a_reshape_in_place_is_no_argument(tmp_path):
    status, found = report(compiled(sample("programs/small/fold.py"), tmp_path))
    assert (status, found["verdict"]) == (0, "identical")
    assert all(each["proof"] for each in found["steps"])


def test_undefined_data_in_the_first_graph_is_said_once(tmp_path):
    status, text = invoke(main, f"{compiled(sample('programs/small/hole.py'), tmp_path)}")
    first, *others = text.splitlines()
    assert status == 1
    assert first.startswith("the first graph is at fault: ")
    assert "hole.py:8: the output 'out' depends on row 3 of %scratch" in first
    assert all(each.startswith("identical") for each in others)


WINDOWS = """
import pypto, torch
F32, BF16 = pypto.DT_FP32, pypto.DT_BF16
@pypto.frontend.jit(runtime_options={"run_mode": pypto.RunMode.SIM},
                    debug_options={"compile_debug_mode": 1})
def windows(a: pypto.Tensor([2, 16, 64], BF16), w: pypto.Tensor([64, 32], BF16),
            out: pypto.Tensor([2, 16, 32], F32), both: pypto.Tensor([2, 16, 16], F32)):
    for i in pypto.loop(2, name="rows", idx_name="i"):
        pypto.set_vec_tile_shapes(1, 16, 64)
        pypto.set_cube_tile_shapes([16, 16], [64, 64], [16, 16])
        rows = pypto.reshape(pypto.view(a, [1, 16, 64], [i, 0, 0]), [16, 64])
        pypto.assemble(pypto.reshape(pypto.matmul(rows, w, F32), [1, 16, 32]), [i, 0, 0], out)
    for _ in pypto.loop(1, name="batch"):
        pypto.set_vec_tile_shapes(1, 16, 64)
        pypto.set_cube_tile_shapes([16, 16], [64, 64], [16, 16])
        both[:] = pypto.matmul(a, a, F32, b_trans=True)
half = torch.bfloat16
windows(torch.zeros(2, 16, 64, dtype=half), torch.zeros(64, 32, dtype=half),
        torch.zeros(2, 16, 32), torch.zeros(2, 16, 16))
"""


def test_windows_raise_no_alarm_between_two_passes(tmp_path):
    """ReplaceTensor leaves a reshape and a write of a window unfinished, for the next pass."""
    (source := tmp_path / "kernel.py").write_text(WINDOWS)
    status, found = report(compiled(source, tmp_path))
    assert (status, [x["pass"] for x in found["steps"] if not x["proof"]]) == (0, [])


def test_no_file_is_read_twice(tmp_path, monkeypatch):
    unpack_sample("pypto/whole_run.tar.gz", tmp_path)
    reads, read_text = Counter(), shelf.read_text
    monkeypatch.setattr(shelf, "read_text", lambda path: reads.update([path]) or read_text(path))
    monkeypatch.setattr(runner, "_WORTH_SHARING", float("inf"))
    assert report(tmp_path)[0] == 0
    assert len(reads) > 76
    assert max(reads.values()) == 1, reads.most_common(3)


def test_workers_give_the_same_report(tmp_path, monkeypatch):
    scale_rows(unpacked("paged_kv", tmp_path), "PATH1", other_than("p", 2))
    line = f"{tmp_path} --html {tmp_path}/page.html --reduce {tmp_path}/small.mlir"
    results = []
    for threshold in (float("inf"), 0):
        monkeypatch.setattr(runner, "_WORTH_SHARING", threshold)
        files = (tmp_path / name for name in ("page.html", "small.mlir"))
        results.append((report(line), [each.read_text() for each in files]))
    assert results[0] == results[1]
