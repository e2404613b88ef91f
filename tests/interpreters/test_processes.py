"""Sharing a process with other libraries, and sending kernels and errors to other processes."""

import pickle
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from support.graphs import ENGINES, assert_same_bits, treatment
from support.optional import module
from support.random_graphs import random_graph

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import adds, cast, prepare
from ascend_xdsl.numerics.errors import AscendError, Faults

DOUBLE = """ascir.graph @double(%a: f32) {
  %x = ascir.load %a : [n]
  %y = ascir.add %x, %x
  %z = ascir.store %y
  ascir.output %z
}"""


def test_errors_pickle_with_their_place():
    with pytest.raises(AscendError) as caught:
        prepare(loads(DOUBLE), bindings={"n": 4})(np.float32([1]))
    for error in (caught.value, Faults([caught.value] * 2)):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy), copy.place) == (type(error), str(error), error.place)


@pytest.mark.parametrize("seed", range(4))
def test_a_compiled_kernel_pickles(seed):
    graph = random_graph("tile", seed)
    kernel = prepare(
        graph.module, engine="jit", bindings=graph.bindings, undefined=treatment(graph)
    )
    results = kernel(*graph.inputs)
    assert_same_bits(pickle.loads(pickle.dumps(kernel))(*graph.inputs), results)


def test_a_long_graph_pickles():
    steps = "".join(f"%{n + 1} = tile.adds %{n}, 1\n" for n in range(2000))
    type_ = "tensor<1xi32>"
    text = f"func.func @f(%0: {type_}) -> {type_} {{ {steps} return %2000 : {type_} }}"
    assert pickle.loads(pickle.dumps(prepare(loads(text), engine="numpy")))([0])[0] == 2000


@pytest.mark.parametrize("engine", ENGINES)
def test_another_librarys_flush_to_zero_changes_nothing(engine):
    torch = module("torch")
    x = np.full(1 << 18, 3, np.uint32).view(np.float32)
    kernel = prepare(loads(DOUBLE), engine=engine, bindings={"n": x.size})
    assert torch.set_flush_denormal(True)
    try:
        results = [kernel(x)[0] for _ in range(3)] + [adds(x, 0.0, engine=engine)]
        wide = cast(x, "f64", engine=engine)
        assert not (x + x).view(np.uint32).any()  # The caller's own setting is back.
    finally:
        torch.set_flush_denormal(False)
    assert [set(each.view(np.uint32)) for each in results] == [{6}, {6}, {6}, {3}]
    assert wide[0] == 3 * 2.0**-149


@pytest.mark.parametrize(
    "host", ["import os; del os.fork, os.register_at_fork", "sys.modules['llvmlite'] = None"]
)
def test_auto_works_on_a_host_that_lacks_something(host):
    code = f"""
    import sys; {host}
    import numpy as np
    from ascend_xdsl.formats import loads
    from ascend_xdsl.interpreters import cast, prepare
    x = np.ones(1 << 20, np.float32)
    kernel = prepare(loads({DOUBLE!r}), bindings={{"n": 1 << 26}})
    assert cast(x, "hif8")[0] == 1 and kernel(np.broadcast_to(x[0], 1 << 26))[0][-1] == 2
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(code)], check=True)
