"""The parts of the hunt that need no pypto: the model, the generator, the reducer and groups."""

import os
import signal
import textwrap
from dataclasses import replace

import numpy as np
import pytest

from ascend_xdsl.validation.hunt.eager import Trait
from ascend_xdsl.validation.hunt.findings import Finding, Group, Tally, report
from ascend_xdsl.validation.hunt.generator import random_kernel
from ascend_xdsl.validation.hunt.kernels import Argument, InvalidKernel, Kernel
from ascend_xdsl.validation.hunt.processes import Ending, run_apart
from ascend_xdsl.validation.hunt.reducer import reduced
from ascend_xdsl.validation.hunt.reference import expected_values, ingredients
from ascend_xdsl.validation.hunt.symptoms import REFUSED, WRONG_VALUES, Symptom


def kernel_of(body, **shapes):
    """Its arguments are f32. The first line sets a tile of two dimensions."""
    arguments = tuple(Argument(name, "DT_FP32", tuple(x)) for name, x in shapes.items())
    body = "pypto.set_vec_tile_shapes(8, 16)\n" + textwrap.dedent(body).strip()
    return Kernel(arguments, body, "2201")


def test_the_model_computes_on_valid_blocks_only():
    body = """
        for i1 in pypto.loop(2):
            v1 = pypto.view(x1, [4, 8], [i1 * 4, 0])
            pypto.assemble(pypto.sum(v1, 0, True), [i1, 0], out1)
    """
    expected = expected_values(kernel_of(body, x1=[6, 8], out1=[3, 8]))
    x, old = expected.before["x1"], expected.before["out1"]
    np.testing.assert_array_equal(expected.after["out1"], [x[:4].sum(0), x[4:].sum(0), old[2]])


def test_the_model_draws_indices_that_are_in_range_and_distinct():
    body = "out1[:] = pypto.index_add(x1, 0, index1, x2)"
    kernel = kernel_of(body, x1=[8, 8], x2=[7, 8], out1=[8, 8])
    kernel = replace(kernel, arguments=(*kernel.arguments, Argument("index1", "DT_INT32", (7,))))
    before, after, *_ = expected_values(kernel)
    rows, wanted = before["index1"].astype(int), before["x1"].copy()
    assert len(set(rows)) == 7
    np.add.at(wanted, rows, before["x2"])
    np.testing.assert_array_equal(after["out1"], wanted)


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ("pypto.set_vec_tile_shapes(8, 4)\nout1[:] = x1 + x1", "a tile's rows are aligned"),
        ("pypto.set_vec_tile_shapes(8)\nout1[:] = x1 + x1", "a tile has the rank of its tensor"),
        ("out1[:] = x1 * 1e7", "no op rounds"),
        ("out1[:] = pypto.tensor([8, 8], pypto.DT_FP32) + x1", "written before it is read"),
        ("out1[:] = x1 + pypto.view(x1, [8, 8], [4, 0])", "the same valid shape"),
        ("pypto.assemble(x1, [1, 0], out1)", "it lies inside"),
        ("pypto.assemble(x1 + out1, [0, 0], out1)", "a tensor that it has read"),
        ("for i1 in pypto.loop(1):\n    if i1 > 0:\n        out1[:] = x1 + x1", "is reached"),
        ("for i1 in pypto.loop(1):\n    v1 = x1 + x1\nout1[:] = v1", "NameError"),
        ("v1 = x1 + x1", "it writes an argument"),
    ],
)
def test_the_model_refuses(body, rule):
    with pytest.raises(InvalidKernel, match=rule):
        expected_values(kernel_of(body, x1=[8, 8], out1=[8, 8]))


def test_random_kernels_repeat_and_vary():
    kernels = [random_kernel(seed) for seed in range(60)]
    assert kernels[:5] == [random_kernel(seed) for seed in range(5)]
    assert {each.arch for each in kernels} == {"2201", "3510"}
    assert any(x.dynamic_axes for each in kernels for x in each.arguments)
    wanted = "loop unroll_list is_loop_begin valid_shape reshape concat transpose sum cast matmul"
    wanted += " gather sg_set_scope"
    assert set(wanted.split()) <= set().union(*map(ingredients, kernels))


