"""Running graphs in tests."""

import numpy as np

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.transforms.pipelines import apply_pipeline
from ascend_xdsl.validation.compare import compare

ENGINES = ("numpy", "jit")


def run(graph, *inputs, passes="", engine="numpy", arch=None, **bindings):
    """The outputs of `graph`, a module or `.mlir` text, after `passes` on a copy of it."""
    module = loads(graph, arch=arch) if isinstance(graph, str) else graph.clone()
    return prepare(apply_pipeline(module, passes), engine=engine, bindings=bindings)(*inputs)


def assert_same_bits(actual, expected):
    """Two lists of arrays hold the same elements in row-major order. NaNs are all alike."""
    assert len(actual) == len(expected)
    for got, want in zip(actual, expected, strict=True):
        assert got.dtype == np.asarray(want).dtype
        comparison = compare(got, np.asarray(want), criterion="bits")
        assert comparison.passed, str(comparison)
