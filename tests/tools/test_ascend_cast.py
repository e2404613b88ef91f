import json
from pathlib import Path

import numpy as np
import pytest
from support.commands import invoke
from support.optional import module

from ascend_xdsl.formats.tensors import read_tensor
from ascend_xdsl.tools.cast import main


@pytest.fixture
def weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tensors = {
        "fc.weight": np.random.default_rng(0).normal(size=(8, 16)).astype("f4"),
        "fc.bias": np.array([1e5, 1e-9, 1], "f4"),
        "steps": np.arange(3),
    }
    module("safetensors.numpy").save_file(tensors, "w.safetensors", {"format": "pt"})
    return tensors


def test_weights_are_quantised_in_place_and_the_rest_is_kept(weights):
    expected = weights["fc.weight"].astype(module("en_dtypes").hifloat8)
    status, text = invoke(main, "w.safetensors w.safetensors --to hif8 --only '*.weight' --json")
    ((name, report),) = json.loads(text)["tensors"].items()
    assert (status, name) == (0, "fc.weight")
    assert report["errors"]["max_absolute"] == abs(expected.astype("f4") - weights[name]).max()
    assert read_tensor("w.safetensors:fc.weight", "hif8").tobytes() == expected.tobytes()
    with module("safetensors").safe_open("w.safetensors", "numpy") as saved:
        assert saved.metadata()["format"] == "pt"
        for other in ("fc.bias", "steps"):
            assert saved.get_tensor(other).tobytes() == weights[other].tobytes()


def test_losses_of_range_are_reported(weights):
    text = invoke(main, "w.safetensors q.safetensors --to hif8 --saturate")[1]
    assert "1 golden out of range, 1 lost to zero" in text
    assert invoke(main, "w.safetensors:fc.bias b.bin --to i8")[0] == 0
    assert Path("b.bin").read_bytes() == bytes([127, 0, 1])


@pytest.mark.parametrize(
    ("options", "text"),
    [("--to hif8 --mode floor", "has no mode 'floor'"), ("--to f16 --only s*", "no float tensor")],
)
def test_a_failure_leaves_the_file_alone(weights, options, text):
    before = Path("w.safetensors").read_bytes()
    status, output = invoke(main, f"w.safetensors w.safetensors {options}")
    assert (status, text in output, Path("w.safetensors").read_bytes()) == (2, True, before)


def test_an_overflow_is_pointed_out_unless_it_was_asked_for(weights):
    line = "w.safetensors q.safetensors --to hif8"
    assert "overflowed to inf or NaN: 1;" in invoke(main, line)[1]
    for choice in ("--saturate", "--no-saturate", "--only fc.weight"):
        assert "overflowed" not in invoke(main, f"{line} {choice}")[1]


def test_a_pattern_that_matches_nothing_is_refused(weights):
    line = "w.safetensors q.safetensors --to hif8 --only '*.bias' --only '*.wieght'"
    status, text = invoke(main, line)
    assert status == 2
    assert "did you mean 'fc.weight'?" in text
    assert not Path("q.safetensors").exists()
