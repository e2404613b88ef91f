"""Damaged, oversized and oddly saved `.mlir` text, and runs that are cut short."""

import os
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import mlir_fuzz, size_fuzz
from support.commands import invoke
from support.graphs import ENGINES
from support.optional import ROOT, sample

from ascend_xdsl.formats import files, load, loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.numerics import limits
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.tools import opt, run
from ascend_xdsl.tools.command import exit_with
from ascend_xdsl.transforms.pipelines import apply_pipeline
from ascend_xdsl.validation.compare import compare

DOUBLE = """// 每个元素加倍
ascir.graph @"加倍"(%a: f32) {
  %x = ascir.load %a : ["行数"]
  %sum = ascir.add %x, %x
  %y = ascir.store %sum
  ascir.output %y
}
"""


def function(body, arguments=""):
    return f"func.func @f({arguments}) {{\n{body}\nreturn\n}}"


def graph(load_clauses, store_clauses=""):
    return f"""ascir.graph @g(%a: f32) {{
      %x = ascir.load %a {load_clauses}
      %y = ascir.store %x {store_clauses}
      ascir.output %y
    }}"""


CALL_TREE = function("").replace("@f", "@f0") + "".join(
    function(f"func.call @f{n}() : () -> ()\n" * 2).replace("@f(", f"@f{n + 1}(") for n in range(60)
)
ALIAS_TREE = "#a0 = [1]\n" + "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(60))
AXIS_TREE = "".join(f", m{n + 1} = merged(m{n}, m{n})" for n in range(60))
CYCLE = function('%x = "tile.abs"(%x) : (tensor<1xf32>) -> tensor<1xf32>')
RETYPING_LOOP = function(
    """%r = "scf.for"(%n, %n, %n, %n) ({ ^bb0(%i: index, %a: index):
      scf.yield %a : index
    }) : (index, index, index, index) -> f32""",
    "%n: index",
)
SELF_FED_LOOP = function(
    """%r = scf.for %i = %n to %n step %n iter_args(%a = %next) -> (index) {
      %next = arith.addi %a, %a : index
      scf.yield %next : index
    }""",
    "%n: index",
)
SLICE = function(
    "%y = tensor.extract_slice %x[0] [2] [1] : tensor<4xf32> to tensor<2xf32>", "%x: tensor<4xf32>"
)
SHUFFLE = function("%a, %b = tile.interleave %x, %y", "%x: tensor<2xf32>, %y: tensor<2xi32>")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "double.mlir").write_text(DOUBLE, "utf-8")
    return tmp_path


def test_damaged_text_is_refused_or_works(monkeypatch):
    for name, value in mlir_fuzz.SMALL_LIMITS.items():
        monkeypatch.setenv(name, value)
    outcomes = Counter(mlir_fuzz.try_one(seed, jit_share=0.1) for seed in range(200))
    assert outcomes["refused"] > 50 and outcomes["ran"] > 20


@pytest.mark.parametrize("kind", ["linalg", "machine"])
def test_damaged_linalg_and_machine_text(kind, monkeypatch):
    for name, value in mlir_fuzz.SMALL_LIMITS.items():
        monkeypatch.setenv(name, value)
    outcomes = Counter(mlir_fuzz.try_one(seed, 0, kind) for seed in range(30))
    assert 0 < outcomes["refused"] < 30


def test_random_sizes_agree_with_exact_arithmetic():
    assert Counter(map(size_fuzz.try_size, range(420)))["agreed"] > 150


