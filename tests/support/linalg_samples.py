"""The functions of `samples/linalg`, as torch-mlir and JAX export them, with their outputs."""

import json
from functools import cache

import numpy as np

from ascend_xdsl.formats import load
from ascend_xdsl.numerics.dtypes import as_dtype
from support.optional import sample, sample_names

IN_TORCH_MLIRS_DIALECT = "torch_cumsum_positions"
NAMES = [each for each in sample_names("linalg") if each != IN_TORCH_MLIRS_DIALECT]


class Exported:
    def __init__(self, name, arch=None):
        self._folder = sample(f"linalg/{name}")
        self.path = self._folder / "graph.mlir"
        self._case = json.loads((self._folder / "case.json").read_text())
        self.inputs = [self._array(each) for each in self._case["inputs"]]
        self.module = _loaded(self.path, arch).clone()

    def _array(self, entry):
        return np.load(self._folder / entry["file"]).view(as_dtype(entry["dtype"]).numpy)

    def check(self, outputs):
        for got, entry in zip(outputs, self._case["outputs"], strict=True):
            want = self._array(entry)
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            if entry["compare"] == "bits":
                assert got.tobytes() == want.tobytes()
            else:
                tolerances = {"rtol": entry["rtol"], "atol": entry["atol"]}
                np.testing.assert_allclose(got.astype("f8"), want.astype("f8"), **tolerances)


@cache
def _loaded(path, arch):
    return load(path, arch=arch)
