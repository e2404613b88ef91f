"""Each elementwise op of both dialects, through `prepare`, against numpy in f64 and mpmath."""

import math
import operator

import numpy as np
import pytest
from support.graphs import ENGINES, assert_same_bits, run
from support.optional import module
from support.single_ops import assert_rounds_to, operands, run_ascir, run_tile, sample_values

from ascend_xdsl.dialects.ascend.families import Elementwise
from ascend_xdsl.dialects.ascir import Ascir, special
from ascend_xdsl.dialects.ascir.dtype_support import support
from ascend_xdsl.dialects.tile import Tile, elementwise, scalar, unary
from ascend_xdsl.numerics.architectures import ARCHITECTURES
from ascend_xdsl.numerics.dtypes import BF16, F16, F32, I16, I32, U8

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# The oracles are keyed by an op's name without underscores, so the dialects share most of them.
NUMPY = "abs add ceil copysign floor fmod gcd isfinite isinf isnan maximum minimum sign signbit"
EXACT = {
    **{name: getattr(np, name) for name in f"{NUMPY} sqrt square trunc reciprocal".split()},
    **{name: getattr(operator, name) for name in ("sub", "mul", "neg", "eq", "ne", "lt", "le")},
    **{f"logical{n}": getattr(np, f"logical_{n}") for n in ("and", "or", "xor", "not")},
    **{f"bitwise{n}": getattr(np, f"bitwise_{n}") for n in ("and", "or", "xor", "not")},
    **dict.fromkeys(["div", "truediv"], np.divide),
    "remainder": np.remainder,
    **dict.fromkeys(["lshift", "bitwiseleftshift"], lambda x, n: x << n.astype(x.dtype)),
    **dict.fromkeys(["rshift", "bitwiserightshift"], lambda x, n: x >> n.astype(x.dtype)),
    **dict.fromkeys(["select", "where"], np.where),
    "gt": np.greater,
    "ge": np.greater_equal,
    "max": np.maximum,
    "min": np.minimum,
    "mod": np.fmod,
    "tilemod": lambda x, y: in_steps(np.trunc, x, y) if x.dtype.kind == "f" else np.fmod(x, y),
    "rem": lambda x, y: in_steps(np.floor, x, y) if x.dtype.kind == "f" else x % y,
    "xor": np.bitwise_xor,
    "round": np.rint,
    "floordiv": np.floor_divide,
    "truncdiv": lambda x, y: np.trunc(x / y),
    "relu": lambda x: np.maximum(x, 0),
    "leakyrelu": lambda x: np.where(x > 0, x, x / 4),
    "lrelu": lambda x, slope: np.where(x > 0, x, x * slope),
    "axpy": lambda x, y: x + 2 * y,
    "fma": lambda x, y, z: x * y + z,
    "clipbyvalue": lambda x, low, high: np.maximum(np.minimum(x, high), low),
    "maskedfill": lambda x, mask, value: np.where(mask, value, x),
}
LIBM = "exp exp2 expm1 log2 log10 log1p sin cos tan asin acos atan atan2 hypot pow"
APPROXIMATE = {
    **{name: getattr(np, name) for name in f"{LIBM} sinh cosh tanh asinh acosh atanh".split()},
    "ln": np.log,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "gelu": lambda x: x / (1 + np.exp(-1.595769121 * (x + 0.044715 * x**3))),
}
ROUNDED_MIDWAY = {
    "expm": lambda x, narrow: narrow(np.exp(x)) - 1,
    "expandexpdif": lambda x, y, narrow: np.exp(narrow(x - y)),
}
CLAUSES = {
    "ascir.axpy": " alpha 2.0",
    "ascir.leaky_relu": " negative_slope 0.25",
    "tile.axpy": ", 2.0",
}
DIVISIONS = ("div", "truediv", "floordiv", "truncdiv", "mod", "tilemod", "fmod", "rem", "remainder")


def in_steps(to_whole, x, y):
    x, y = np.float32(x), np.float32(y)
    return x - to_whole(x / y) * y


