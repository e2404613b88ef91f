"""Running graphs in tests."""

import numpy as np

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.interpreters.undefined import UndefinedData
from ascend_xdsl.transforms.pipelines import apply_pipeline
from ascend_xdsl.validation.compare import compare

ENGINES = ("numpy", "jit")


def run(graph, *inputs, passes="", engine="numpy", arch=None, undefined="error", **bindings):
    """The outputs of `graph`, a module or `.mlir` text, after `passes` on a copy of it."""
    module = loads(graph, arch=arch) if isinstance(graph, str) else graph.clone()
    module = apply_pipeline(module, passes)
    return prepare(module, engine=engine, bindings=bindings, undefined=undefined)(*inputs)


def treatment(graph, engine="numpy"):
    """The `undefined` under which a random graph gives values: "zero" only if it needs that."""
    try:
        prepare(graph.module, engine=engine, bindings=graph.bindings)(*graph.inputs)
    except UndefinedData:
        return "zero"
    return "error"


def assert_same_bits(actual, expected):
    """Two lists of arrays hold the same elements in row-major order. NaNs are all alike."""
    assert len(actual) == len(expected)
    for got, want in zip(actual, expected, strict=True):
        assert got.dtype == np.asarray(want).dtype
        comparison = compare(got, np.asarray(want), criterion="bits")
        assert comparison.passed, str(comparison)
