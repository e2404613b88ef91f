"""Whatever a kernel, a tensor or a size is called, its name stays text in what the tools write."""

import ast
import json
import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from support.commands import invoke
from support.graphs import ENGINES
from support.optional import ROOT, tool

from ascend_xdsl.formats import load
from ascend_xdsl.formats.tensors import SafetensorsFile, read_tensor
from ascend_xdsl.tools import check, diff, opt, run
from ascend_xdsl.tools.lit import search_path

NAME = "../名\\\"'</script><blink '%s'>{|}\n// RUN: false\nXFAIL: *\r"
QUOTED = '"' + "".join(f"\\{byte:02X}" for byte in NAME.encode()) + '"'
"""`NAME` as a string of MLIR."""
ROUND_TRIP = f"""ascir.graph @{QUOTED}(%RUN: f32)
    attributes {{ascend.inputs = [{QUOTED}], ascend.outputs = [{QUOTED}]}} {{
  %x = ascir.load %RUN : [{QUOTED}, 8] loc({QUOTED})
  %narrow = ascir.cast %x to f16 loc({QUOTED}({QUOTED}:1:1))
  %other = ascir.cast %x to f16
  %joined = ascir.concat %narrow, %other dim 1
  %wide = ascir.cast %joined to f32 loc({QUOTED})
  %y = ascir.store %wide
  ascir.output %y
}}"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    yield tmp_path / "work"
    assert os.listdir(tmp_path) == ["work"]  # No name was taken for a path.


def renamed(example, folder, *names):
    """Copy an example's dumps into `folder`, with `NAME` added to each of the JSON strings."""
    for dump in shutil.copytree(ROOT / "examples" / example, folder).rglob("*.json"):
        text = dump.read_text()
        for name in names:
            text = text.replace(f'{name}"', name + json.dumps(NAME)[1:])
        dump.write_text(text)
    return folder


def assert_is_text_in(page):
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.handle_data = texts.append
    parser.feed(html := page.read_text("utf-8"))
    assert "blink" not in tags and "</script" not in html
    assert "</script><blink" in "".join(texts)


@pytest.fixture
def program(folder):
    names = '"x', "_x", '"sums', "_sums", '"total', '"i', "kernel.py", "running_sum", "_14", "_8"
    return renamed("running_sum", folder / "program", *names)


def test_the_page_of_ascend_check(program, folder):
    text = (program / "program.json").read_text()
    (program / "program.json").write_text(text.replace("SYNC_DST", "SYNC_SRC"))
    assert invoke(check.main, "program --html page.html")[0] == 1
    assert_is_text_in(folder / "page.html")


@pytest.mark.parametrize("engine", ENGINES)
def test_a_run(program, engine):
    line = f"program --engine {engine} --input {[[1] * 8, [2] * 8]!r:s} --output y.safetensors"
    status, text = invoke(run.main, line.replace(", ", ","))
    assert status == 0, text
    assert SafetensorsFile("y.safetensors").names == [f"sums{NAME}"]
    assert read_tensor("y.safetensors")[:, 0].tolist() == [1, 3]


@pytest.mark.parametrize("form", ["", "--machine", "-p ascend-lower-to-linalg"])
def test_printed_ir_and_pictures(program, folder, form):
    assert invoke(opt.main, f"program {form} --print-debuginfo -o out.mlir") == (0, "")
    assert "</script>" in str(load("out.mlir"))
    assert invoke(opt.main, f"program {form} -t dot -o out.dot") == (0, "")
    subprocess.run([tool("dot"), "-Tsvg", "out.dot", "-o", "out.svg"], check=True)
    assert_is_text_in(folder / "out.svg")


def test_a_script(folder):
    (folder / "g.mlir").write_text(ROUND_TRIP)
    assert invoke(opt.main, "g.mlir -t ascir-script -o g.py") == (0, "")
    nodes = ast.walk(ast.parse((folder / "g.py").read_text("utf-8")))
    assert NAME in [node.value for node in nodes if isinstance(node, ast.Constant)]


def test_the_pages_and_the_lit_tests_of_ascend_diff(folder):
    (suite := folder / "suite").mkdir()
    shutil.copy(ROOT / "lit_tests/lit.cfg", suite)
    renamed("pypto_run", folder / "dumps", '"out', '"a', "kernel.py", "hiddenfunc0_5")
    (folder / "g.mlir").write_text(ROUND_TRIP)
    lossy = "g.mlir -p 'ascir-sink-casts{concat-alg=gather allow-lossy=true}'"
    status, text = invoke(diff.main, f"{lossy} --reduce suite/pass.mlir")
    assert status == 2 and "cannot hold a name with a line break" in text
    (folder / "g.mlir").write_text(ROUND_TRIP.replace("\\0A", "").replace("\\0D", ""))
    for line in ("dumps", f"{lossy} --reduce suite/pass.mlir"):
        status, text = invoke(diff.main, f"{line} --html page.html")
        assert status in (0, 1), text
        assert_is_text_in(folder / "page.html")
    environment = {**os.environ, "PATH": search_path()}
    done = subprocess.run(["lit", "-v", suite], env=environment, capture_output=True, text=True)
    assert "Passed: 1" in done.stdout, done.stdout


def test_an_error_that_quotes_a_name_is_one_line(program):
    status, text = invoke(run.main, "program --input 1 --input 1 --input 1")
    assert (status, text.count("\n")) == (2, 1) and "\\n// RUN: false\\n" in text