def check(name, actual, arguments):
    dtype = np.float16 if arguments[0].dtype == np.float16 else np.float32
    wide = [x if x.dtype.kind in "iub" else x.astype(np.float64) for x in arguments]
    if name in ROUNDED_MIDWAY:
        exact = ROUNDED_MIDWAY[name](*wide, lambda x: x.astype(dtype).astype(np.float64))
        assert_rounds_to(actual, exact, 8)
    elif name in EXACT:
        assert_rounds_to(actual, EXACT[name](*wide), 0)
    else:
        assert_rounds_to(actual, APPROXIMATE[name](*wide), 12 if name == "gelu" else 4)


def arguments_for(name, dtypes):
    arrays = [
        sample_values(dtype, seed, scale=2 if name == "gelu" else 4)
        for seed, dtype in enumerate(dtypes)
    ]
    if name in DIVISIONS or (name == "reciprocal" and dtypes[0].is_integer):
        arrays[-1][arrays[-1] == 0] = 3
    if name.endswith("shift") or (name == "pow" and dtypes[0].is_integer):
        arrays[-1] = np.abs(arrays[-1])
    return arrays


def ops_of(dialect, *, keep):
    ops = [op for op in dialect.operations if issubclass(op, Elementwise) and keep(op)]
    return pytest.mark.parametrize("op", ops, ids=lambda op: op.name)


@ops_of(Ascir, keep=lambda op: op.__module__ != special.__name__)
def test_ascir_op_in_every_dtype_of_3510(op):
    short = op.name.removeprefix("ascir.")
    name = short.replace("_", "")
    supported = support(op.upstream_name(), ARCHITECTURES["3510"])
    text = f"{short} {operands(len(supported.inputs))}{CLAUSES.get(op.name, '')}"
    for position, combination in enumerate(supported.combinations):
        arguments = arguments_for(name, [combination[each] for each in supported.inputs])
        result = combination[supported.outputs[0]]
        for engine in ENGINES if position == 0 else ["numpy"]:
            actual = run_ascir(f"{text} to {result}", *arguments, engine=engine, arch="3510")
            check(name, actual, arguments)


def is_arithmetic(op):
    homes = (elementwise.__name__, unary.__name__, scalar.__name__)
    return op.__module__ in homes and op is not elementwise.PreluOp


@ops_of(Tile, keep=is_arithmetic)
def test_tile_op(op):
    short = op.name.removeprefix("tile.")
    name = short.removeprefix("s_").removesuffix("_brc")
    has_scalar = op.__module__ == scalar.__name__
    scalar_first = issubclass(op, scalar.ScalarFirstOp)
    if has_scalar:
        name = {"remrs": "rem", "lrelu": name}.get(name) or name.removesuffix("s")
        name = name.replace("sbitwise", "bitwise")
    name = "tilemod" if name == "mod" else name
    count = 1 if op.__module__ == unary.__name__ else 2
    for position, dtype in enumerate((F32, F16, BF16) if "float" in op.KINDS else (I16, I32, U8)):
        arguments = arguments_for(name, [dtype] * count)
        for engine in ENGINES if position == 0 else ["numpy"]:
            if has_scalar:
                x = arguments[-1]
                actual = run_tile(f"{short} %a, 3", x, engine=engine)
                three = np.full_like(x, 3)
                check(name, actual, [three, x] if scalar_first else [x, three])
            else:
                text = f"{short} {operands(count)}{CLAUSES.get(op.name, '')}"
                check(name, run_tile(text, *arguments, engine=engine), arguments)


def test_tile_prelu():
    x, slopes = sample_values(F32, 0, (2, 3, 5)), np.float32([0.5, 2, -1])
    for engine in ENGINES:
        actual = run_tile("prelu %a, %b", x, slopes, engine=engine)
        np.testing.assert_array_equal(actual, np.where(x > 0, x, x * slopes[:, None]))
        actual = run_tile("prelu %a, %b", x[0, 0], slopes[:1], engine=engine)
        np.testing.assert_array_equal(actual, np.where(x > 0, x, x / 2)[0, 0])


