"""Matrix products on both engines, against sums that are taken one by one in exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from support.graphs import ENGINES, assert_same_bits, run
from support.optional import CPU_LEVELS
from support.single_ops import run_tile

from ascend_xdsl.interpreters import cast
from ascend_xdsl.interpreters.jit import native, plan


def factor(dtype, shape, seed):
    values = np.random.default_rng(seed).normal(0, 60 if dtype == "i8" else 2, shape)
    if dtype == "i8":
        return values.clip(-128, 127).astype(np.int8)
    return cast(values.astype(np.float32), dtype) if dtype != "f32" else values.astype(np.float32)


def in_order(a, b):
    """For factors of ordinary size, whose products f32 holds unless the factors are f32."""
    if a.dtype == np.int8:
        return a.astype(np.int32) @ b.astype(np.int32)
    a, b = (x if x.dtype == np.float32 else cast(x, "f32") for x in (a, b))
    total = np.zeros((len(a), b.shape[1]), np.float32)
    for column, row in zip(a.T, b, strict=True):
        total += np.outer(column, row)
    return total


def product(a, b, engine, trans_a=False, trans_b=False):
    a, b = (np.ascontiguousarray(x.T) if flip else x for x, flip in ((a, trans_a), (b, trans_b)))
    flags = " trans_a" * trans_a + " trans_b" * trans_b
    to = "i32" if a.dtype == np.int8 else "f32"
    return run_tile(f"a_mul_b %a, %b to {to}{flags}", a, b, engine=engine)


@pytest.mark.parametrize("dtype", ["bf16", "f16", "f32", "i8", "e4m3fn", "hif8"])
@pytest.mark.parametrize(
    "m, k, n", [(1, 4301, 67), (13, 77, 130), (7, 20, 41), (70, 33, 1), (1, 9, 1)]
)
def test_the_order_of_sums(dtype, m, k, n):
    a, b = factor(dtype, (m, k), 0), factor(dtype, (k, n), 1)
    for engine in ENGINES:
        for flips in (False, False), (False, True), (True, False):
            assert_same_bits([product(a, b, engine, *flips)], [in_order(a, b)])


@pytest.mark.parametrize("dtype", ["bf16", "i8"])
def test_many_tiles_and_blocks(dtype):
    a, b = factor(dtype, (801, 1100), 0), factor(dtype, (1100, 300), 1)
    expected = in_order(a, b)
    for trans_b in False, True:
        assert_same_bits([product(a, b, "jit", trans_b=trans_b)], [expected])


def nearest_f32(x):
    if not x:
        return x
    exponent = abs(x).numerator.bit_length() - x.denominator.bit_length()
    exponent -= abs(x) < Fraction(2) ** exponent
    step = Fraction(2) ** max(exponent - 23, -149)
    return round(x / step) * step


@pytest.mark.parametrize("cpu", CPU_LEVELS)
def test_bf16_products_beyond_the_range_of_f32_are_exact(cpu, monkeypatch):
    monkeypatch.setenv(native.CPU_VARIABLE, cpu)
    scales = np.float32([2**-130, 2**-70, 2**-60, 1, 2**-75])[:, None]
    a = cast(factor("f32", (5, 21), 0) * scales, "bf16")
    b = cast(factor("f32", (21, 5), 1) * scales.T, "bf16")
    expected = np.zeros((5, 5), np.float32)
    for i, j in np.ndindex(5, 5):
        total = Fraction(0)
        for x, y in zip(a[i].tolist(), b[:, j].tolist(), strict=True):
            total = nearest_f32(total + Fraction(x) * Fraction(y))
        expected[i, j] = total
    # The second product is 2^128, which overflows only if it is rounded on its own.
    large = (
        cast(np.float32([[-(2.0**63), 2.0**64]]), "bf16"),
        cast(np.full((2, 1), 2.0**64, "f4"), "bf16"),
    )
    for engine in ENGINES:
        assert_same_bits([product(a, b, engine)], [expected])
        assert product(*large, engine).item() == 2.0**127


@pytest.mark.parametrize("cpu", CPU_LEVELS[1:])
@pytest.mark.parametrize("dtype", ["f16", "f32", "i8"])
def test_older_cpus_keep_the_order(cpu, dtype, monkeypatch):
    monkeypatch.setenv(native.CPU_VARIABLE, cpu)
    b = factor(dtype, (77, 50), 1)
    for a in factor(dtype, (13, 77), 0), factor(dtype, (3, 77), 0):
        for trans_b in False, True:
            assert_same_bits([product(a, b, "jit", trans_b=trans_b)], [in_order(a, b)])


@pytest.mark.parametrize("dtype", ["bf16", "f32"])
@pytest.mark.parametrize("rows", [2, 7])
def test_an_infinite_last_row_meets_no_padding(dtype, rows):
    a, b = np.ones((rows, 5), np.float32), np.ones((5, 20), np.float32)
    a[:, -1] = b[-1] = np.inf
    a, b = (x if dtype == "f32" else cast(x, dtype) for x in (a, b))
    for trans_b in False, True:
        assert (product(a, b, "jit", trans_b=trans_b) == np.inf).all()


TILED = """
func.func @tiled(%a: tensor<20x70xf16>, %b: tensor<70x24xf16>) -> tensor<20x24xf32> {
  %zero = arith.constant 0 : index
  %step = arith.constant 32 : index
  %end = arith.constant 128 : index
  %start = tile.vec_dup 0.0 : tensor<20x24xf32>
  %total = scf.for %k = %zero to %end step %step iter_args(%sum = %start) -> (tensor<20x24xf32>) {
    %x = tile.view %a at [0, %k] valid [20, max(min(70 - %k, 32), 0)] : tensor<20x32xf16>
    %y = tile.view %b at [%k, 0] valid [max(min(70 - %k, 32), 0), 24] : tensor<32x24xf16>
    %next = tile.a_mulacc_b %x, %y, %sum
    scf.yield %next : tensor<20x24xf32>
  }
  func.return %total : tensor<20x24xf32>
}
"""


def test_tiles_in_a_loop_make_no_call_into_python(monkeypatch):
    monkeypatch.delattr(plan, "_run_on_host")
    a, b = factor("f16", (20, 70), 0), factor("f16", (70, 24), 1)
    expected = sum(in_order(a[:, k : k + 32], b[k : k + 32]) for k in (0, 32, 64))
    assert_same_bits(run(TILED, a, b, engine="jit"), [expected])