@pytest.mark.parametrize(
    "text, options, message",
    [
        (CALL_TREE, "", "@f18 with its calls needs 1572860 ops"),
        (function("func.call @f() : () -> ()"), "", "@f calls itself"),
        ("ascir.graph @g() { ascir.call @g()\nascir.output }", "", "@g calls itself"),
        (RETYPING_LOOP, "", "has the results (f32), but carries (index)"),
        (SLICE.replace("[0]", "[]"), "", "needs an offset, a size and a stride"),
        (SLICE.replace("[0]", f"[{-(2**63)}]"), "", "needs one operand for each size"),
        (SLICE.replace("[2]", "[1]"), "", "sizes that do not give the type tensor<2xf32>"),
        (SELF_FED_LOOP, "", "uses a value that is defined in its own region"),
        (ALIAS_TREE, "", "written out, needs"),
        (f"ascir.graph @g() axes [m0 = s{AXIS_TREE}] {{}}", "", "the axis 'm12' needs 16381 char"),
        (CYCLE, "", "2:1: error: 'tile.abs' (x) uses a value before it is defined"),
        (function("%a = arith.constant dense<1.0> : tensor<999999999999xf32>"), "", "constant n"),
        (function("%a = arith.constant 1 : i99999999999"), "", "at most 16777215 bits"),
        (function("%a = tlie.abs"), "", "did you mean 'tile.abs'"),
        ('module attributes {ascend.arch = "3501"} {}', "", "did you mean '3510'"),
        (function("%y = tile.abs %x to complex64", "%x: tensor<2xf32>"), "", "in complex64"),
        (SHUFFLE, "", "cannot put f32 and i32 elements into one tensor"),
        (function("", f"%x: tensor<{2**62}x8xf32>"), "", "has the input 'x' of f32["),
        (graph("strides [0, 0] : [6000000, 600000]"), "", "needs 14400000000000 bytes"),
        (graph(": [4]", "strides [1000000000000]"), "", "needs 12000000000004 bytes"),
        (graph(f": [{2**32}, {2**32}]"), "", f"needs {2**66} bytes"),
        (graph(": [2**2**2**40]"), "", "expected a size"),
        (graph(": [4]"), f"-p ascir-auto-schedule{{cores={2**64}}}", "does not fit in 64 bits"),
        (graph(": [4]"), "-p mlir-opt{executable=absent}", "the pipeline failed"),
        (graph(": [4]"), "--engine jitt", "did you mean 'jit'"),
        (function('%y = "tile.abs"(%x) : (i1) -> tensor<1xi1>', "%x: i1"), "", "verify: i1 should"),
    ],
    ids=lambda each: each[-30:],
)
def test_one_line_says_why(folder, text, options, message):
    (folder / "bad.mlir").write_text(text, "utf-8")
    status, printed = invoke(run.main, f"bad.mlir --engine numpy {options}")
    assert (status, printed.count("\n")) == (2, 1) and message in printed


@pytest.mark.parametrize("engine", ENGINES)
def test_complex_numbers_can_be_moved(engine):
    module = loads("""func.func @f(%x: tensor<1xcomplex<f32>>) -> tensor<2xcomplex<f32>> {
      %y = tile.assemble %x at [1] : tensor<2xcomplex<f32>>
      return %y : tensor<2xcomplex<f32>>
    }""")
    assert prepare(module, engine=engine)([2j])[0].tolist() == [0, 2j]


def test_a_tile_pass_leaves_a_linalg_reduction_of_masks_alone():
    module = load(sample("linalg/torch_where_clamp/graph.mlir"))
    assert "linalg.generic" in str(apply_pipeline(module, "tile-merge-views"))


def test_a_size_that_is_divided_by_zero_once_simplified():
    with pytest.raises(AscendError, match="division by zero"):
        loads(graph(": [a]", "shape [a mod ((a + 1) * b - a * b - b)]"))


def test_too_many_ops_are_counted_before_any_is_parsed(monkeypatch):
    monkeypatch.setenv("ASCEND_XDSL_MAX_OPS", "10")
    with pytest.raises(AscendError, match="needs 11 ops"):
        loads("%x = no.such_op\n" * 50)


def test_a_stream_without_an_end_is_refused(monkeypatch):
    monkeypatch.setenv("ASCEND_XDSL_MAX_GRAPH_BYTES", "1000")
    with pytest.raises(AscendError, match="over the limit of 1000"):
        load("/dev/zero")


