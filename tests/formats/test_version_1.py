"""The files in `version_1/`, which ascend-xdsl 0.1.0 wrote, open in every later release.

The graphs are those of `examples/`. Never write these files again.
"""

from pathlib import Path

import numpy as np
import pytest

from ascend_xdsl.formats import load
from ascend_xdsl.formats.tensors import read_tensor
from ascend_xdsl.interpreters import cast, prepare
from ascend_xdsl.numerics.dtypes import dtype_of

STORED = Path(__file__).with_name("version_1")
VALUES = {
    **dict.fromkeys(
        ["bf16", "hif8", "e4m3fn", "e5m2", "e2m1", "e1m2"], ((1, 0.5), (-1.5, 0), (-0.5, 1.5))
    ),
    "e8m0": ((1, 0.5), (4, 2.0**-20), (2, 2.0**100)),
    "i4": ((1, -8), (7, 0), (-1, 3)),
}


@pytest.mark.parametrize("dtype", VALUES)
@pytest.mark.parametrize("name", ["{}.npy", "narrow.safetensors:{}"])
def test_narrow_tensors_keep_their_dtype_and_values(name, dtype):
    x = read_tensor(STORED / name.format(dtype))
    assert dtype_of(x).name == dtype
    np.testing.assert_array_equal(cast(x, "f32"), VALUES[dtype])


def test_rows_of_e2m1_that_safetensors_cannot_pack():
    x = read_tensor(STORED / "narrow.safetensors:odd_rows")
    assert dtype_of(x).name == "e2m1"
    np.testing.assert_array_equal(cast(x, "f32").T, VALUES["e2m1"])


@pytest.mark.parametrize("form", ["generic", "scheduled", "linalg"])
def test_variance(form):
    x = np.tile(np.float16([[1, 3], [-3, 3], [5, 5]]), 32).ravel()
    (y,) = prepare(load(STORED / f"variance_{form}.mlir"), bindings={"s0": 3}).run([x])
    assert y.ravel().tolist() == [1, 9, 0]


def test_a_graph_keeps_its_locations():
    module = load(STORED / "cast_concat.mlir")
    concat = next(op for op in module.walk() if op.name == "ascir.concat")
    assert '"join/concat"("examples/cast_concat.py":45:0)' in str(concat.location)
    (y,) = prepare(module, bindings={"ks0": 1}).run([np.full(32, 1, "f2"), np.full(96, 2, "f2")])
    assert y.ravel().tolist() == [1] * 32 + [2] * 96


def test_a_tiled_kernel():
    b = np.arange(13 * 40).reshape(13, 40) % 100
    a, c = np.full(b.shape, 3), np.ones(b.shape)
    inputs = [cast(each.astype("f4"), "bf16") for each in (a, b, c)]
    (out,) = prepare(load(STORED / "bf16_chain_tiled.mlir")).run(inputs)
    np.testing.assert_array_equal(cast(out, "f32"), b)  # (a + b + b - a) * c / (c * c + 1)
