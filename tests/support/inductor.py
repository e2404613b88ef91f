"""The scripts that Huawei's Inductor back end wrote, with PyTorch's results."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ascend_xdsl.formats import load
from ascend_xdsl.numerics.dtypes import as_dtype
from support.optional import sample, sample_names

CASE_NAMES = sample_names("inductor")


@dataclass
class Case:
    folder: Path
    facts: dict

    @classmethod
    def named(cls, name):
        folder = sample(f"inductor/{name}")
        return cls(folder, json.loads((folder / "case.json").read_text()))

    def load(self, arch=None):
        return load(self.folder / "asc_graph.py", arch=arch or self.facts["arch"])

    @property
    def bindings(self):
        return self.facts["bindings"]

    @property
    def inputs(self):
        return [self._read(each) for each in self.facts["inputs"]]

    def _read(self, entry):
        dtype = as_dtype(entry["dtype"]).numpy
        return np.fromfile(self.folder / entry["file"], dtype).reshape(entry["shape"])

    def check(self, outputs):
        """`outputs` are PyTorch's: bit for bit, or within the case's tolerance."""
        for got, entry in zip(outputs, self.facts["outputs"], strict=True):
            want = self._read(entry)
            assert got.dtype == want.dtype
            if entry["compare"] == "bits":
                assert got.tobytes() == want.tobytes()
            else:
                got, want = (each.reshape(-1).astype(np.float64) for each in (got, want))
                np.testing.assert_allclose(got, want, rtol=entry["rtol"], atol=entry["atol"])
