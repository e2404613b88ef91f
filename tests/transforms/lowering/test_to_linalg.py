"""Lowered graphs, compiled by MLIR's own tools, give the bits of the interpreter."""

import os

import numpy as np
import pytest
from support import inductor, pypto
from support.graphs import assert_same_bits, run
from support.mlir import Library, lowered
from support.optional import sample_names
from support.random_graphs import random_graph

from ascend_xdsl.dialects.ascir.cube import CubeOp
from ascend_xdsl.dialects.tile.matmul import Matmul
from ascend_xdsl.formats import loads
from ascend_xdsl.numerics.errors import AscendError

UPSTREAM = {"builtin", "func", "tensor", "linalg", "arith", "math", "scf", "cf"}
PYPTO_NAMES = [name for name in sample_names("pypto") if name != "topk"]
SEEDS = range(*map(int, os.environ.get("LOWERING_SEEDS", "0:20").split(":")))


def assert_agrees(actual, expected, module):
    if not any("mat_mul" in op.name or "a_mul" in op.name for op in module.walk()):
        return assert_same_bits(actual, expected)
    for got, want in zip(actual, expected, strict=True):
        tolerance = 0 if want.dtype.kind == "i" else 1e-5 if want.itemsize == 4 else 1e-2
        got, want = got.astype(float).ravel(), want.astype(float).ravel()
        np.testing.assert_allclose(got, want, tolerance, tolerance * np.abs(want).max())


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    graphs = {("ascir", name): inductor.Case.named(name).load() for name in inductor.CASE_NAMES}
    graphs |= {("tile", name): pypto.Case(name).load("before_autocast") for name in PYPTO_NAMES}
    modules = {
        key: lowered(graph, f"destinations={str(key[0] == 'tile').lower()}")
        for key, graph in graphs.items()
    }
    assert {op.dialect_name() for each in modules.values() for op in each.walk()} <= UPSTREAM
    return graphs, Library(modules, tmp_path_factory.mktemp("samples"))


@pytest.mark.parametrize("name", inductor.CASE_NAMES)
def test_inductor_case(samples, name):
    (graphs, library), case = samples, inductor.Case.named(name)
    graph = graphs["ascir", name]
    actual = library.run(("ascir", name), case.inputs, case.bindings)
    assert_agrees(actual, run(graph, *case.inputs, **case.bindings), graph)
    case.check(actual)


@pytest.mark.parametrize("name", PYPTO_NAMES)
def test_pypto_case(samples, name):
    (graphs, library), case = samples, pypto.Case(name)
    graph, inputs, loop = graphs["tile", name], case.tensors("inputs"), case.facts.get("loop")
    expected = case.outputs(graph)
    actual = list(map(np.zeros_like, expected))
    for step in range(loop["begin"], loop["end"], loop["step"]) if loop else [None]:
        actual = library.run(("tile", name), [*inputs, *actual], loop and {loop["name"]: step})
    assert_agrees(actual, expected, graph)
    case.check(actual, case.tensors("outputs"))


@pytest.mark.parametrize(
    "generate",
    [
        lambda seed: random_graph("ascir", seed, without=[CubeOp]),
        lambda seed: random_graph("tile", seed, without=[Matmul]),
        lambda seed: random_graph("tile", seed + 50, 4, loops=True, without=[Matmul]),
    ],
    ids=["ascir", "tile", "loops"],
)
def test_random_graphs(generate, tmp_path):
    graphs, modules = {seed: generate(seed) for seed in SEEDS}, {}
    for seed, graph in graphs.items():
        try:
            modules[seed] = lowered(graph.module)
        except AscendError as error:
            assert "has no lowering" in str(error)
    assert len(modules) >= len(graphs) // 3
    library = Library(modules, tmp_path)
    for seed in modules:
        graph = graphs[seed]
        print("seed", seed)
        actual = library.run(seed, graph.inputs, graph.bindings)
        expected = run(graph.module, *graph.inputs, undefined="zero", **graph.bindings)
        assert_same_bits(actual, expected)


SUMS = """
ascir.graph @sums(%a: f32) {
  %x = ascir.load %a : [l, m, n]
  %rows = ascir.sum %x dims [2]
  %outer = ascir.sum %x dims [0, 2]
  %product = ascir.prod %x dims [1]
  %0 = ascir.store %rows
  %1 = ascir.store %outer
  %2 = ascir.store %product
  ascir.output %0, %1, %2
}"""
EXP = """
func.func @f(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = tile.exp %x
  return %y : tensor<?xf32>
}"""

BATCHES = """
ascir.graph @batches(%a: f32, %b: f32) {
  %x = ascir.load %a : [n, 2, 3]
  %y = ascir.load %b : [n, 4, 3]
  %z = ascir.batch_mat_mul %x, %y adj_x2
  %out = ascir.store %z
  ascir.output %out
}"""
SIZES = {  # At a = -7 and b = 3.
    "a floordiv b": -3,
    "a ceildiv b": -2,
    "a mod b": 2,
    "rem(a, b) + 10 * truncdiv(a, b)": -21,
    "floor(a / 2 + b / 4)": -3,
    "(a / 2) * (b + 1)": -14,
    "pow(a, 2) - abs(a)": 42,
    "or(lt(b, a), not(b)) + 2 * and(a, le(a, b))": 2,
}


def size_graph(size):
    return loads(f"""ascir.graph @g() {{
      %n = ascir.index_expr {size} : i64
      %out = ascir.store %n
      ascir.output %out
    }}""")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    modules = {
        "sums": lowered(loads(SUMS)),
        "plain sums": lowered(loads(SUMS), 'reassociate=true bind="l=2 m=3"'),
        "batches": lowered(loads(BATCHES)),
        **{size: lowered(size_graph(size)) for size in SIZES},
        "exp": lowered(loads(EXP), "math=true"),
    }
    return Library(modules, tmp_path_factory.mktemp("small"))


@pytest.mark.parametrize("n", [0, 1, 5, 16, 17, 2047, 2049, 7000])
def test_one_compiled_sum_keeps_the_order_at_any_size(small, n):
    x, sizes = np.random.default_rng(n).normal(size=6 * n).astype("f4"), {"l": 2, "m": 3, "n": n}
    assert_same_bits(small.run("sums", [x], sizes), run(SUMS, x, **sizes))


def test_plain_reductions(small):
    x = np.arange(24, dtype="f4").reshape(2, 3, 4)
    expected = [x.sum(2), x.sum((0, 2)), x.prod(1)]
    assert_same_bits(small.run("plain sums", [x], {"n": 4}), expected)


@pytest.mark.parametrize("size", SIZES)
def test_size_expressions(small, size):
    assert small.run(size, [], {"a": -7, "b": 3})[0].item() == SIZES[size]


def test_batched_products(small):
    x, y = np.arange(30, dtype="f4").reshape(5, 2, 3), np.arange(60, dtype="f4").reshape(5, 4, 3)
    assert_same_bits(small.run("batches", [x, y], {"n": 5}), [x @ y.swapaxes(1, 2)])


def test_math_ops(small):
    x = np.linspace(-20, 20, 101, dtype="f4")
    np.testing.assert_allclose(small.run("exp", [x])[0], np.exp(x.astype("f8")), rtol=2e-7)


def test_top_k_is_refused_by_name():
    with pytest.raises(AscendError, match=r"'tile\.\w+' .* has no lowering: .*'sort_order'"):
        lowered(pypto.Case("topk").load("before_autocast"))
