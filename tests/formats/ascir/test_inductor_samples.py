import pytest
from support.commands import invoke
from support.graphs import ENGINES, assert_same_bits, run
from support.inductor import CASE_NAMES, Case

from ascend_xdsl.tools import run as ascend_run


@pytest.mark.parametrize("name", CASE_NAMES)
def test_both_engines_give_pytorchs_result(name):
    case = Case.named(name)
    module = case.load()
    results = [run(module, *case.inputs, engine=each, **case.bindings) for each in ENGINES]
    case.check(results[0])
    assert_same_bits(*results)


@pytest.mark.parametrize("name", ["cat_last_cast", "dyn_row_halves_f32"])
def test_through_the_command_line(name, tmp_path):
    case = Case.named(name)
    words = [f"{case.folder}/asc_graph.py --output {tmp_path}/out.bin"]
    words += [f"--input {case.folder}/{each['file']}" for each in case.facts["inputs"]]
    words += [f"--bind {size}={value}" for size, value in case.bindings.items()]
    assert invoke(ascend_run.main, " ".join(words))[0] == 0
    assert (tmp_path / "out.bin").read_bytes() == (case.folder / "out0.bin").read_bytes()
