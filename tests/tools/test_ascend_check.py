"""`ascend-check` on real compilations, and the same check within the other tools."""

import json
import shutil

import pytest
from support.commands import invoke
from support.kernels import Program, imported
from support.machine_mutations import KINDS, Compilation
from support.optional import ROOT, module, sample, sample_names, unpack_sample

from ascend_xdsl.formats import load, loads
from ascend_xdsl.tools.check import main as ascend_check
from ascend_xdsl.tools.diff import main as ascend_diff
from ascend_xdsl.tools.pypto import on_cpu
from ascend_xdsl.tools.run import main as ascend_run
from ascend_xdsl.transforms.machine.check import MachineFault

SOUND = ("attention", "loop_rows", "many_tiles", "mlp_chain", "spill_ub", "topk")
HOMES = {"moved spill": "spill_ub", "moved work space": "attention"}
EXAMPLE = ROOT / "examples" / "running_sum" / "program.json"


def unpacked(name, into):
    unpack_sample(f"machine/{name}.tar.gz", into)
    return next(into.rglob("program.json")).parent


def edited(folder, edit, source=EXAMPLE):
    """`folder` with a copy of the program `source`, after `edit` on each of its leaves."""
    program = json.loads(source.read_text())
    for leaf in (each for each in program["functions"] if each["graphtype"] == 3):
        edit(leaf)
    (folder / "program.json").write_text(json.dumps(program))
    return folder


def without(*prefixes):
    def edit(leaf):
        ops = leaf["operations"]
        ops[:] = [op for op in ops if not op["opcode"].startswith(prefixes)]

    return edit


def report(line):
    status, text = invoke(ascend_check, f"{line} --json")
    return status, json.loads(text)


def verdicts(folder):
    steps = json.loads(invoke(ascend_diff, f"{folder} --json")[1])["steps"]
    return {each["pass"]: each["verdict"] for each in steps if each["verdict"] != "identical"}


@pytest.mark.parametrize("name", SOUND)
def test_sound_compilations_are_clean_and_round_trip(name, tmp_path):
    status, found = report(folder := unpacked(name, tmp_path))
    assert (status, found["verdict"]) == (0, "clean") and found["counts"]["flags"]
    machine = load(folder, machine=True)
    assert loads(str(machine)).is_structurally_equivalent(machine)
    (folder / "program.json").unlink()
    assert report(folder)[1]["counts"] == found["counts"]


@pytest.mark.parametrize("name", sample_names("programs"))
def test_dynamic_programs_are_clean_at_any_size(name, tmp_path):
    assert report(Program(name).unpacked(tmp_path))[0] == 0


def test_a_reload_from_the_wrong_place(tmp_path):
    folder = unpacked("miscompiled/spill_reload", tmp_path)
    status, found = report(folder)
    (finding,) = found["findings"]
    assert status == 1 and "at byte 4096 of the stack" in finding["message"]
    assert "at byte 16384" in finding["message"]
    assert [(x["op"], x["pipe"]) for x in finding["ops"]] == [
        ("COPY_OUT", "MTE3"),
        ("COPY_IN", "MTE2"),
    ]
    assert verdicts(folder) == {"OoOSchedule": "wrong"}
    status, text = invoke(ascend_run, str(folder))
    assert status == 1 and "misplaced" in text and "--no-check" in text
    assert invoke(ascend_run, f"{folder} --no-check")[0] == 0


def test_a_reshape_that_loses_its_window(tmp_path):
    """ReplaceTensor brings it in, before the first dump that the sample has."""
    folder = unpacked("miscompiled/reshape_window", tmp_path)
    assert [each["kind"] for each in report(folder)[1]["findings"]] == ["misplaced"]
    assert verdicts(folder) == {"InferParamIndex": "wrong"}


def test_on_cpu_refuses_a_miscompiled_kernel(tmp_path):
    torch = module("torch")
    kernel = imported(sample("machine/miscompiled/spill_reload.py"), tmp_path).reloadA
    x, out = torch.zeros(2, 64, 128)
    with pytest.raises(MachineFault, match=r"spill_reload\.py:\d+: misplaced: .*check=False"):
        on_cpu(kernel)(x, out)
    assert not out.any()
    # With a = 1: b = 1, c = 2, d = 1, e = 2, f = 3, g = 6 and h = 3.
    on_cpu(kernel, check=False)(x, out)
    assert out[32:].unique().tolist() == [((3 * 6 + 3) * 2 + 1) * 2 + 1]


