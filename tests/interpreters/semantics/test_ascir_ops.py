"""AscIR's ops that are not elementwise, and the differences between its two architectures."""

import json

import numpy as np
import pytest
from scipy import special
from support.graphs import ENGINES, run
from support.optional import module, sample
from support.single_ops import assert_rounds_to, operands, run_ascir, sample_values

from ascend_xdsl.dialects.ascir import Ascir
from ascend_xdsl.dialects.ascir.base import AscirOp
from ascend_xdsl.interpreters.registry import has_semantics
from ascend_xdsl.numerics.dtypes import BF16, F16, F32
from ascend_xdsl.numerics.errors import AscendError

both_engines = pytest.mark.parametrize("engine", ENGINES)
same = np.testing.assert_array_equal
X = sample_values(F32, 0, (3, 4, 5))


def test_every_upstream_op_is_declared_and_all_but_two_run():
    table = json.loads(sample("../reference/ascir_ops.json").read_text())["ops"]
    ours = {op.upstream_name(): op for op in Ascir.operations if issubclass(op, AscirOp)}
    assert {op["name"] for op in table} - set(ours) == {"Data"}  # a graph's arguments
    idle = {name for name, op in ours.items() if not has_semantics(op)}
    assert idle == {"Unsupported", "FlashSoftmax", "Output"}


def test_an_op_that_cannot_run_is_named():
    with pytest.raises(AscendError, match=r"ascir\.unsupported.*cannot be run"):
        run_ascir('unsupported error_msg "no lowering" : f32')


@both_engines
@pytest.mark.parametrize(
    ("op", "dtype", "arguments", "on_2201", "on_3510"),
    [
        # 1 / 0.1f is just under 10, and rounds to it.
        ("floor_div", "f4", [[1, -7], [0.1, 2]], [10, -4], [9, -4]),
        # 3 * 0.1f rounds to 0.3f, from 2^-27 below it.
        ("remainder", "f4", [[0.3, -7], [0.1, 2]], [0, 1], [2**-27, 1]),
        ("remainder", "i4", [[2**24 + 1, -7], [2, 3]], [0, 2], [1, 2]),
        ("select", "u1", [[0, 1, 2], [7, 7, 7], [9, 9, 9]], [9, 7, 9], [9, 7, 7]),
        ("masked_fill", "u1", [[9, 9, 9], [0, 1, 2], [7, 7, 7]], [9, 7, 9], [9, 7, 7]),
        ("logical_and", "u1", [[0, 1, 2, 99], [1, 1, 3, 99]], [0, 1, 6, 255], [0, 1, 1, 1]),
        ("logical_and", "f4", [[0, 1, 2], [1, 1, 3]], [0, 1, 6], [0, 1, 1]),
        ("logical_or", "u1", [[0, 0, 2], [0, 1, 3]], [0, 1, 3], [0, 1, 1]),
        ("logical_or", "i4", [[0, 0, -2], [0, 1, 0]], [0, 1, 0], [0, 1, 1]),
        ("logical_not %a to f32", "f4", [[0, 0.25, -3]], [1, 0.75, 0], [1, 0, 0]),
        # exp(12) overflows f16; the true result is 103 times the least subnormal.
        ("sigmoid", "f2", [[0, -12]], [0.5, 0], [0.5, 103 * 2**-24]),
        ("true_div", "i4", [[7, -1], [2, 4]], [3.5, -0.25], [3.5, -0.25]),
        ("trunc_div", "f4", [[-7, 1], [2, 0]], [-3, 0], [-3, 0]),
    ],
)
def test_architectures(engine, op, dtype, arguments, on_2201, on_3510):
    text = op if "%" in op else f"{op} {operands(len(arguments))}"
    for arch, expected in (("2201", on_2201), ("3510", on_3510)):
        same(run_ascir(text, *np.array(arguments, dtype), engine=engine, arch=arch), expected)


@both_engines
def test_casts_to_integers(engine):
    x = np.float16([-2.5, -0.5, 1.5, 2.5, 2.75])
    for op, oracle in (("round_to", np.rint), ("trunc_to", np.trunc), ("floor_to", np.floor)):
        same(run_ascir(f"{op}_int %a", x, engine=engine), oracle(x).astype(np.int32), strict=True)
    same(run_ascir("ceil2_int %a to i8", x, engine=engine), np.int8([-2, 0, 2, 3, 3]), strict=True)


