"""`ascend-fuzz --pypto` and the kernels of `examples/pypto_faults`, with the installed pypto.

With `HUNT=all`, the pass of each example is checked too. So are two more examples: one that hangs,
and one whose crash depends on what lies in the heap.
"""

import json
import os
import re
import subprocess
import sys
import textwrap
from concurrent.futures.process import BrokenProcessPool
from unittest.mock import patch

import pytest
from support.commands import invoke
from support.optional import ROOT, module

from ascend_xdsl.tools import hunt
from ascend_xdsl.tools.fuzz import main as ascend_fuzz
from ascend_xdsl.validation.hunt.findings import Finding
from ascend_xdsl.validation.hunt.generator import random_kernel
from ascend_xdsl.validation.hunt.kernels import Argument, Kernel
from ascend_xdsl.validation.hunt.symptoms import REFUSED, WRONG_VALUES, Symptom

EXAMPLES = ROOT / "examples" / "pypto_faults"
IS_THOROUGH = os.environ.get("HUNT") == "all"
FAULTS = {
    "batch_tail": ("undefined", "the front end", "padding beyond a valid block; 'tile.a_mul_b'"),
    "circular_calls": ("deadlock", "SubgraphToFunction", "each read what another writes"),
    "dropped_move": ("wrong-values", "the front end", "of 16 elements of 'out'"),
    "endless_spills": ("hang", "OoOSchedule", "does not finish"),
    "first_matrix": ("ill-formed", "PreGraphProcess", "reshape [1, 2, 16, 16] to [16, 16]"),
    "load_without_flag": ("race", "InsertSync", "no flag from MTE2 to V"),
    "lost_assemble": ("undefined", "RemoveRedundantOp", "columns 0 to 19 of %joined"),
    "merged_fills": ("undefined", "SubgraphToFunction", "columns 0 to 7"),
    "mixed_cores": ("mixed-cores", "SubgraphToFunction", "both kinds of core"),
    "moved_unit_axis": ("ill-formed", "PreGraphProcess", "outside a tensor of shape [1, 8, 8]"),
    "padded_comparison": ("outside", "OoOSchedule", "writes a block [1, 48]"),
    "repeated_operand": ("crash", "GlobalMemoryReuse", "SIGSEGV"),
    "reshaped_window": ("misplaced", "OoOSchedule", "has put them at byte 768 of UB"),
    "retiled_dynamic_rows": ("undefined", "InferParamIndex", "rows 14 to 15"),
    "shared_leaf": ("undefined", "InferParamIndex", "padding beyond a valid block"),
    "slice_of_result": ("wrong-values", "RemoveRedundantOp", "out[0, 0]"),
    "spill_crash": ("crash", "OoOSchedule", "SIGSEGV"),
    "spilled_parts": ("misplaced", "OoOSchedule", "has put them at byte 16384 of the stack"),
    "split_k_tail": ("wrong-values", "the front end", "of 256 elements of 'out'"),
    "stale_reader": ("overwritten", "OoOSchedule", "until MAXIMUM"),
    "transposed_tail": ("ill-formed", "SubgraphToFunction", "outside a tensor of shape [2, 3, 8]"),
    "twice_assembled": ("ill-formed", "SplitLargeFanoutTensor", "a block [4, 8] at [8, 0]"),
    "valid_shape_across_loops": ("undefined", "InferDynShape", "columns 2 to 7 of %part"),
    "view_of_view": ("wrong-values", "SplitLargeFanoutTensor", "copy[0, 8]"),
}
"""The kind of each example's symptom, the pass at which it shows, and a part of its message."""
CHECKED = [x for x in FAULTS if IS_THOROUGH or x not in ("endless_spills", "repeated_operand")]


def kernel_of(body, **shapes):
    """An argument that is named `index` is int32, and the others are f32."""
    dtypes = {name: "DT_INT32" if name == "index" else "DT_FP32" for name in shapes}
    arguments = tuple(Argument(name, dtypes[name], tuple(x)) for name, x in shapes.items())
    return Kernel(arguments, textwrap.dedent(body), "2201")


