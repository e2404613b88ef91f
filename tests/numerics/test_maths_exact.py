"""The functions that have one right answer, against Python's own integers and fractions."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from ascend_xdsl.numerics import maths
from ascend_xdsl.numerics.dtypes import F32, as_dtype

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def cut(x, y):
    return int(Fraction(x, y)) if y else 0


def integer_power(x, y, bits):
    return pow(x, y, 1 << bits) if y >= 0 else x ** (y % 2) if abs(x) == 1 else 0


INTEGER_RULES = {
    "add": lambda x, y, _: x + y,
    "subtract": lambda x, y, _: x - y,
    "multiply": lambda x, y, _: x * y,
    "maximum": lambda x, y, _: max(x, y),
    "minimum": lambda x, y, _: min(x, y),
    "floor_divide": lambda x, y, _: x // y if y else 0,
    "trunc_divide": lambda x, y, _: cut(x, y),
    "remainder": lambda x, y, _: x % y if y else x,
    "fmod": lambda x, y, _: x - cut(x, y) * y,
    "gcd": lambda x, y, _: math.gcd(x, y),
    "power": integer_power,
    "left_shift": lambda x, y, bits: x << (y if 0 <= y < bits else bits),
    "right_shift": lambda x, y, bits: x >> (y if 0 <= y < bits else bits),
}


@pytest.mark.parametrize("name", INTEGER_RULES)
def test_integer_functions_are_total(name):
    for dtype in map(as_dtype, ["i8", "u8", "i16", "i32", "u32", "i64", "u64"]):
        low, high = dtype.integer_range
        near = [low, low + 1, -7, -2, -1, 0, 1, 2, 3, 7, dtype.bits - 1, dtype.bits, high - 1, high]
        pairs = list(itertools.product([each for each in near if each >= low], repeat=2))
        x, y = np.array(pairs, dtype.storage).T
        options = {"dtype": dtype} if name in ("trunc_divide", "fmod") else {}
        actual = getattr(maths, name)(x, y, **options)
        exact = (INTEGER_RULES[name](a, b, dtype.bits) for a, b in pairs)
        assert actual.dtype == dtype.storage
        assert actual.tolist() == [(each - low) % (1 << dtype.bits) + low for each in exact]


def spelt(values):
    return [repr(each) for each in values.tolist()]


def test_extremes_propagate_nan_and_order_zeros():
    x, y = np.float32([[0.0, -0.0, -0.0, np.nan, 1, 2], [-0.0, 0.0, -0.0, 1, np.nan, -3]])
    assert spelt(maths.maximum(x, y)) == ["0.0", "0.0", "-0.0", "nan", "nan", "2.0"]
    assert spelt(maths.minimum(x, y)) == ["-0.0", "-0.0", "-0.0", "nan", "nan", "-3.0"]
    assert spelt(maths.relu(y)) == ["0.0", "0.0", "0.0", "1.0", "nan", "0.0"]
    assert spelt(maths.sign(y)) == ["0.0", "0.0", "0.0", "1.0", "0.0", "-1.0"]


def test_float_floor_division_and_remainder_are_pythons():
    values = np.float32([1, 0.1, 0.3, 6, 7.5, 1000.1, 0])
    values = np.concatenate([values, -values])
    divisors = [*values[values != 0], np.float32(np.inf)]
    x, y = np.array(list(itertools.product(values, divisors))).T
    pairs = list(zip(x.tolist(), y.tolist(), strict=True))
    assert spelt(maths.floor_divide(x, y)) == [repr(a // b) for a, b in pairs]
    assert spelt(maths.remainder(x, y)) == spelt(np.float32([a % b for a, b in pairs]))


def test_fmod_is_exact_whatever_the_quotient():
    x, y = np.random.default_rng(0).integers(0, 2**32, (2, 100_000), np.uint32).view(np.float32)
    edges = np.float32([0, -0.0, 1e-45, 3e-45, -3, 3.4028235e38, np.inf, np.nan])
    x, y = np.append(x, np.repeat(edges, 8)), np.append(y, np.tile(edges, 8))
    assert spelt(maths.fmod(x, y, dtype=F32)) == spelt(np.fmod(x, y))


def test_fmod_of_the_largest_by_the_smallest():
    rng = np.random.default_rng(0)
    x = rng.integers(0x7E000000, 0x7F800000, 20_000, np.uint32).view(np.float32)
    y = (rng.integers(1 << 24, 1 << 25, x.size) >> rng.integers(0, 25, x.size)).astype(np.uint32)
    np.testing.assert_array_equal(maths.fmod(x, y.view("f4"), dtype=F32), np.fmod(x, y.view("f4")))


def test_fma_rounds_once():
    # The product is a tie in f32, and the addend that breaks it is lost in f64.
    x = np.float32([1 + 2**-12] * 3)
    actual = maths.fma(x, x, np.float32([2**-80, 0, -(2**-80)]))
    assert actual.tolist() == [1 + 2**-11 + 2**-23, 1 + 2**-11, 1 + 2**-11]
    x, y = np.random.default_rng(0).normal(size=(2, 200)).astype(np.float32)
    errors = [
        Fraction(float(a)) * Fraction(float(b)) - Fraction(float(a * b)) for a, b in np.c_[x, y]
    ]
    assert maths.fma(x, y, -(x * y)).tolist() == errors


def test_frexp():
    x = np.float32([0, -0.0, 1, -3, 1e-45, 3e38, np.inf, np.nan])
    mantissas, exponents = zip(*map(math.frexp, x.tolist()), strict=True)
    assert spelt(maths.frexp_mantissa(x)) == list(map(repr, mantissas))
    assert maths.frexp_exponent(x).tolist() == list(exponents)


def test_round_to_decimals():
    x = np.float32([0.125, 0.375, -2.5, 250, 350])
    assert spelt(maths.round_decimals(x, decimals=2)) == spelt(np.float32([0.12, 0.38, *x[2:]]))
    assert maths.round_decimals(x, decimals=0).tolist() == [0, 0, -2, 250, 350]
    assert maths.round_decimals(x, decimals=-2).tolist() == [0, 0, 0, 200, 400]