@both_engines
def test_frexp_split_and_copies(engine):
    for op, expected in (
        ("frexp %a", np.frexp(X)),
        ("split %a dim 1 : [3, 1, 5], [3, 3, 5]", np.split(X, [1], 1)),
    ):
        for actual, piece in zip(run_ascir(op, X, results=2, engine=engine), expected, strict=True):
            same(actual, piece, strict=True)
    for op in ("nop", "ub2ub", "pad", "remove_pad"):
        same(run_ascir(f"{op} %a", X, engine=engine), X)
    same(run_ascir("nddma %a_in strides [1, 20] : [20, 3]", X, engine=engine), X.reshape(3, 20).T)


@both_engines
def test_frexp_of_f64(engine):
    mantissa, exponent = run_ascir("frexp %a", np.float64([6, -0.375]), results=2, engine=engine)
    assert (mantissa.tolist(), exponent.tolist()) == ([0.75, -0.75], [3, -1])


@both_engines
def test_reductions(engine):
    truths = (X > -2).astype(np.float32)
    same(run_ascir("any %a dims [0]", 1 - truths, engine=engine), (X <= -2).any(0, keepdims=True))
    same(run_ascir("all %a dims [2]", truths, engine=engine), (X > -2).all(2, keepdims=True))
    x = np.float32([[1, 5, 5, 2], [3, np.nan, 9, np.nan], [-0.0, 0, -1, 0], [-np.inf] * 4])
    same(run_ascir("arg_max %a dims [1]", x, engine=engine), [[1], [1], [0], [0]], strict=True)
    flat = X.transpose(1, 0, 2).reshape(4, 15).argmax(1)
    same(run_ascir("arg_max %a dims [0, 2]", X, engine=engine).ravel(), flat)


@both_engines
def test_the_phases_of_arg_max_make_up_the_whole(engine):
    x = np.random.default_rng(0).integers(0, 9, (6, 4, 5), np.int32)
    value, index = run_ascir("arg_max_multi_r_phase1 %a dims [2]", x, results=2, engine=engine)
    same(value, x.max(2, keepdims=True), strict=True)
    index = index + 5 * np.arange(4)[:, None]
    joined = run_ascir("arg_max_multi_r_phase2 %a, %b dims [1]", value, index, engine=engine)
    same(joined.ravel(), x.reshape(6, 20).argmax(1))


@both_engines
@pytest.mark.parametrize("dtype", [F32, F16, BF16])
def test_softmax(engine, dtype):
    x = sample_values(dtype, 0) + dtype.numpy.type(100)
    exact = special.softmax(x.astype(np.float64), -1)
    assert_rounds_to(run_ascir("softmax %a", x, engine=engine), exact, 4)


@both_engines
@pytest.mark.parametrize("arch", ["2201", "3510"])
def test_gather(engine, arch):
    indices = np.int32([[2, 0, -1], [1, 1, -3]])
    for axis in (0, 1, -1):
        text = f"gather %a, %b axis {axis} negative_index_support"
        same(run_ascir(text, X, indices, engine=engine, arch=arch), X.take(indices, axis))


@both_engines
def test_indices_out_of_range(engine):
    x, indices = np.float16([1, 2, 3]), np.int64([2, -1, 3, -4])
    for op in ("gather %a, %b", "indirect_load %a, %b"):
        same(run_ascir(op, x, indices, engine=engine, arch="3510"), [3, 0, 0, 0])
        wrapping = f"{op} negative_index_support"
        same(run_ascir(wrapping, x, indices, engine=engine, arch="3510"), [3, 3, 0, 0])
    with pytest.raises(AscendError, match="on an axis of extent 3"):
        run_ascir("gather %a, %b", x, indices, engine=engine, arch="2201")


@both_engines
def test_indirect_load(engine):
    indices = np.random.default_rng(0).integers(0, 4, (3, 7, 5), np.int32)
    actual = run_ascir("indirect_load %a, %b axis 1", X, indices, engine=engine)
    same(actual, np.take_along_axis(X, indices, 1))