GATHER = """
    pypto.set_pass_options(vec_nbuffer_setting={{-1: 2}})
    pypto.set_vec_tile_shapes{tile}
    y = x + 1.0
    pypto.set_vec_tile_shapes(3, 8)
    out[:] = pypto.index_select(y, 0, index)
"""
SOUND = {
    "gathers_at_named_offsets": kernel_of(
        GATHER.format(tile=(8, 16)), x=[8, 32], index=[3], out=[3, 32]
    ),
    "gathers_at_unnamed_offsets": kernel_of(
        GATHER.format(tile=(4, 32)), x=[8, 32], index=[3], out=[3, 32]
    ),
    "gathers_from_passed_windows": kernel_of(
        """
        pypto.set_pass_options(sg_set_scope=2)
        pypto.set_vec_tile_shapes(16, 2)
        rows = pypto.reshape(x, [144, 1, 12])
        pypto.set_vec_tile_shapes(72, 1, 16)
        out[:] = pypto.index_select(rows, 1, index)
        """,
        x=[12, 12, 12],
        index=[1],
        out=[144, 1, 12],
    ),
    "transpose_into_a_part_of_an_output": kernel_of(
        """
        pypto.set_vec_tile_shapes(4, 4, 8)
        rows = pypto.view(x, [4, 4, 8], [0, 0, 0], valid_shape=[2, 4, 8])
        pypto.assemble(pypto.transpose(rows, 0, 1), [0, 0, 0], out)
        """,
        x=[4, 4, 8],
        out=[4, 4, 8],
    ),
    "transpose_of_a_part_in_global_memory": kernel_of(
        """
        pypto.set_vec_tile_shapes(8, 2, 8)
        y = pypto.view(x, [8, 2, 1], [0, 0, 0], valid_shape=[8, 1, 1]) + 1.0
        pypto.assemble(pypto.transpose(y, 0, 2), [0, 0, 0], out)
        """,
        x=[8, 2, 1],
        out=[1, 2, 8],
    ),
    "batched_product_in_global_memory": kernel_of(
        """
        pypto.set_vec_tile_shapes(1, 64, 256)
        pypto.set_cube_tile_shapes([128, 256], [16, 16], [128, 256])
        out[:] = pypto.matmul(a, b, pypto.DT_FP32, a_trans=True) + 1.0
        """,
        a=[2, 2, 256],
        b=[1, 2, 256],
        out=[2, 256, 256],
    ),
    "broadcast_in_an_empty_tile": kernel_of(
        """
        pypto.set_pass_options(sg_set_scope=1)
        pypto.set_vec_tile_shapes(2, 16)
        a = pypto.view(x, [2, 12], [0, 0], valid_shape=[2, 6]) + 1.0
        pypto.set_vec_tile_shapes(2, 8)
        pypto.assemble(pypto.view(row, [1, 12], [0, 0], valid_shape=[1, 6]) - a, [0, 0], out)
        """,
        x=[2, 12],
        row=[1, 12],
        out=[2, 12],
    ),
    "tail_of_an_expand_in_a_shared_leaf": kernel_of(
        """
        for i in pypto.loop(2):
            pypto.set_vec_tile_shapes(4, 8)
            wide = pypto.expand_clone(x, [8, 4], valid_shape=[8, pypto.min(5 - i * 4, 4)])
            pypto.set_vec_tile_shapes(2, 8)
            pypto.assemble(wide + 1.0, [0, i * 4], out)
        """,
        x=[8, 1],
        out=[8, 5],
    ),
    "fill_of_an_empty_tile": kernel_of(
        """
        pypto.set_vec_tile_shapes(1, 8)
        twos = pypto.full([4, 8], 2.0, pypto.DT_FP32, valid_shape=[1, 2])
        pypto.set_vec_tile_shapes(2, 8)
        pypto.assemble(twos + 1.0, [0, 0], out)
        """,
        out=[4, 8],
    ),
    # By the fault of `view_of_view.py`, all of `a` is loaded, but `d` has the valid shape of `c`.
    "operands_of_two_valid_shapes": kernel_of(
        """
        a = pypto.view(x, [8, 4], [0, 0], valid_shape=[8, 2])
        pypto.set_vec_tile_shapes(6, 8)
        b = a + 1.0
        c = pypto.view(row, [1, 4], [0, 2], valid_shape=[1, 2])
        pypto.set_vec_tile_shapes(8, 8)
        d = c - a
        pypto.assemble(b, [0, 4], other)
        pypto.assemble(d, [0, 0], out)
        """,
        x=[8, 4],
        row=[1, 8],
        other=[8, 8],
        out=[8, 4],
    ),
}
"""pypto compiles these rightly, to programs that are hard to read. The numpy model judges them."""
RIGHT_AT_FIRST = kernel_of(
    """
    pypto.set_vec_tile_shapes(6, 8)
    pypto.assemble(pypto.view(pypto.tril(x, 1), [4, 8], [4, 0]), [4, 0], out)
    total[:] = pypto.index_add(y, 0, index, y)
    """,
    x=[8, 8],
    out=[8, 8],
    total=[2, 8],
    y=[2, 8],
    index=[2],
)
"""It has the fault of `slice_of_result.py`. Its earlier dumps are right, if the diagonal comes from
their text, and if `index_add` is not taken to work in place."""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """What the hunt says of each kernel. All are compiled in one process, to import pypto once."""
    module("pypto")
    folder = tmp_path_factory.mktemp("kernels")

    def saved(name, kernel):
        (path := folder / f"{name}.py").write_text(kernel.script(name))
        return path

    examples = [EXAMPLES / f"{name}.py" for name in CHECKED]
    files = [saved(*each) for each in SOUND.items()]
    traced = ["--passes", saved("right_at_first", RIGHT_AT_FIRST)]
    arguments = [*files, *traced, *examples] if IS_THOROUGH else [*files, *examples, *traced]
    command = [sys.executable, "-m", "support.hunted", *arguments]
    return json.loads(subprocess.check_output(command, cwd=ROOT / "tests"))


