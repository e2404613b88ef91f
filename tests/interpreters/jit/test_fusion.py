"""What is fused, and what is compiled only once."""

import tracemalloc

import numpy as np
import pytest
from support.graphs import assert_same_bits, run

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.interpreters.jit import launches as launching


def graph(body, *results):
    stores = "".join(f"%out{i} = ascir.store {each}\n" for i, each in enumerate(results))
    outputs = ", ".join(f"%out{i}" for i in range(len(results)))
    head = "ascir.graph @g(%a: f16) {\n%h = ascir.load %a : [n, m]\n%x = ascir.cast %h to f32\n"
    return f"{head}{body}\n{stores}ascir.output {outputs}\n}}"


SOFTMAX = """
%most = ascir.max %x dims [1]
%shifted = ascir.sub %x, %most
%e = ascir.exp %shifted
%total = ascir.sum %e dims [1]
%y = ascir.div %e, %total
"""
CONCAT = """
%s = ascir.load %a strides [m, 2] : [n, m floordiv 2]
%w = ascir.cast %s to f32
%c = ascir.concat %x, %w dim 1
%y = ascir.cast %c to bf16
"""
BROADCAST = """
%r = ascir.load %a : [1, m]
%b = ascir.broadcast %r : [n, m]
%w = ascir.cast %b to f32
%y = ascir.mul %x, %w
"""


@pytest.fixture
def launches(monkeypatch):
    """The signature of each kernel that is planned."""
    seen, compiled = [], launching.compiled
    monkeypatch.setattr(
        launching, "compiled", lambda *args: seen.append(args[0]) or compiled(*args)
    )
    return seen


@pytest.mark.parametrize(
    "text, kernels",
    [
        (graph(SOFTMAX, "%y"), 1),
        (graph(SOFTMAX, "%y", "%total", "%e"), 1),
        (graph(BROADCAST, "%y"), 1),
        (graph(CONCAT, "%y"), 2),
        (graph("%y = ascir.transpose %x perm [1, 0]", "%y"), 1),
    ],
    ids=["softmax", "three outputs", "broadcast", "concat", "transpose"],
)
def test_nothing_but_the_outputs_is_stored(text, kernels, launches):
    x = np.random.default_rng(0).normal(size=(300, 400)).astype(np.float16)
    kernel = prepare(loads(text), engine="jit", bindings={"n": 300, "m": 400})
    out = kernel(x)
    assert len(launches) == kernels
    assert_same_bits(out, run(text, x, n=300, m=400))
    kernel(x, out=out)
    assert len(launches) == 2 * kernels
    tracemalloc.start()
    kernel(x, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes // 20


def test_one_kernel_serves_many_sizes(launches):
    kernel = prepare(loads(graph(SOFTMAX, "%y")), engine="jit")
    for n, m in ((5, 600), (64, 1001), (17, 4097)):
        (y,) = kernel(np.zeros((n, m), np.float16), bindings={"n": n, "m": m})
        assert (y == np.float32(1) / np.float32(m)).all()
    assert len(launches) == 3
    assert len(set(launches)) == 1


def test_tiles_share_a_kernel(launches):
    whole, tiles = "tensor<200x64xf32>", 200
    lines = [f"func.func @f(%x: {whole}) -> {whole} {{"]
    for i in range(tiles):
        into = f"into %o{i - 1} at [{i}, 0]" if i else f": {whole}"
        lines += [
            f"%v{i} = tile.view %x at [{i}, 0] : tensor<1x64xf32>",
            f"%y{i} = tile.adds %v{i}, {i}",
            f"%o{i} = tile.assemble %y{i} {into}",
        ]
    lines.append(f"return %o{tiles - 1} : {whole}\n}}")
    (y,) = run("\n".join(lines), np.ones((200, 64), np.float32), engine="jit")
    assert (y == np.arange(1, 201)[:, None]).all()
    assert len(launches) == tiles
    assert len(set(launches)) == 1


def test_a_long_chain_is_cut_into_a_few_kernels(launches):
    type_, length = "tensor<40xi32>", 3000
    steps = "\n".join(f"%v{i + 1} = tile.adds %v{i}, 1" for i in range(length))
    text = f"func.func @f(%v0: {type_}) -> {type_} {{\n{steps}\nreturn %v{length} : {type_}\n}}"
    (y,) = run(text, np.arange(40, dtype=np.int32), engine="jit")
    assert y.tolist() == list(range(length, length + 40))
    assert len(set(launches)) <= 3