def test_a_script_holds_its_kernel():
    kernel = next(k for k in map(random_kernel, range(50)) if ".shape[0]" in k.body)
    shapes = {each.name: each.shape for each in kernel.arguments if each.dynamic_axes}
    read = Kernel.from_script(kernel.script("What is wrong."), kernel.arch, shapes)
    assert read.arguments == kernel.arguments
    for name, values in expected_values(kernel).after.items():
        np.testing.assert_array_equal(expected_values(read).after[name], values)


def test_the_reducer_keeps_only_what_the_fault_needs():
    body = """
        v1 = x1 * 2.0
        out2[:] = pypto.amax(v1, 0, True)
        for i1 in pypto.loop(2, unroll_list=[2, 1]):
            v2 = pypto.view(v1, [8, 16], [i1 * 8, 0])
            if i1 == 0:
                pypto.assemble(pypto.abs(v2), [0, 0], out3)
            else:
                v3 = pypto.transpose(v2, 0, 1)
                v4 = pypto.relu(v3)
                pypto.assemble(v4, [0, i1 * 8], out1)
    """
    kernel = kernel_of(body, x1=[16, 16], out1=[16, 16], out2=[1, 16], out3=[8, 16])
    short = reduced(kernel, lambda each: "transpose" in each.body)
    assert ingredients(short) == {"transpose"}
    assert len(short.body.splitlines()) == 3
    assert len(short.arguments) == 2


def test_the_reducer_brings_in_no_other_known_fault():
    kernel = kernel_of("v1 = x1 + 1.0\nout1[:] = v1", x1=[8, 8], out1=[8, 8])
    plain_copy = kernel_of("out1[:] = x1", x1=[8, 8], out1=[8, 8])
    assert expected_values(plain_copy).traits == {Trait.MOVED_FROM_ELSEWHERE}
    assert not expected_values(reduced(kernel, lambda _: True)).traits


def test_findings_are_grouped_by_pass_and_by_what_they_need():
    def finding(culprit, *calls):
        source = "".join(f"pypto.{each}(" for each in calls) + "x1" + ", 0)" * len(calls)
        kernel = kernel_of(f"out1[:] = {source}", x1=[8, 8], out1=[8, 8])
        return Finding(kernel, Symptom(WRONG_VALUES, "", "wrong"), culprit)

    tally = Tally()
    found = [finding("A", "tril"), finding("A", "tril", "cumsum"), finding("A", "cumsum")]
    found += [finding("B", "tril"), None, Finding(found[0].kernel, Symptom.of(REFUSED, "no"))]
    for seed, each in enumerate(found):
        tally.add(seed, each)
    while groups := tally.next_to_reduce():
        for each in groups:
            tally.add_group(Group(each.example, each.seeds, is_reduced=True))
    assert [each.seeds for each in tally.groups] == [[0, 1], [3], [2]]
    last = "3 groups in 6 kernels: 1 sound, 4 faulty, 1 refused by pypto, 0 unchecked"
    assert report(tally).endswith(f"note: 1 refused, such as --seed 5: no\n{last}")


def spin():
    while True:
        pass


@pytest.mark.parametrize(
    ("function", "outcome"),
    [
        (lambda: os.write(1, b"noise"), (Ending.RETURNED, "")),
        (lambda: 1 // 0, (Ending.RAISED, "integer division or modulo by zero")),
        (lambda: bytearray(2**34), (Ending.RAISED, "MemoryError")),
        (lambda: signal.raise_signal(signal.SIGKILL), (Ending.CRASHED, "SIGKILL")),
        (spin, (Ending.HUNG, "")),
    ],
)
def test_a_process_apart(function, outcome, tmp_path, capfd):
    assert run_apart(function, tmp_path / "log", cpu_seconds=1) == outcome
    assert not capfd.readouterr().out