def chebyshev(first):
    """Degree 3 by the recurrence, from the kind's polynomial of degree 1."""

    def third(mp, x):
        t = 2 * x - 1
        return 2 * t * (2 * t * first(t) - 1) - first(t)

    return third


SPECIAL = {
    "airy_ai": lambda mp, x: mp.airyai(x),
    **{
        f"{prefix}bessel_{kind}{order}": lambda mp, x, k=kind, n=order, p=prefix: (
            getattr(mp, f"bessel{k}")(n, x) * (mp.exp(x) if "scaled" in p else 1)
        )
        for prefix, kinds in (("", "jy"), ("modified_", "ik"), ("scaled_modified_", "k"))
        for kind in kinds
        for order in (0, 1)
    },
    "spherical_bessel_j0": lambda mp, x: mp.sinc(x),
    "digamma": lambda mp, x: mp.digamma(x),
    "lgamma": lambda mp, x: mp.loggamma(x),
    "erfcx": lambda mp, x: mp.erfc(x) * mp.exp(x * x),
    "erfinv": lambda mp, x: mp.erfinv(x),
    "ndtr": lambda mp, x: mp.ncdf(x),
    "ndtri": lambda mp, x: mp.sqrt(2) * mp.erfinv(2 * x - 1),
    "igamma": lambda mp, a, x: mp.gammainc(a, 0, x, regularized=True),
    "igammac": lambda mp, a, x: mp.gammainc(a, x, regularized=True),
    "zeta": lambda mp, s, q: mp.zeta(s, q),
    "laguerre_polynomial_l": lambda mp, x, n: mp.laguerre(n, 0, x) if n >= 0 else 0,
    "legendre_polynomial_p": lambda mp, x, n: mp.legendre(n, x) if n >= 0 else 0,
    "shifted_chebyshev_polynomial_t": chebyshev(lambda t: t),
    "shifted_chebyshev_polynomial_u": chebyshev(lambda t: 2 * t),
    "shifted_chebyshev_polynomial_v": chebyshev(lambda t: 2 * t - 1),
    "shifted_chebyshev_polynomial_w": chebyshev(lambda t: 2 * t + 1),
}


@ops_of(Ascir, keep=lambda op: op.__module__ == special.__name__)
def test_special_function(op):
    mpmath = module("mpmath")
    name = op.name.removeprefix("ascir.")
    arguments = [np.float32([0.03, 0.3, 0.7, 0.96] if name in ("erfinv", "ndtri") else [1.2, 3, 9])]
    if issubclass(op, special.PolynomialOp):
        arguments.append(np.int32([4, -1, 0]))
    elif issubclass(op, special.BinaryOp):
        arguments.append(np.float32([0.5, 2.5, 7]))
    rows = zip(*(each.tolist() for each in arguments), strict=True)
    exact = [float(SPECIAL[name](mpmath, *row)) for row in rows]
    text = f"{name} {operands(len(arguments))}{' n 3' * issubclass(op, special.ChebyshevOp)}"
    for engine in ENGINES:
        assert_rounds_to(run_ascir(text, *arguments, engine=engine), exact, 1)


@pytest.mark.parametrize("exponent", [2, 3, -1, 0.5, 1.5])
def test_a_constant_exponent_changes_no_bit(exponent):
    x = np.append(sample_values(F32, 0), np.float32([-0.0, np.inf, -np.inf, np.nan, 4097]))
    general = run_ascir("pow %a, %b", x, np.full_like(x, exponent))
    assert_rounds_to(general, np.power(x.astype(np.float64), np.full(x.shape, exponent)), 1)
    text = f"""ascir.graph @g(%a: f32) {{
      %x = ascir.load %a : [{x.size}]
      %e = ascir.scalar {exponent} : f32
      %y = ascir.pow %x, %e
      %out = ascir.store %y
      ascir.output %out
    }}"""
    assert_same_bits([*run(text, x), run_tile(f"pows %a, {exponent}", x)], [general] * 2)
