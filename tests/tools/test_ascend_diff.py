"""`ascend-diff` as its users call it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.commands import invoke
from support.diffs import tile
from support.optional import tool, unpack_sample

from ascend_xdsl.tools.diff import main
from ascend_xdsl.tools.lit import search_path

ROOT = Path(__file__).parents[2]
CHAIN, RUN = ROOT / "examples/bf16_chain", ROOT / "examples/pypto_run"
ENVIRONMENT = {**os.environ, "PATH": search_path()}
LOSSY = "-p 'ascir-sink-casts{concat-alg=gather allow-lossy=true}'"


def report(line):
    status, text = invoke(main, f"{line} --json")
    return status, json.loads(text)


def verdicts(line):
    status, found = report(line)
    return status, [(each["pass"], each["verdict"]) for each in found["steps"]]


def round_trip(path, outer="f32", inner="f16"):
    path.write_text(f"""ascir.graph @g(%a: {outer}, %b: {outer}) {{
      %x = ascir.load %a : [n, 8]
      %y = ascir.load %b : [n, 8]
      %u = ascir.cast %x to {inner}
      %v = ascir.cast %y to {inner}
      %joined = ascir.concat %u, %v dim 1
      %back = ascir.cast %joined to {outer}
      %out = ascir.store %back
      ascir.output %out
    }}""")
    return path


@pytest.fixture
def faulty_run(tmp_path):
    folder = shutil.copytree(RUN, tmp_path / "run")
    dump = next(folder.glob("*MergeViewAssemble/After_*"))
    dump.write_text(dump.read_text().replace('"SUB"', '"ADD"', 1))
    return folder


def test_a_whole_run_changes_values_in_auto_cast_alone(tmp_path):
    unpack_sample("pypto/whole_run.tar.gz", tmp_path)
    status, steps = verdicts(tmp_path)
    assert status == 0
    assert [each for each in steps if each[1] != "identical"] == [("AutoCast", "by-design")]
    assert (steps[0][0], steps[-1][0], len(steps)) == (
        "RemoveRedundantReshape",
        "DynAttrToStatic",
        38,
    )


def test_the_faulty_step_and_its_op_are_named(faulty_run):
    status, found = report(faulty_run)
    assert (status, found["verdict"]) == (1, "wrong")
    assert [each["verdict"] for each in found["steps"]] == ["by-design", "identical", "wrong"]
    assert found["steps"][2]["first_op"]["op"] == "tile.add"
    assert found["steps"][2]["first_op"]["at"] == "kernel.py:17"


def test_a_dump_that_cannot_be_read_leaves_its_step_unchecked(faulty_run):
    next(faulty_run.glob("*MergeViewAssemble/After_*")).write_text("{")
    status, found = report(faulty_run)
    assert (status, found["verdict"]) == (2, "unchecked")
    assert "After_005" in found["steps"][2]["reason"]


@pytest.mark.parametrize(
    ("options", "status", "verdict"),
    [
        ("", 1, "wrong"),
        ("--contract reassociates", 1, "wrong"),
        ("--contract excess-precision", 0, "by-design"),
        ("--contract excess-precision --strict", 1, "by-design"),
        ("--input a=1 --input b=2 --input c=1", 0, "identical"),
    ],
)
def test_two_files(options, status, verdict):
    line = f"{CHAIN}/before_autocast.json {CHAIN}/after_autocast.json {options}"
    assert verdicts(line) == (status, [("after_autocast.json", verdict)])


def test_a_named_pipeline_is_taken_pass_by_pass():
    status, steps = verdicts(f"{CHAIN}/before_autocast.json -p 'tile-compile{{vec=8,32}}'")
    assert status == 0
    assert ("tile-expand", "identical") in steps
    assert [each for each in steps if each[1] != "identical"] == [("tile-auto-cast", "by-design")]


@pytest.mark.parametrize(
    "chain",
    ["f32 f16", "f32 bf16", "i64 i32", "f16 bf16", "i32 f32", "f32 i32", "f16 i32", "f32 i64"],
)
def test_each_lossy_round_trip_is_found(tmp_path, chain):
    path = round_trip(tmp_path / "g.mlir", *chain.split())
    status, found = report(f"{path} {LOSSY}")
    assert (status, found["verdict"]) == (1, "wrong")
    example = found["steps"][0]["counterexample"]
    (element,) = (each for x in example["inputs"].values() for each in x["elements"])
    assert example["before"]["bits"] != example["after"]["bits"] == element["bits"]
    assert report(f"{path} -p 'ascir-sink-casts{{concat-alg=gather}}'")[0] == 0


def test_the_counterexample_is_what_numpy_gives(tmp_path):
    example = report(f"{round_trip(tmp_path / 'g.mlir')} {LOSSY}")[1]["steps"][0]["counterexample"]
    given = np.float32(example["inputs"]["a"]["elements"][0]["value"])
    assert np.float32(example["before"]["value"]) == np.float32(np.float16(given))


def test_autofuse_dumps_go_by_their_numbers(tmp_path):
    text = (ROOT / "tests/formats/ascir/dumps/flat_fields.txt").read_text()
    stages = {"AutoFuseBeforeOptimize": text, "AfterGraphPass": text}
    stages["AfterMergeAxis"] = text.replace('expression: "1"', 'expression: "2"')
    for number, (stage, dump) in enumerate(stages.items(), 9):
        (tmp_path / f"ascgraph_{number:05}_row_sums_{stage}_0.txt").write_text(dump)
    assert verdicts(tmp_path) == (1, [("AfterGraphPass", "identical"), ("AfterMergeAxis", "wrong")])


def test_reduced_tests_are_small_and_pass_under_lit(tmp_path, faulty_run):
    (suite := tmp_path / "suite").mkdir()
    shutil.copy(ROOT / "lit_tests/lit.cfg", suite)
    invoke(main, f"{round_trip(tmp_path / 'g.mlir')} {LOSSY} --reduce {suite}/pass.mlir")
    invoke(main, f"{RUN} --reduce {suite}/dumps.mlir")
    padded = "%v = view %a : tensor<4x16xf16>; %n = neg %v {}; %r = rowsum_single %n axis 1"
    files = two_files(tmp_path, padded.format(""), padded.format("valid [4, 16]"), result="4x1xf16")
    invoke(main, f"{files} --reduce {suite}/padding.mlir")
    assert "ascir.load %a : [n, 1]" in (text := (suite / "pass.mlir").read_text())
    assert "--bind n=1" in text
    text = (suite / "dumps.mlir").read_text()
    assert (text.count("tile.add "), text.count("tile.mul"), "13x40" in text) == (4, 0, False)
    done = subprocess.run(
        ["lit", "-v", "-j1", suite], env=ENVIRONMENT, capture_output=True, text=True
    )
    assert re.search(r"Passed *: 3", done.stdout), done.stdout


def test_the_page_in_a_browser(tmp_path, faulty_run):
    browser, name = tool("chromium", "chromium-browser", "google-chrome"), "<img src=x>&amp;"
    for dump in faulty_run.rglob("*.json"):
        dump.write_text(dump.read_text().replace('"kernel.py"', json.dumps(name)))
    invoke(main, f"{faulty_run} --html {tmp_path}/page.html")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={tmp_path}/profile"]
    flags += ["--dump-dom", f"--screenshot={tmp_path}/page.png", (tmp_path / "page.html").as_uri()]
    dom = subprocess.run([browser, *flags], capture_output=True, text=True, timeout=120).stdout
    assert dom.count('class="node marked"') == 2
    assert dom.count("<svg") == 6
    assert "&lt;img src=x&gt;&amp;amp;:17" in dom
    assert not re.search("<img|<script|<link|http", dom)
    assert (tmp_path / "page.png").stat().st_size > 10_000


def test_progress_shows_on_a_terminal_only(capsys, monkeypatch):
    for is_terminal in (False, True):
        monkeypatch.setattr(sys.stderr, "isatty", lambda answer=is_terminal: answer)
        with pytest.raises(SystemExit):
            main([f"{CHAIN}/before_autocast.json", "-p", "tile-merge-views"])
        assert ("0/1" in capsys.readouterr().err) is is_terminal


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{g}", "give a graph and -p"),
        ("{d}/missing", "No such file"),
        ("{d}", "it holds neither"),
        ("{g} -p no-such-pass", "unknown pass"),
        ("{g} -p dce --contract exact", "--contract is for two graphs"),
        ("{g} -p dce --input z=1", "unknown input"),
        ("{g} -p dce --reduce {g}", "it is being read"),
    ],
)
def test_bad_input(tmp_path, line, cause):
    status, text = invoke(main, line.format(g=round_trip(tmp_path / "g.mlir"), d=tmp_path))
    assert (status, text.count("\n")) == (2, 1)
    assert cause in text


def test_a_misspelt_size_is_noted(tmp_path):
    text = invoke(main, f"{round_trip(tmp_path / 'g.mlir')} {LOSSY} --bind m=3")[1]
    assert "note: --bind ignores the unknown size 'm'" in text


def test_a_graph_that_cannot_be_run_is_unchecked(tmp_path):
    after = json.loads((CHAIN / "before_autocast.json").read_text())
    next(x for x in after["functions"][0]["operations"] if x["opcode"] == "SUB")["opcode"] = "NEW"
    (path := tmp_path / "after.json").write_text(json.dumps(after))
    assert verdicts(f"{CHAIN}/before_autocast.json {path}") == (2, [("after.json", "unchecked")])


def test_the_lowering_is_judged_like_any_pass():
    status, found = report(f"{ROOT}/examples/variance.mlir -p ascend-lower-to-linalg --bind s0=2")
    assert (status, found["verdict"]) == (0, "identical")


def test_the_demo():
    done = subprocess.run(
        ["sh", "examples/demo.sh"], cwd=ROOT, env=ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "by-design  tile-auto-cast" in done.stdout
    assert done.stdout.endswith("the first wrong step is MergeViewAssemble\n")


def two_files(folder, before, after, **options):
    for name, body in (("before", before), ("after", after)):
        (folder / f"{name}.mlir").write_text(tile(body, **options))
    return f"{folder}/before.mlir {folder}/after.mlir"


def test_without_a_proof_the_first_terms_are_named_and_strict_fails(tmp_path):
    line = two_files(tmp_path, "%s = add %a, %a; %r = neg %s", "%s = muls %a, 2.0; %r = neg %s")
    status, text = invoke(main, line)
    assert status == 0
    assert re.search(r"not proved, but the same bits on the \d+ inputs tried", text)
    assert re.search(r"tried +normal values; ties", text)
    assert re.search(r"first new +tile.muls .*\n +first lost tile.add ", text)
    assert invoke(main, f"{line} --strict")[0] == 1
    assert (
        invoke(main, two_files(tmp_path, "%r = add %a, %b", "%r = add %b, %a") + " --strict")[0]
        == 0
    )


def test_steps_that_change_nothing_take_one_line():
    short, whole = (invoke(main, f"{RUN} {option}")[1] for option in ("", "--all"))
    assert "identical  2 other steps: 2 proved for all values" in short
    assert ("MergeViewAssemble" in short, "MergeViewAssemble" in whole) == (False, True)


def test_a_first_graph_that_reaches_outside_is_said_once(tmp_path):
    (path := tmp_path / "g.mlir").write_text(
        tile("%r = view %a at [i, 0] valid [4, 8] : tensor<4x8xf16>", shape="6x8", result="4x8xf16")
    )
    assert invoke(main, f"{path} -p cse,dce --bind i=0:3")[0] == 0
    status, found = report(f"{path} -p cse,dce --bind i=0:4")
    assert (status, found["verdict"], len(found["first_graph_faults"])) == (1, "identical", 1)
    assert "reads a block [4, 8] at [3, 0]" in found["first_graph_faults"][0]
