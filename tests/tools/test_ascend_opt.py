"""`ascend-opt`'s command line, and what stock `xdsl-opt` gains from our plug-in."""

import subprocess
import sys
from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from support.commands import invoke
from support.optional import ROOT
from xdsl.passes import ModulePass
from xdsl.universe import Universe
from xdsl.utils.exceptions import ShrinkException
from xdsl.xdsl_opt_main import xDSLOptMain

from ascend_xdsl.dialects import all_dialects
from ascend_xdsl.formats import READERS
from ascend_xdsl.tools import opt, universe
from ascend_xdsl.tools.command import exit_with
from ascend_xdsl.tools.universe import EXTENSIONS, UNIVERSE

GRAPH, SCRIPT = ROOT / "examples/variance.mlir", ROOT / "examples/cast_concat.py"
BAD = """ascir.graph @g(%a: f32) {{
  {}
  %x = ascir.load %a strides [1] : [2, 4]
  {}
  ascir.output
}}"""


@pytest.fixture
def run_on(tmp_path):
    def run(text, flags):
        (path := tmp_path / "in.mlir").write_text(text)
        return invoke(opt.main, f"{path} {flags}")

    return run


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("// expected-error @+1 {{has strides [1]}}", ""),
        ("// expected-error@below {{has strides}}", ""),
        ("", "// expected-error @-1 {{has strides}}"),
        ("", "// expected-error @above {{has strides}}"),
        ("// expected-error-re @+1 {{strides [{{[0-9]+}}] for {{.*}} [2, 4]}}", ""),
    ],
)
def test_an_expected_error(run_on, before, after):
    assert run_on(BAD.format(before, after), "--verify-diagnostics") == (0, "")


@pytest.mark.parametrize(
    ("comment", "unexpected", "missing"),
    [
        ("", 1, 0),
        ("// expected-error {{has strides}}", 1, 1),
        ("// expected-error @+1 {{has strides .*}}", 1, 1),
        ("// expected-warning @+1 {{has strides}}", 1, 1),
        ("// expected-error @below {{other}}\n// expected-error @below {{has strides}}", 0, 1),
    ],
)
def test_errors_that_differ_from_the_comments(run_on, comment, unexpected, missing):
    status, text = run_on(BAD.format(comment, ""), "--verify-diagnostics")
    assert status == 1
    assert (text.count("unexpected error"), text.count("not produced")) == (unexpected, missing)


def test_a_missing_error_is_placed_in_its_chunk(run_on):
    text = f"{GRAPH.read_text()}// -----\n// expected-error @+1 {{{{gone}}}}\n{GRAPH.read_text()}"
    status, printed = run_on(text, "--verify-diagnostics --split-input-file")
    line = GRAPH.read_text().count("\n") + 2
    assert status == 1
    assert f'in.mlir:{line}: error: expected error "gone" was not produced' in printed


def test_parsing_diagnostics_forgive_only_parse_errors(run_on):
    assert run_on("ascir.grph", "--parsing-diagnostics")[0] == 0
    assert run_on(BAD.format("", ""), "--parsing-diagnostics")[0] == 2


@pytest.mark.parametrize(
    ("flags", "status", "expected"),
    [
        ("-t ascend-hfusoin", 2, "did you mean 'ascend-hfusion'"),
        ("-t 'ascend-hfusion{bnd=1}'", 2, "did you mean 'bind'"),
        ("-t 'mlir{'", 2, "argument -t/--target"),
        ("-t ''", 2, "give one target"),
        ("-p 'ascir-sink-casts{concat-alg=gahter}'", 2, "did you mean 'gather'"),
        ("-p 'arith-add-fastmath{flags=nnan,ninf}'", 0, ""),
        ("-f pyto", 2, "did you mean 'pypto'"),
        ("--colour", 2, "unknown option '--colour'\n"),
        ("-t llvm", 2, "error: the target 'llvm' failed"),
        ("-t 'ascend-hfusion{bind=\"s0=3\"}'", 0, "tensor<3x64xf16>"),
        ("-f 'mlir{no_implicit_module=true}'", 2, "builtin.module operation expected"),
        ("--print-op-generic", 0, '"ascir.load"'),
        ("--print-debuginfo", 0, 'variance.mlir":3:3)'),
        ("-p dce,cse --print-between-passes --time-passes", 0, "IR after dce"),
        ("--shrink", 1, "can't shrink"),
        ("--version", 0, "ascend-opt"),
        ("--help", 0, "ascend-opt before_autocast.json"),
    ],
)
def test_flags(flags, status, expected):
    found, text = invoke(opt.main, f"{GRAPH} {flags}")
    assert found == status
    assert expected in text


