"""pypto kernels for tests, and the sample programs."""

import ast
import json
from importlib.util import module_from_spec, spec_from_file_location

import numpy as np

from ascend_xdsl.formats.tensors import read_tensor

from .graphs import assert_same_bits
from .optional import module, sample, unpack_sample


def imported(path, folder):
    """The module of a kernel's file, without the call at its end, which would compile it."""
    module("pypto")
    text = path.read_text(encoding="utf-8")
    if isinstance(last := ast.parse(text).body[-1], ast.Expr):
        text = "".join(text.splitlines(keepends=True)[: last.lineno - 1])
    (copy := folder / path.name).write_text(text, encoding="utf-8")
    spec = spec_from_file_location(path.stem, copy)
    spec.loader.exec_module(loaded := module_from_spec(spec))
    return loaded


class Program:
    """A case of `samples/programs`."""

    def __init__(self, name):
        self.folder = sample(f"programs/{name}")
        self.facts = json.loads((self.folder / "case.json").read_text())

    def unpacked(self, into):
        return unpack_sample(self.folder / "dump.tar.gz", into)

    def tensors(self, role):
        return {
            each["name"]: read_tensor(self.folder / each["file"], each["dtype"], each["shape"])
            for each in self.facts[role]
        }

    def check(self, outputs):
        """Compare the arrays, by name, under each one's rule."""
        expected = self.tensors("outputs")
        assert sorted(outputs) == sorted(expected)
        for rule in self.facts["outputs"]:
            got, want = outputs[rule["name"]], expected[rule["name"]]
            assert got.shape == want.shape
            if rule["compare"] == "bits":
                assert_same_bits([got], [want])
            else:
                np.testing.assert_allclose(
                    got.astype(float), want.astype(float), rule["rtol"], rule["atol"]
                )
