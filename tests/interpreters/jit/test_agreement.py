"""The JIT against the interpreter. Other tests hold the interpreter to outside oracles."""

import numpy as np
import pytest
from support import engine_agreement
from support.graphs import assert_same_bits
from support.optional import CPU_LEVELS
from support.programs import random_program

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import cast, prepare
from ascend_xdsl.interpreters.jit import (
    codegen,
    launches,
    native,
    products,
    sorting,
    staging,
    threads,
    tiling,
)
from ascend_xdsl.numerics.dtypes import BF16

LAYER = """
ascir.graph @layer(%a: f16, %b: bf16) {
  %x = ascir.load %a : [n, m]
  %t = ascir.load %b strides [1, n] : [n, m]
  %wide = ascir.cast %x to f32
  %other = ascir.cast %t to f32
  %most = ascir.max %wide dims [1]
  %shifted = ascir.sub %wide, %most
  %e = ascir.exp %shifted
  %total = ascir.sum %e dims [1]
  %p = ascir.div %e, %total
  %whole = ascir.round %other
  %y = ascir.maximum %p, %whole
  %h = ascir.cast %y to f16
  %q = ascir.cast %p to hif8
  %columns = ascir.sum %other dims [0]
  %0 = ascir.store %h
  %1 = ascir.store %q
  %2 = ascir.store %columns
  ascir.output %0, %1, %2
}
"""


def check_program(seed):
    module, inputs = random_program(seed)
    expected = prepare(module, engine="numpy")(*inputs)
    kernel = prepare(module, engine="jit")
    assert_same_bits(kernel(*inputs), expected)
    if seed % 3 == 0:
        transposed = [np.zeros(each.shape[::-1], each.dtype).T for each in expected]
        assert_same_bits(kernel(*inputs, out=transposed), expected)


def check_layer(n, m):
    values = np.random.default_rng(n).normal(0, 3, (2, n * m)).astype(np.float32)
    inputs = cast(values[0], "f16"), cast(values[1], "bf16")
    numpy, jit = (
        prepare(loads(LAYER), engine=engine, bindings={"n": n, "m": m})(*inputs)
        for engine in ("numpy", "jit")
    )
    assert_same_bits(jit, numpy)


@pytest.mark.parametrize("seed", range(80))
def test_random_programs(seed):
    check_program(seed)


@pytest.mark.parametrize("n, m", [(1, 1), (37, 5), (70, 130), (9000, 33), (9, 4099), (2, 70001)])
def test_rows_short_and_long(n, m):
    check_layer(n, m)


@pytest.mark.parametrize("m", [2, 16, 17, 47, 72, 96, 110, 128])
def test_short_rows_that_are_unrolled(m):
    check_layer(300 + m, m)


def test_random_programs_with_every_short_row_unrolled(monkeypatch):
    monkeypatch.setattr(tiling, "_MANY_SHORT_ROWS", 0)
    monkeypatch.setattr(tiling, "_LEAST_UNROLLED_HEIGHT", 0)
    for seed in range(300, 325):
        check_program(seed)


@pytest.mark.parametrize("cpu", CPU_LEVELS[1:])
def test_older_cpus_give_the_same_bits(cpu, monkeypatch):
    monkeypatch.setenv(native.CPU_VARIABLE, cpu)
    check_layer(70, 130)
    for seed in range(200, 215):
        check_program(seed)
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    widen = "func.func @f(%x: tensor<?x{0}>) -> tensor<?x{1}> {{ %y = tile.cast %x to {1}\n return %y : tensor<?x{1}> }}"  # noqa: E501
    floats = np.random.default_rng(0).integers(0, 1 << 32, 1 << 16, np.uint32).view(np.float32)
    with np.errstate(all="ignore"):
        for x, names, dtype in ((halves, ("f16", "f32"), "f4"), (floats, ("f32", "f16"), "f2")):
            kernel = prepare(loads(widen.format(*names)), engine="jit")
            assert_same_bits(kernel(x), [x.astype(dtype)])


def test_code_compiles_for_aarch64(monkeypatch):
    signatures, compiled = [], launches.compiled
    monkeypatch.setattr(
        launches, "compiled", lambda *args: signatures.append(args[0]) or compiled(*args)
    )
    check_layer(70, 130)
    arm = native.Target("aarch64-unknown-linux-gnu", "tsv110", frozenset(["neon"]))
    texts = [codegen.kernel_text(each, arm) for each in signatures]
    assert len(texts) >= 2
    recipe = products.Recipe(BF16, BF16, is_transposed=True, strip_rows=6, panel_vectors=2)
    texts += [products.product_text(recipe, arm), sorting.sorter_text()]
    for text in (*texts, threads.runtime_text(arm), staging.stager_text(2, "transposed")):
        code = native.object_code(text, arm)
        assert code[:4] == b"\x7fELF"
        assert int.from_bytes(code[18:20], "little") == 183  # EM_AARCH64


@pytest.mark.parametrize("seed", [*range(60), 335, 7355, 12698])
def test_random_graphs_of_both_dialects(seed):
    engine_agreement.check(seed)


def test_kernels_for_large_arrays_give_the_same_bits(monkeypatch):
    monkeypatch.setattr(tiling, "_PREFETCHED_BYTES", 0)
    monkeypatch.setattr(tiling, "_STREAMED_BYTES", 0)
    check_layer(150, 1100)
    x = np.random.default_rng(0).normal(size=5003).astype(np.float32)
    for start in (0, 1):  # only a result that is aligned is streamed
        out = np.zeros(5008, np.float16)[start : start + 5001]
        cast(x[:5001], "f16", out=out, engine="jit")
        assert_same_bits([out], [x[:5001].astype(np.float16)])


@pytest.mark.parametrize("count", [16, 32, 640])
def test_subnormals_survive_rounding_to_bf16(count):
    bits = np.full(count, 0x3F80_8000, np.uint32)  # 1 and half a step: a tie
    bits[[3, -1]] = 0x0001_8000, 0x8000_8001
    codes = cast(bits.view(np.float32), "bf16", engine="jit").view(np.uint16)
    assert codes[[3, -1]].tolist() == [0x0002, 0x8001]
    assert (np.delete(codes, [3, -1]) == 0x3F80).all()


@pytest.mark.parametrize("seed", range(1, 60, 2))
def test_random_schedules(seed):
    engine_agreement.check_scheduled(seed)