@pytest.mark.parametrize("name", CHECKED)
def test_an_example_has_its_symptom(name, found):
    kind, culprit, words = FAULTS[name]
    assert found[name].startswith(f"{kind} at {culprit}:" if IS_THOROUGH else f"{kind}:")
    assert words in found[name]


def test_every_example_is_checked_and_listed():
    listed = re.findall(
        r"pypto_faults/(\w+)\.py", (ROOT / "docs" / "upstream.md").read_text("utf-8")
    )
    assert {each.stem for each in EXAMPLES.glob("*.py")} == set(FAULTS) == set(listed)


@pytest.mark.parametrize("name", SOUND)
def test_a_right_compilation_is_read_rightly(name, found):
    assert found[name] == "sound"


def test_a_fault_is_not_blamed_on_an_earlier_pass(found):
    assert found["right_at_first"].startswith("wrong-values at RemoveRedundantOp")


@pytest.fixture
def without_pypto(monkeypatch):
    """The hunt stays in this process, where the test says what is found in each kernel."""
    monkeypatch.setattr(hunt, "import_pypto", lambda: None)
    monkeypatch.setattr(hunt.gc, "freeze", lambda: None)
    monkeypatch.setattr(hunt, "_on_all_cores", map)
    monkeypatch.delenv("ASCEND_TRACEBACK", raising=False)


@pytest.mark.parametrize(("stop", "expected"), [(KeyboardInterrupt, 130), (BrokenProcessPool, 2)])
def test_a_hunt_that_ends_early_reports_what_it_has(stop, expected, without_pypto, tmp_path):
    finding = Finding(random_kernel(7), Symptom(WRONG_VALUES, "", "one is wrong"), "SplitK")
    with patch.object(hunt, "examine", side_effect=[finding, None, stop]):
        status, text = invoke(ascend_fuzz, f"--pypto --seed 7 --reduce {tmp_path}/out.py")
    assert status == expected
    assert "wrong-values at SplitK: one is wrong" in text and "--seed 7 --count 1" in text
    assert "1 group in 2 kernels: 1 sound, 1 faulty" in text
    assert finding.kernel.function() in (tmp_path / "out.py").read_text()


def test_the_seed_in_a_report_gives_its_kernel_again(without_pypto):
    refusal = Finding(random_kernel(0), Symptom.of(REFUSED, "no"))
    with patch.object(hunt, "examine", side_effect=[None, refusal, None]) as examine:
        (option,) = re.findall(r"--seed \d+", invoke(ascend_fuzz, "--pypto --count 2")[1])
        assert invoke(ascend_fuzz, f"--pypto --count 1 {option}")[0] == 0
    first, second, again = examine.call_args_list
    assert first != second == again


def test_a_bug_of_ours_costs_one_kernel(without_pypto):
    with patch.object(hunt, "_examine", side_effect=[ValueError("oops"), None]):
        status, text = invoke(ascend_fuzz, "--pypto --count 2")
    assert status == 0
    assert "1 unchecked, such as --seed 0: a bug in ascend-xdsl: ValueError: oops" in text


@pytest.mark.parametrize(
    ("old", "new", "arch", "error"),
    [
        ("", "", "1001", "1001"),
        ("[2, 8], pypto.DT_FP32", "(2, 8), F32", "2201", "'x' is declared like pypto.Tensor("),
        ("[2, 8]", "[pypto.DYNAMIC, 8]", "2201", "replay needs x=[...]"),
        ("DT_FP32", "DT_UINT8", "2201", "an argument holds floats, int32 or int8"),
        ("= x", "= pypto.exp(x)", "2201", "'exp'"),
    ],
)
def test_a_replay_refuses_what_the_model_lacks(old, new, arch, error, tmp_path, capsys):
    path = tmp_path / "edited.py"
    path.write_text((EXAMPLES / "dropped_move.py").read_text().replace(old, new))
    with pytest.raises(SystemExit, match="2"):
        hunt.replay(str(path), arch)
    assert error in capsys.readouterr().err
