import json

import ml_dtypes
import numpy as np
import pytest
from support.commands import invoke

from ascend_xdsl.formats.tensors import write_tensors
from ascend_xdsl.tools.compare import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    golden = np.linspace(1, 2, 600, dtype="f4").reshape(6, 100)
    good, bad = golden.astype("f2"), golden.astype("f2")
    bad[:, 96:] = 0
    for name, array in {"golden": golden, "good": good, "bad": bad}.items():
        array.tofile(f"{name}.bin")
        np.save(name, array)
        write_tensors([(f"{name}.safetensors", key, array) for key in ("w", "b")])
    np.save("narrow", golden.astype(ml_dtypes.bfloat16))
    write_tensors([("other.safetensors", key, good) for key in ("w", "c")])


@pytest.mark.parametrize(
    ("line", "status", "text"),
    [
        ("good.bin good.npy", 0, "pass (bits): f16[6, 100], identical"),
        ("good.npy good.bin", 0, "identical"),
        ("good.bin golden.npy --dtype half --criterion cann", 0, "pass (cann)"),
        ("bad.bin good.bin --dtype f16 --shape=-1,100", 1, "columns 96 to 99"),
        ("bad.bin golden.bin --dtype f16 --golden-dtype f32 --ulps 1", 1, "over 1 ULP: 24"),
        ("bad.npy golden.npy --criterion none", 0, "24 lost to zero"),
        ("narrow.npy golden.npy --dtype bf16 --rtol 0.004", 0, "bf16[6, 100] against f32"),
        ("bad.npy golden.npy --criterion ratio-l0 --benchmark good.bin", 1, "failed MARE ratio"),
        ("good.npy golden.npy --explain-cast", 0, "f32 to f16 is mode rint"),
        ("bad.npy golden.npy --explain-cast", 1, "misses 24"),
        ("good.safetensors golden.safetensors --ulps 0.5", 0, "b       f16[6, 100]  pass"),
        ("bad.safetensors golden.safetensors", 1, "FAIL: 2 of 2 tensors"),
        ("other.safetensors good.safetensors", 1, "only in the golden file"),
        ("other.safetensors:w good.safetensors", 0, "identical"),
        ("good.bin bad.bin", 2, "good.bin: error: a raw file does not say its dtype; pass --dtype"),
        ("good.bin golden.npy", 2, "1200 bytes, but f32[6, 100] takes 2400; check --dtype"),
        ("good.bin golden.bin --dtype f16", 2, "--golden-dtype"),
        ("good.npy good.npy --dtype bf16", 2, "it holds f16, but bf16 is needed"),
        ("good.npy good.safetensors", 2, "choose one as in good.safetensors:w"),
        ("good.npy absent.npy", 2, "absent.npy: error: No such file"),
        ("good.npy good.npy --shape a", 2, "--shape takes whole numbers"),
    ],
)
def test_command_lines(line, status, text):
    code, output = invoke(main, line)
    assert text in output
    assert code == status


def test_json():
    result = json.loads(invoke(main, "bad.npy good.npy --json")[1])
    assert (result["passed"], result["outside"], result["first"]["index"]) == (False, 24, [0, 96])
    whole = json.loads(invoke(main, "other.safetensors good.safetensors --json")[1])
    assert (whole["only_in_actual"], whole["tensors"]["w"]["passed"]) == (["c"], True)
