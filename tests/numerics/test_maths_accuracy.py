"""Our approximations against the C library's f64 functions, SciPy and mpmath."""

import itertools

import numpy as np
import pytest
from scipy import special
from support.optional import module

from ascend_xdsl.numerics import maths

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

WIDE = 0.51
BOUNDS = {
    "exp": (np.exp, 1.1),
    "log": (np.log, 1.5),
    "tanh": (np.tanh, 3.0),
    "sigmoid": (special.expit, 2.6),
    "erf": (special.erf, 3.6),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 1.5),
    "erfc": (special.erfc, WIDE),
    "ndtr": (special.ndtr, WIDE),
    **{
        name: (getattr(np, name), WIDE)
        for name in (
            *("exp2", "expm1", "log2", "log10", "log1p", "sin", "cos", "tan"),
            *("asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"),
        )
    },
}
EDGES = np.float32([0, 1e-45, 1e-39, 1.1754944e-38, 0.5, 1, 2, 2.5, 3, 2**24, 3.4028235e38, np.inf])
EDGES = np.concatenate([EDGES, -EDGES, np.float32([np.nan])])


def operands(seed=0, count=30_000):
    rng = np.random.default_rng(seed)
    spread = [rng.uniform(-scale, scale, count).astype(np.float32) for scale in (1.1, 5, 110)]
    return np.concatenate([*spread, rng.integers(0, 2**32, count, np.uint32).view(np.float32)])


def assert_within(actual, exact, bound):
    """Zeros, infinities and NaNs must match, signs included; the rest lie within `bound` ULP."""
    assert actual.dtype == np.float32
    nearest = exact.astype(np.float32)
    np.testing.assert_array_equal(np.isnan(actual), np.isnan(exact))
    numbers = ~np.isnan(exact)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(exact[numbers]))
    rigid = np.isinf(nearest) | (exact == 0)
    np.testing.assert_array_equal(actual[rigid], nearest[rigid])
    finite = np.isfinite(nearest)
    unit = np.exp2(np.floor(np.log2(np.maximum(np.abs(exact[finite]), 2.0**-126))) - 23)
    assert np.max(np.abs(actual[finite] - exact[finite]) / unit) <= bound


@pytest.mark.parametrize("name", BOUNDS)
def test_unary_error_bound(name):
    oracle, bound = BOUNDS[name]
    x = np.concatenate([operands(), EDGES, np.nextafter(EDGES, np.float32(0))])
    assert_within(getattr(maths, name)(x), oracle(x.astype(np.float64)), bound)


@pytest.mark.parametrize("name", BOUNDS)
def test_f64_operands_keep_their_precision(name):
    x = np.array([0.1, 0.7, 1.3])
    np.testing.assert_allclose(getattr(maths, name)(x), BOUNDS[name][0](x), rtol=1e-15)


@pytest.mark.parametrize("name", ["power", "atan2", "hypot"])
def test_binary_error_bound(name):
    pairs = np.array(list(itertools.product(EDGES, EDGES)))
    x = np.concatenate([operands(1), operands(2), pairs[:, 0]])
    y = np.concatenate([operands(3), np.rint(operands(4)), pairs[:, 1]])
    exact = getattr(np, name)(x.astype(np.float64), y.astype(np.float64))
    assert_within(getattr(maths, name)(x, y), exact, WIDE)


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_next_to_a_multiple_of_half_pi(name):
    mpmath = module("mpmath")
    hardest = [16367173 * 2.0**72, 10741887 * 2.0**11, 252.898208618, 1.58957655e38]
    x = np.float32([*hardest, *(np.arange(1, 50) * np.pi / 2)])
    with mpmath.workprec(300):
        exact = np.array([float(getattr(mpmath, name)(float(each))) for each in x])
    assert_within(getattr(maths, name)(x), exact, WIDE)


def test_results_that_must_be_exact():
    whole = np.arange(-149, 128).astype(np.float32)
    powers = np.ldexp(np.float32(1), whole.astype(int))
    np.testing.assert_array_equal(maths.exp2(whole), powers)
    np.testing.assert_array_equal(maths.log2(powers), whole)
    np.testing.assert_array_equal(maths.power(whole, np.float32([3])), whole * whole * whole)
    np.testing.assert_array_equal(maths.log10(np.float32([10**n for n in range(11)])), range(11))
    ends = np.float32([-np.inf, 0, np.inf])
    assert maths.exp(ends).tolist() == [0, 1, np.inf]
    assert maths.sigmoid(ends).tolist() == [0, 0.5, 1]
    assert maths.tanh(ends).tolist() == maths.erf(ends).tolist() == [-1, 0, 1]


def test_small_whole_powers_round_as_the_plain_ops_do():
    x = np.concatenate([operands(), np.arange(4097, 5793, 2, dtype=np.float32)])  # ties at the end
    for exponent, expected in ((0, np.ones_like(x)), (1, x), (2, x * x), (-1, 1 / x)):
        np.testing.assert_array_equal(maths.power(x, np.float32([exponent])), expected)


@pytest.mark.parametrize("name", ["tanh", "erf", "sigmoid", "sin", "cos"])
def test_bounded_functions_never_pass_one(name):
    assert np.nanmax(np.abs(getattr(maths, name)(operands()))) <= 1


def test_gelu_is_the_tanh_form():
    x = np.linspace(-12, 12, 50_001, dtype=np.float32)
    wide = x.astype(np.float64)
    exact = 0.5 * wide * (1 + np.tanh(np.sqrt(2 / np.pi) * (wide + 0.044715 * wide**3)))
    assert_within(maths.gelu(x[x > -1]), exact[x > -1], 6)
    np.testing.assert_allclose(maths.gelu(x[x <= -1]), exact[x <= -1], rtol=0, atol=6e-8)
