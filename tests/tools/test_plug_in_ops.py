"""Ops as the author of a plug-in writes them: with numpy's functions, and dtypes of their own."""

import numpy as np
import pytest
from support.graphs import assert_same_bits, run
from support.mlir import Library, lowered
from xdsl.ir import Dialect
from xdsl.irdl import irdl_op_definition
from xdsl.parser import Parser

from ascend_xdsl.dialects import new_context
from ascend_xdsl.dialects.ascir.pointwise import BinaryOp
from ascend_xdsl.numerics import maths
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.transforms.pipelines import apply_pipeline

SPECIALS = [0, -0.0, 1, -1, 0.5, 2.5, -3, 1e-30, 100, np.inf, -np.inf, np.nan]
X, Y = (each.ravel() for each in np.meshgrid(*[np.array(SPECIALS, "f4")] * 2))


def graph_of(functions, dtype="f32", arch="2201", **constants):
    """A graph with one output for each function. Every class has the name of one of upstream's."""
    ops = [
        irdl_op_definition(
            type("AddOp", (BinaryOp,), {"name": f"my.f{n}", "MATHS": f, **constants})
        )
        for n, f in enumerate(functions)
    ]
    context = new_context()
    context.register_dialect("my", lambda: Dialect("my", ops))
    numbers = range(len(ops))
    text = f"""builtin.module attributes {{ascend.arch = "{arch}"}} {{
      ascir.graph @g(%a: {dtype}, %b: {dtype}) {{
        %x = ascir.load %a : [{X.size}]
        %y = ascir.load %b : [{X.size}]
        {" ".join(f"%z{n} = my.f{n} %x, %y %out{n} = ascir.store %z{n}" for n in numbers)}
        ascir.output {", ".join(f"%out{n}" for n in numbers)}
      }}
    }}"""
    return Parser(context, text).parse_module()


def in_place(x, y):
    x = x.astype(x.dtype)
    x *= 2
    x += np.exp(y)
    return x


def of_first(ufunc):
    return lambda x, y: ufunc(x)


UNARY = """
    exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh
    arccosh arctanh square reciprocal sign fabs logical_not round
""".split()  # noqa: SIM905
BINARY = """
    arctan2 hypot power maximum minimum fmax fmin logaddexp floor_divide remainder logical_and
    logical_or logical_xor
""".split()  # noqa: SIM905
FUNCTIONS = {
    **{name: of_first(getattr(np, name)) for name in UNARY},
    **{name: getattr(np, name) for name in BINARY},
    "mish": lambda x, y: x * np.tanh(np.log1p(np.exp(x))),
    "elu": lambda x, y: np.where(x > 0, x, np.exp(np.minimum(x, 0)) - 1),
    "constant powers": lambda x, y: x**2 + abs(y) ** 3 + abs(y) ** 1.5 + 2**x,
    "clip": lambda x, y: np.clip(x, y, 1) + x.clip(max=0),
    "in place": in_place,
}


@pytest.fixture(scope="module")
def everything():
    graph = graph_of(FUNCTIONS.values())
    return graph, run(graph, X, Y)


def test_each_function_means_what_numpy_says(everything):
    for (name, function), actual in zip(FUNCTIONS.items(), everything[1], strict=True):
        with np.errstate(all="ignore"):
            expected = function(X, Y).astype("f4")
        np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-37, err_msg=name)


def test_the_jit_and_the_lowered_code_give_the_same_bits(everything, tmp_path):
    graph, expected = everything
    assert_same_bits(run(graph, X, Y, engine="jit"), expected)
    assert_same_bits(Library({0: lowered(graph)}, tmp_path).run(0, [X, Y]), expected)


def test_numpy_and_scipy_give_our_functions():
    special = pytest.importorskip("scipy.special")
    theirs = graph_of([lambda x, y: np.exp(x) + special.erf(y) * special.expit(x)])
    ours = graph_of([lambda x, y: maths.exp(x) + maths.erf(y) * maths.sigmoid(x)])
    assert_same_bits(run(theirs, X, Y), run(ours, X, Y))
    for each in (theirs, ours):
        assert {"math.exp", "math.erf"} <= {op.name for op in lowered(each, "math=true").walk()}


def masked(x, y):
    x[x < 0] = 0
    return x


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (masked, "a conversion to an array"),
        (lambda x, y: np.nextafter(x, y), "np.nextafter on float32"),
        (lambda x, y: np.tanh(x * np.sqrt(2)), "np.tanh on float64"),
    ],
)
def test_other_functions_run_and_the_lowering_names_the_cause(function, cause):
    graph, x = graph_of([function]), X.copy()
    for engine in ("numpy", "jit"):
        assert_same_bits(run(graph, x, Y, engine=engine), [function(X.copy(), Y).astype("f4")])
    assert_same_bits([x], [X])
    with pytest.raises(AscendError, match=f"has no lowering: .* since it uses {cause}"):
        lowered(graph)


@pytest.mark.parametrize(
    ("dtypes", "cause"),
    [
        (None, "declares no dtypes; give its class"),
        ({"3510": "floats"}, "does not exist on 2201"),
        ({2201: "f16 i32"}, "cannot take f32 on 2201, only f16, i32"),
        ({"2201": "f32; f16", "types": "T U -> T"}, "cannot take f32 on 2201, only f16"),
        ({"2210": "f32"}, "the DTYPES of 'my.f0': unknown key '2210'"),
        ({"2201": "f33"}, "the DTYPES of 'my.f0': unknown dtype 'f33'"),
        ({"2201": "f32", "types": "T T -> U"}, "1 lists of dtypes for 2 variables"),
        ({"2201": "f32", "types": "A, B"}, "'types' must be like"),
    ],
)
def test_the_check_goes_by_what_the_op_declares(dtypes, cause):
    with pytest.raises(AscendError, match=cause):
        apply_pipeline(graph_of([np.add], DTYPES=dtypes), "ascir-check-dtypes")


@pytest.mark.parametrize(
    ("dtypes", "passes", "computed_in"),
    [
        ({"3510": "bf16 f32"}, "ascir-improve-precision", "f32"),
        ({"3510": "bf16"}, "ascir-improve-precision", "bf16"),
        ({"3510": "bf16 f32"}, "ascir-unify-dtypes", "bf16"),
        ({"3510": "bf16 f32", "computed_in": {"bf16": "f32"}}, "ascir-unify-dtypes", "f32"),
    ],
)
def test_the_passes_widen_an_op_as_it_declares(dtypes, passes, computed_in):
    graph = graph_of([np.add], "bf16", "3510", DTYPES=dtypes)
    apply_pipeline(graph, f"{passes},ascir-check-dtypes")
    (op,) = (each for each in graph.walk() if each.name == "my.f0")
    assert op.y.type.dtype.name == computed_in
