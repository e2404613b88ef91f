import os

import numpy as np
import pytest
from support.inductor import CASE_NAMES, Case
from support.random_graphs import Feature, random_graph

from ascend_xdsl.interpreters import prepare
from ascend_xdsl.numerics.dtypes import as_dtype, dtype_of
from ascend_xdsl.validation.compare import compare
from ascend_xdsl.validation.runs import Run
from ascend_xdsl.validation.runs.inputs import random_input
from ascend_xdsl.validation.runs.needs import find_needs
from ascend_xdsl.validation.runs.trace import trace


@pytest.mark.parametrize("name", CASE_NAMES)
def test_pytorch_meets_the_standard_against_the_f64_run(name):
    case = Case.named(name)
    kernel = prepare(case.load(), engine="numpy", bindings=case.bindings)
    inputs = [each.accept(x) for each, x in zip(kernel.inputs, case.inputs, strict=True)]
    for entry, golden in zip(
        case.facts["outputs"], Run(kernel, inputs).wide_outputs(), strict=True
    ):
        actual = np.fromfile(case.folder / entry["file"], as_dtype(entry["dtype"]).numpy)
        assert golden.dtype == (np.float64 if dtype_of(actual).is_float else actual.dtype)
        assert compare(actual, golden, "cann").passed


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dialect", ["ascir", "tile"])
def test_any_graph_gets_valid_inputs_and_can_be_traced(dialect):
    for seed in range(int(os.environ.get("FUZZ_ROUNDS", "60"))):
        graph = random_graph(dialect, seed, without=[Feature.CONTROL])
        kernel = prepare(graph.module, engine="numpy", bindings=graph.bindings, undefined="zero")
        needs = find_needs(kernel)
        run = Run(kernel, [random_input(need, seed, n) for n, need in enumerate(needs.inputs)])
        for outputs in (run.outputs(), run.wide_outputs()):
            assert [each.shape for each in outputs] == needs.output_shapes, seed
        assert trace(run, against_f64=True).intermediates, seed