CALLS = """
ascir.graph @body(%a: f32, %b: f32) {
  %x = ascir.load %a : [n]
  %k = ascir.scalar_data %b
  %y = ascir.mul %x, %k
  %out = ascir.store %y
  ascir.output %out
}
ascir.graph @first(%a: f32, %b: f32) {
  %x = ascir.load %a : [n]
  %k = ascir.scalar_data %b
  %y = ascir.vector_func %x, %k, @body : [n]
  %stored = ascir.store %y
  %w = ascir.workspace %stored label "scratch"
  ascir.output
}
ascir.graph @second() {
  %w = ascir.workspace label "LABEL" : f32
  %x = ascir.load %w : [n]
  %n = ascir.index_expr 2 * n : f32
  %y = ascir.add %x, %n
  %out = ascir.store %y
  ascir.output %out
}
ascir.graph @main(%a: f32, %b: f32) {
  ascir.call @first(%a, %b)
  %out = ascir.call @second() : f32
  ascir.output %out
}
"""


@both_engines
def test_scalars_workspaces_and_vector_functions(engine):
    inputs = np.float32([1, 2, 3]), np.float32([10])
    same(run(CALLS.replace("LABEL", "scratch"), *inputs, engine=engine, n=3)[0], [16, 26, 36])
    with pytest.raises(AscendError, match="workspace 'LABEL', which nothing has written"):
        run(CALLS, *inputs, engine=engine, n=3)


def whole_numbers(seed, *shape):
    """Small enough that no sum rounds, in any order."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(np.float16)


def variants(bias):
    offsets = np.int8([1])
    return {"": [], "_bias": [bias], "_offset": [offsets], "_offset_bias": [bias, offsets]}.items()


@both_engines
def test_matrix_products(engine):
    a, b, bias = whole_numbers(0, 2, 3, 4), whole_numbers(1, 1, 4, 5), whole_numbers(2, 5)
    for suffix, extra in variants(bias):
        added, names = bias * ("bias" in suffix), operands(2 + len(extra))
        text = f"mat_mul{suffix} {names} transpose_x2 has_relu"
        actual = run_ascir(text, a[0], b[0].T, *extra, engine=engine)
        same(actual, np.maximum(a[0] @ b[0] + added, 0), strict=True)
        actual = run_ascir(f"batch_mat_mul{suffix} {names} adj_x1", a.mT, b, *extra, engine=engine)
        same(actual, a @ b + added)


@both_engines
def test_a_product_rounds_once_after_its_bias(engine):
    a, b = np.float16([[2048, 1]]), np.float16([[1], [1]])
    same(run_ascir("mat_mul_bias %a, %b, %c", a, b, np.float16([1]), engine=engine), [[2050]])


@both_engines
@pytest.mark.parametrize(
    ("clauses", "pads", "options"),
    [
        ("", (0, 0, 0, 0), {}),
        ("strides [2, 1] pads [1, 0, 2, 3]", (2, 3, 1, 0), {"stride": (2, 1)}),
        ("dilations [1, 1, 2, 3] groups 2", (0, 0, 0, 0), {"dilation": (2, 3), "groups": 2}),
        ("pad_mode SAME", (0, 1, 1, 1), {}),
        ("pad_mode SAME_LOWER", (1, 0, 1, 1), {}),
        ("pads [1, 1, 1, 1] pad_mode VALID", (0, 0, 0, 0), {}),
        ("strides [1, 2, 3, 1] data_format NHWC", (0, 0, 0, 0), {"stride": (2, 3)}),
    ],
)
def test_convolutions(engine, clauses, pads, options):
    torch = module("torch")
    x, bias = whole_numbers(0, 2, 4, 7, 6), whole_numbers(1, 6)
    weights = whole_numbers(2, 6, 4 // options.get("groups", 1), 3, 2)
    padded = torch.nn.functional.pad(torch.tensor(x).double(), pads)
    plain = torch.conv2d(padded, torch.tensor(weights).double(), **options).numpy()
    order = (0, 2, 3, 1) if "NHWC" in clauses else (0, 1, 2, 3)
    for suffix, extra in list(variants(bias))[: 2 if clauses else 4]:
        text = f"conv2d{suffix} {operands(2 + len(extra))} {clauses}"
        actual = run_ascir(
            text, x.transpose(order), weights.transpose(order), *extra, engine=engine
        )
        same(actual, (plain + bias[:, None, None] * ("bias" in suffix)).transpose(order))
