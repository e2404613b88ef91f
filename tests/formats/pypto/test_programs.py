"""Whole programs: a dump folder, or its `program.json`, as one function."""

import json
import random
import shutil

import numpy as np
import pytest
from support.commands import invoke
from support.graphs import ENGINES, assert_same_bits
from support.kernels import Program
from support.mlir import Library, lowered
from support.optional import ROOT, sample_names
from support.program_fuzz import as_machine, as_values

from ascend_xdsl.formats import load, loads
from ascend_xdsl.formats.tensors import SafetensorsFile, read_tensor, write_tensors
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.tools import check, diff, opt
from ascend_xdsl.tools.run import main as ascend_run
from ascend_xdsl.transforms.pipelines import apply_pipeline

NAMES = sample_names("programs")
EXAMPLE = ROOT / "examples" / "running_sum"
ROWS = np.arange(24, dtype=np.float32).reshape(3, 8)


def run_tool(program, folder, options=""):
    inputs, result = folder / "all.safetensors", folder / "result.safetensors"
    write_tensors([(inputs, *each) for each in program.tensors("inputs").items()])
    status, text = invoke(ascend_run, f"{folder} --input {inputs} --output {result} {options}")
    assert status == 0, text
    return {
        name: read_tensor(result, name=name).copy() for name in SafetensorsFile(str(result)).names
    }


def arrays_for(kernel, program):
    zeros = {name: np.zeros_like(x) for name, x in program.tensors("outputs").items()}
    return [(zeros | program.tensors("inputs"))[each.name] for each in kernel.inputs]


@pytest.mark.parametrize("name", NAMES)
def test_both_engines_give_the_outputs_with_nothing_bound(name, tmp_path):
    program = Program(name)
    program.unpacked(tmp_path)
    numpy, jit = (run_tool(program, tmp_path, f"--engine {engine}") for engine in ENGINES)
    program.check(numpy)
    assert_same_bits(list(jit.values()), list(numpy.values()))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("stage", ["input", "AutoCast"])
def test_an_early_stage_with_the_arguments_given(name, stage, tmp_path):
    program = Program(name)
    arguments = ",".join(program.facts["arguments"])
    options = f"--stage {stage} --arguments {arguments}"
    program.check(run_tool(program, program.unpacked(tmp_path), options))


@pytest.mark.parametrize("name", NAMES)
def test_a_program_prints_and_transforms(name, tmp_path):
    program = Program(name)
    module = load(program.unpacked(tmp_path), stage="input")
    again = loads(str(module))
    assert str(again) == str(module)
    passes = "tile-compile{vec=4,16 cube=16,16,16,32,16,32},licm,cse,canonicalize"
    kernel = prepare(apply_pipeline(again, passes), engine="numpy")
    outputs = kernel(*arrays_for(kernel, program))
    program.check(dict(zip((each.name for each in kernel.outputs), outputs, strict=True)))


def test_programs_lower(tmp_path):
    # Sorts have no lowering.
    programs = {name: Program(name) for name in NAMES if name != "computed_route"}
    modules = {name: load(x.unpacked(tmp_path / name)) for name, x in programs.items()}
    library = Library({name: lowered(x) for name, x in modules.items()}, tmp_path)
    for name, program in programs.items():
        kernel = prepare(modules[name])
        outputs = library.run(name, arrays_for(kernel, program))
        program.check(dict(zip((each.name for each in kernel.outputs), outputs, strict=True)))


def test_inputs_by_position_need_the_order_of_the_arguments(tmp_path):
    program = Program("paged_kv")
    files = " ".join(f"--input {program.folder / x['file']}" for x in program.facts["inputs"])
    line = f"{program.unpacked(tmp_path)} {files} --shape table=4,3"
    status, text = invoke(ascend_run, line)
    assert status == 2 and "does not tell the order" in text and "--arguments" in text
    line += f" --arguments {','.join(program.facts['arguments'])}"
    assert invoke(ascend_run, f"{line} --expect {program.folder}/out0.bin --atol 0.002")[0] == 0


@pytest.mark.parametrize("engine", ENGINES)
def test_an_argument_that_is_only_written_may_be_left_out(engine):
    kernel, out = prepare(load(EXAMPLE), engine=engine), np.full((4, 8), 9, np.float32)
    expected = [*ROWS.cumsum(0).tolist(), [9] * 8]
    assert kernel(ROWS, out)[0].tolist() == expected
    kernel(ROWS, out=out)
    assert out.tolist() == expected
    with pytest.raises(AscendError, match=r"the shape of sums: f32\[\?, 8\] is not known"):
        kernel(ROWS)