def test_the_manual_states_every_limit():
    page = (ROOT / "docs/formats.md").read_text("utf-8")
    for each in vars(limits).values():
        if isinstance(each, limits.Limit):
            assert f"| `{each.variable}` | {each.default:,} |" in page


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
@pytest.mark.parametrize("name", ["我的 图.MLIR", "no extension"])
def test_a_file_as_users_save_it(folder, name, newline):
    (folder / name).write_text(DOUBLE, "utf-8-sig", newline=newline)
    printed = invoke(run.main, f"'{name}' --bind 行数=2 --input [1,2.5]")
    assert printed == (0, "y: f32[2]\n  [2.0, 5.0]\n")


def test_a_binding_that_the_graph_lacks_is_noted():
    status, printed = invoke(run.main, "double.mlir --bind 行数目=2")
    assert status == 2 and "ignores the unknown size '行数目'; did you mean '行数'?" in printed
    assert "--bind 行数=" in printed and "(bound so far: 行数目)" in printed


def test_python_arguments_of_the_wrong_kind():
    kernel = prepare(loads(DOUBLE, ".MLIR"), bindings={"行数": 1})
    for call, message in (
        (lambda: prepare("double.mlir"), r"as from load\(path\), not a str"),
        (lambda: prepare(kernel.module, engine=None), "unknown engine 'None'"),
        (lambda: kernel([[1], [2, 3]]), "cannot read input 'a' as an array"),
        (lambda: kernel([None]), "must hold numbers of f32"),
        (lambda: kernel([1j]), "must hold numbers of f32"),
        (lambda: compare([[1], [2, 3]], [1]), "cannot read the actual tensor"),
    ):
        with pytest.raises(AscendError, match=message):
            call()
    assert compare([2.0], np.array([2.0])).passed


def test_running_out_of_stack_or_memory_is_one_line():
    def endless():
        return endless()

    assert invoke(lambda _: exit_with(endless), "") == (
        2,
        "error: the input is nested too deeply\n",
    )
    assert invoke(lambda _: exit_with(lambda: np.ones(2**58)), "") == (2, "error: out of memory\n")


def test_an_interrupted_write_leaves_the_file_as_it_was(folder):
    with pytest.raises(KeyboardInterrupt), files.replacing("double.mlir") as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert invoke(opt.main, "double.mlir -p ascir-tile-split{axis=q} -o double.mlir")[0] == 2
    assert [each.read_text("utf-8") for each in folder.iterdir()] == [DOUBLE]


def test_a_read_only_file_is_not_replaced(monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not bind root.
    assert "read-only" in invoke(opt.main, "double.mlir -o double.mlir")[1]


def test_threads_may_load_compile_and_write_at_once(folder):
    def work(n):
        kernel = prepare(load("double.mlir"), engine=ENGINES[n % 2], bindings={"行数": 5000})
        with files.replacing("y.bin") as stream:
            stream.write(kernel(np.full(5000, n, np.float32))[0].tobytes())
        return len(set(np.fromfile("y.bin", np.float32))), kernel(np.full(5000, n, "f4"))[0][-1]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(12))) == [(1, 2 * n) for n in range(12)]


def test_ctrl_c_stops_native_code_and_keeps_the_output(folder):
    """The engine is replaced by a native call that, like a long kernel, ignores Python's flag."""
    script = """if True:
        import itertools, signal
        from ascend_xdsl.tools import run
        signal.signal(signal.SIGINT, signal.default_int_handler)
        run.Run.outputs = lambda _: (print(flush=True), sum(itertools.repeat(1)))
        run.main(["double.mlir", "--bind", "行数=2", "--output", "y.bin"])"""
    (folder / "y.bin").write_bytes(b"old")
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == -signal.SIGINT
        finally:
            process.kill()
    assert (folder / "y.bin").read_bytes() == b"old"