def test_a_front_end_with_options_reads_any_extension(run_on):
    status, text = run_on(SCRIPT.read_text(), "-f 'ascir-script{arch=3510}'")
    assert status == 0
    assert 'ascend.arch = "3510"' in text


def with_pass(action):
    @dataclass(frozen=True)
    class Failing(ModulePass):
        name = "failing"

        def apply(self, ctx, op):
            action(op)

    class Main(opt.AscendOptMain):
        def register_all_passes(self):
            self.register_pass("failing", lambda: Failing)

    return lambda args: exit_with(lambda: Main(args=args).status())


def with_pass_that_raises(error):
    return with_pass(Mock(side_effect=error))


def test_a_pass_that_moves_a_use_out_of_its_loop_is_caught(tmp_path):
    def hoist(module):
        view = next(op for op in module.walk() if op.name == "tile.view")
        loop = view.parent_op()
        view.detach()
        loop.parent.insert_op_before(view, loop)

    (graph := tmp_path / "loop.mlir").write_text("""func.func @f(%x: tensor<4xf32>, %n: index) {
      scf.for %i = %n to %n step %n {
        %row = tile.view %x at [%i] : tensor<1xf32>
      }
      func.return
    }""")
    status, text = invoke(with_pass(hoist), f"{graph} -p failing")
    assert status == 2
    assert "uses a value from a region that it is not in" in text


def test_any_failure_of_a_pass_is_one_line_and_keeps_the_old_output(tmp_path):
    (output := tmp_path / "out.mlir").write_text("old")
    result = invoke(with_pass_that_raises(KeyError("k")), f"{GRAPH} -p failing -o {output}")
    assert result == (2, f"{GRAPH}: error: the pass 'failing' failed: KeyError: 'k'\n")
    assert output.read_text() == "old"


def test_shrink():
    result = invoke(with_pass_that_raises(ShrinkException()), f"{GRAPH} -p failing --shrink")
    assert result == (0, "Success, can shrink\n")


def test_xdsl_opt_has_our_readers_passes_and_targets(capsys):
    xDSLOptMain(args=[str(SCRIPT), "-p", "ascir-sink-casts", "-t", "ascend-hfusion"]).run()
    assert "tensor.concat" in capsys.readouterr().out


def test_another_plug_in_keeps_its_extension(monkeypatch):
    other = Universe(all_frontends={"json": object})
    monkeypatch.setattr(
        universe, "entry_points", lambda group: [SimpleNamespace(load=lambda: other)]
    )
    ours = type(universe.UNIVERSE)().all_frontends
    assert "json" not in ours
    assert {"pypto", "py"} <= ours.keys()


def test_starting_imports_little():
    program = f"""
import sys
from xdsl.universe import Universe
Universe.get_multiverse()
print(sum(name.startswith(("ascend_xdsl.dialects", "numpy")) for name in sys.modules))
from ascend_xdsl.tools.opt import AscendOptMain
AscendOptMain(args=[{str(GRAPH)!r}]).status()
unwanted = {{"ml_dtypes", "llvmlite", "sympy", "ascend_xdsl.dialects.tile"}}
print(sorted(unwanted & sys.modules.keys()))"""
    lines = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert (lines[0], lines[-1]) == ("0", "[]")


def test_the_plug_in_lists_every_dialect_and_reader():
    assert UNIVERSE.all_dialects.keys() == all_dialects().keys()
    assert tuple(READERS) == EXTENSIONS