def test_a_golden_file_gives_the_shape_of_an_output(tmp_path):
    ROWS.tofile(x := tmp_path / "x.bin")
    np.vstack([ROWS.cumsum(0), np.zeros((2, 8), np.float32)]).tofile(golden := tmp_path / "y.bin")
    status, text = invoke(ascend_run, f"{EXAMPLE} --input {x} --expect {golden}")
    assert status == 0 and "note" not in text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--arguments sums,x", "has 'sums' in another place"),
        ("--arguments x,sums,more", "or another number of them"),
        ("--arguments x,sums=y", "unknown earlier argument 'y'"),
        ("--stage AutoCast", "it holds no dumps of passes"),
        ("--shape x=3,9", r"the shape [3, 9] does not fit x: f32[?, 8]"),
        ("--shape y=3", "unknown argument 'y'"),
        ("--shape x", "--shape takes NAME=D0,D1"),
    ],
)
def test_bad_options(options, cause):
    status, text = invoke(ascend_run, f"{EXAMPLE} {options}")
    assert status == 2 and cause in text and text.count("\n") == 1


def test_a_folder_must_hold_one_compilation(tmp_path):
    with pytest.raises(AscendError, match=r"it holds no program\.json"):
        load(tmp_path)
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "program.json").write_bytes((EXAMPLE / "program.json").read_bytes())
    with pytest.raises(AscendError, match="it holds 2 compilations; choose one: a, b"):
        load(tmp_path)


def call_itself(loop):
    loop["operations"][0]["calleehash"] = loop["hash"]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (call_itself, "calls itself"),
        (lambda loop: loop["operations"][0].update(calleehash="1"), "no function has its"),
        (lambda loop: loop["dynamic"].update(step=[0, 0]), "step"),
        (lambda loop: loop["dynamic"].update(end=[0, 10**12]), "over the limit"),
        (lambda loop: loop["dynamic"].update(end=[2, 3, 0]), "ends"),
        (lambda loop: loop["dynamic"].update(paths=[[1, []]]), "is not a call's opmagic"),
        (lambda loop: loop.pop("dynamic"), "dynamic"),
        (lambda loop: loop["dynamic"].pop("paths"), "no entry of the loop's 'paths'"),
        (lambda loop: loop["dynamic"]["paths"].pop(), "no entry of the loop's 'paths'"),
        (lambda loop: loop.update(funcmagic=[]), "'funcmagic' must be an integer"),
    ],
)
def test_an_edited_program_gets_one_error(edit, cause, tmp_path):
    program = json.loads((EXAMPLE / "program.json").read_text())
    edit(next(x for x in program["functions"] if x.get("dynamic", {}).get("itername") == "i"))
    (tmp_path / "program.json").write_text(json.dumps(program))
    status, text = invoke(ascend_run, str(tmp_path))
    assert status == 2 and cause in text and text.count("\n") == 1, text


def root_calls_itself(program):
    call_itself(next(x for x in program["functions"] if "_root_" in x["func_magicname"]))


def calls_double_sixty_times(program):
    kernel = next(x for x in program["functions"] if x["hash"] == program["entryhash"])
    for level in range(1, 61):
        program["functions"].append(kernel | {"hash": str(level), "functype": 4})
        kernel["operations"] = [kernel["operations"][0] | {"calleehash": str(level)}] * 2


def tensor_has_two_shapes(program):
    tensors = next(x for x in program["functions"] if "leaf" in x["func_magicname"])["tensors"]
    tensors.append(tensors[0] | {"shape": [2, 4]})


@pytest.mark.parametrize("tool", [check, opt])
@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (root_calls_itself, "_root_13 calls itself"),
        (calls_double_sixty_times, "ASCEND_XDSL_MAX_OPS"),
        (tensor_has_two_shapes, "an earlier entry has the 'magic'"),
        (lambda program: program.update(entryhash="5"), "no function has the program's"),
        (lambda program: program["functions"].clear(), "'functions' is empty"),
    ],
)
def test_a_program_that_contradicts_itself_gets_one_error(tool, edit, cause, tmp_path):
    edit(program := json.loads((EXAMPLE / "program.json").read_text()))
    (tmp_path / "program.json").write_text(json.dumps(program))
    status, text = invoke(tool.main, str(tmp_path))
    assert status == 2 and cause in text and text.count("\n") == 1, text


@pytest.mark.parametrize("tool", [check, diff, opt])
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"step":[0,1]', '"step":[0,0]', "has the step 0"), ('"version"', "", "not JSON")],
)
def test_no_tool_passes_over_a_damaged_program(tool, old, new, cause, tmp_path):
    folder = shutil.copytree(ROOT / "examples/pypto_run", tmp_path / "run")
    (folder / "program.json").write_text((EXAMPLE / "program.json").read_text().replace(old, new))
    status, text = invoke(tool.main, str(folder))
    assert status == 2 and cause in text and text.count("\n") == 1, text


@pytest.mark.parametrize("attempt", [as_values, as_machine])
def test_damaged_programs_get_no_traceback(attempt, tmp_path):
    statuses = {
        attempt(shutil.copytree(EXAMPLE, tmp_path / str(seed)), random.Random(seed))
        for seed in range(30)
    }
    assert {0, 2} <= statuses <= {0, 1, 2}