def test_only_some_passes(tmp_path):
    folder = unpacked("miscompiled/spill_reload", tmp_path)
    for each in folder.glob("Pass_*"):
        if not each.name.endswith(("AddAlloc", "InsertSync")):
            shutil.rmtree(each)
    assert verdicts(folder) == {"InsertSync": "wrong"}


def test_a_fault_that_only_the_program_has(tmp_path):
    folder = unpacked("loop_rows", tmp_path)
    edited(folder, without("BAR"), folder / "program.json")
    assert verdicts(folder) == {"program.json": "wrong"}


def test_a_root_or_a_leaf_alone(tmp_path):
    folder = unpacked("spill_ub", tmp_path)
    for part, calls in (("ROOT", 1), ("LEAF*", 0)):
        (path,) = folder.glob(f"*InsertSync/*_{part}.json")
        status, found = report(path)
        assert (status, found["counts"]["calls"], found["counts"]["flags"]) == (0, calls, 22)


def test_a_pass_without_dumps_still_has_its_contract(tmp_path):
    shutil.copytree(ROOT / "examples" / "pypto_run", tmp_path, dirs_exist_ok=True)
    (first,) = tmp_path.rglob("Before_001_*.json")
    first.rename(first.with_name(first.name.replace("Before_001_AutoCast", "After_000_Start")))
    for each in (*tmp_path.rglob("Before_*"), *tmp_path.rglob("After_001_*")):
        each.unlink()
    assert verdicts(tmp_path) == {"ExpandFunction": "by-design"}


def test_every_flag_deleted(tmp_path):
    status, found = report(edited(tmp_path, without("SYNC", "BAR", "PHASE")))
    missing = {each["missing"] for each in found["findings"]}
    assert status == 1 and {"no flag from MTE2 to V", "no flag from V to MTE3"} <= missing


def test_every_buffer_at_one_address(tmp_path):
    def edit(leaf):
        for tensor in leaf["tensors"]:
            tensor["mem_range"] = [0, tensor["mem_range"][1] - tensor["mem_range"][0]]

    status, found = report(edited(tmp_path, edit))
    assert status == 1 and "overwritten" in str(found["findings"])


def test_the_passes_of_a_folder_tell_the_architecture(tmp_path):
    folder = unpacked("attention", tmp_path)
    edited(folder, without("BAR.V"), folder / "program.json")
    assert report(folder)[0] == 1
    (folder / "Pass_35_TuneSyncForVF").mkdir()
    status, found = report(folder)
    assert (status, found["architecture"]) == (0, "3510")
    assert report(f"{folder} --arch 2201")[0] == 1


def test_a_mixed_leaf_is_named_and_not_passed(tmp_path):
    def edit(leaf):
        leaf["operations"][0]["opcode"] = "CV_SYNC_SRC"

    status, found = report(edited(tmp_path, edit))
    assert (status, found["verdict"]) == (2, "unchecked")
    assert "mixes cube and vector ops" in found["unchecked"][0]["reason"]
    status, text = invoke(ascend_run, str(tmp_path))
    assert status == 0 and "is not checked" in text


def test_the_sizes_of_a_run():
    assert report(f"{EXAMPLE} --shape x=5,8 --shape sums=5,8")[0] == 0
    status, found = report(f"{EXAMPLE} --shape x=5,8 --shape sums=4,8")
    assert status == 1 and [x["iteration"] for x in found["findings"]] == ["i = 4"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{ROOT}/examples/bf16_chain/before_autocast.json", "it has no leaves"),
        (f"{ROOT}/examples/variance.mlir", "it has no leaves"),
        (f"{ROOT}/docs", "it holds neither program.json nor"),
        (f"{EXAMPLE} --bind j=1", "unknown size 'j'"),
        (f"{EXAMPLE} --bind i=0:3", "takes no range"),
        (f"{EXAMPLE} --input x.bin", "--input takes NAME=FILE"),
        (f"{EXAMPLE} --html {EXAMPLE}", "program.json: error"),
    ],
)
def test_bad_input(line, cause):
    status, text = invoke(ascend_check, line)
    assert status == 2 and cause in text and text.count("\n") == 1


@pytest.mark.parametrize("kind", KINDS)
def test_seeded_faults_are_found_at_their_pass_as_a_run_on_bytes_finds_them(kind, tmp_path):
    compilation = Compilation(HOMES.get(kind, "mlp_chain"), tmp_path / "a")
    found = 0
    for seed in range(40):
        blamed, real = compilation.trial(kind, seed, tmp_path)
        assert blamed == real, seed
        if (found := found + len(real)) == 2:
            break
    assert found == 2
