"""The way back: from our own lowering, and from the forms that other front ends write."""

import numpy as np
import pytest
from support.graphs import ENGINES, assert_same_bits, run
from support.inductor import CASE_NAMES, Case
from support.mlir import lowered, mlir_opt
from support.random_graphs import random_graph

from ascend_xdsl.dialects.ascir.cube import CubeOp
from ascend_xdsl.dialects.ascir.indexing import IndexingOp
from ascend_xdsl.formats import loads
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.transforms.pipelines import apply_pipeline

RAISE = "ascend-raise-to-ascir"


@pytest.fixture(scope="module")
def through_mlir_opt():
    text = "\n// -----\n".join(str(lowered(Case.named(name).load())) for name in CASE_NAMES)
    chunks = mlir_opt(text, "--split-input-file").split("// -----")
    return dict(zip(CASE_NAMES, chunks, strict=True))


@pytest.mark.parametrize("name", CASE_NAMES)
def test_there_and_back(through_mlir_opt, name):
    case = Case.named(name)
    graph = apply_pipeline(loads(through_mlir_opt[name]), RAISE)
    assert {op.dialect_name() for op in graph.walk()} == {"builtin", "ascir"}
    outputs = run(graph, *case.inputs, **case.bindings)
    case.check(outputs)
    assert_same_bits(outputs, run(case.load(), *case.inputs, **case.bindings))


def test_random_graphs_come_back_or_are_refused():
    returned = 0
    for seed in range(40):
        graph = random_graph("ascir", seed, steps=3, without=[IndexingOp, CubeOp])
        try:
            back = apply_pipeline(lowered(graph.module), RAISE)
        except AscendError as error:
            assert " no " in str(error) or "AscIR cannot" in str(error), seed
            continue
        print("seed", seed)
        returned += 1
        expected = run(graph.module, *graph.inputs, **graph.bindings)
        assert_same_bits(run(back, *graph.inputs, **graph.bindings), expected)
    assert returned >= 15


def function(arguments, body, result):
    return f"func.func @f({arguments}) -> {result} {{\n{body}\nreturn %r : {result}\n}}"


def generic(maps, ins, out, arguments, body, iterators=("parallel", "parallel")):
    maps = ", ".join(f"affine_map<(i, j) -> ({each})>" for each in maps)
    iterators = ", ".join(f'"{each}"' for each in iterators)
    return f"""%r = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}
        ins({ins}) outs(%e : {out}) {{ ^bb0({arguments}): {body} }} -> {out}"""


SQUARE, ROW = "tensor<3x3xf32>", "tensor<3xf32>"
X = np.array([[1, -2, 3], [4, 5, -6], [-7, 8, 9]], "f4")
EMPTY = f"%e = tensor.empty() : {SQUARE}\n"
BINARY = f"ins(%x, %x : {SQUARE}, {SQUARE})"
FOREIGN = {
    "named elementwise": (
        f"{EMPTY}%r = linalg.mul {BINARY} outs(%e : {SQUARE}) -> {SQUARE}",
        X * X,
    ),
    "matmul onto a start": (
        f"%r = linalg.matmul {BINARY} outs(%x : {SQUARE}) -> {SQUARE}",
        X @ X + X,
    ),
    "a value and its transpose": (
        f"""{EMPTY}%y = math.absf %x : {SQUARE}
        %t = linalg.transpose ins(%y : {SQUARE}) outs(%e : {SQUARE}) permutation = [1, 0]
        %r = arith.subf %y, %t : {SQUARE}""",
        abs(X) - abs(X).T,
    ),
    "reduce from a start, and broadcast": (
        f"""{EMPTY}%s = arith.constant dense<4.5> : {ROW}
        %m = linalg.reduce ins(%x : {SQUARE}) outs(%s : {ROW}) dimensions = [0]
          (%a: f32, %b: f32) {{ %c = arith.maximumf %a, %b : f32 linalg.yield %c : f32 }}
        %r = linalg.broadcast ins(%m : {ROW}) outs(%e : {SQUARE}) dimensions = [1]""",
        np.repeat([4.5, 8, 9], 3).astype("f4"),
    ),
    "minus infinity in hex": (
        f"%c = arith.constant dense<0xFF800000> : {SQUARE} %r = arith.maximumf %x, %c : {SQUARE}",
        X,
    ),
    "a reducing generic": (
        f"%e = arith.constant dense<0.0> : {ROW}\n"
        + generic(
            ["i, j", "i"],
            f"%x : {SQUARE}",
            ROW,
            "%a: f32, %s: f32",
            "%p = arith.mulf %a, %a : f32 %t = arith.addf %s, %p : f32 linalg.yield %t : f32",
            ("parallel", "reduction"),
        ),
        (X * X).sum(1),
    ),
    "unsigned integers": (
        EMPTY
        + generic(
            ["j, i", "i, j"],
            f"%x : {SQUARE}",
            SQUARE,
            "%a: f32, %o: f32",
            """%i = arith.fptosi %a : f32 to i8 %k = arith.constant 1 : i8
            %h = arith.shrui %i, %k : i8 %f = arith.uitofp %h : i8 to f32 linalg.yield %f : f32""",
        ),
        (X.T.astype("i1").view("u1") >> 1).astype("f4"),
    ),
    "slices and concat": (
        f"""%y = arith.negf %x : {SQUARE}
        %a = tensor.extract_slice %y[1, 0] [1, 2] [1, 2] : {SQUARE} to tensor<2xf32>
        %b = tensor.extract_slice %x[2, 1] [1, 1] [1, 1] : {SQUARE} to tensor<1xf32>
        %r = tensor.concat dim(0) %a, %b : (tensor<2xf32>, tensor<1xf32>) -> {ROW}""",
        np.array([-4, 6, 8], "f4"),
    ),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_other_front_ends(name):
    body, expected = FOREIGN[name]
    text = function(f"%x: {SQUARE}", body, SQUARE if expected.size == 9 else ROW)
    assert_same_bits(run(text, X, passes=RAISE), [expected])


@pytest.mark.parametrize(
    ("predicate", "truth"),  # for less, equal, greater and unordered
    {"oeq": "0100", "one": "1010", "ole": "1100", "ord": "1110", "ugt": "0011"}.items(),
)
@pytest.mark.parametrize("negated", [False, True])
def test_float_comparisons(predicate, truth, negated):
    opposites = {"oeq": "une", "one": "ueq", "ole": "ugt", "ord": "uno", "ugt": "ole"}
    predicate, type_ = opposites[predicate] if negated else predicate, "tensor<4xf32>"
    body = f"""%e = tensor.empty() : tensor<4xi1>
      %r = linalg.generic {{indexing_maps = [#m, #m, #m], iterator_types = ["parallel"]}}
        ins(%x, %y : {type_}, {type_}) outs(%e : tensor<4xi1>) {{
      ^bb0(%a: f32, %b: f32, %o: i1):
        %c = arith.cmpf {predicate}, %a, %b : f32
        linalg.yield %c : i1
      }} -> tensor<4xi1>""".replace("#m", "affine_map<(i) -> (i)>")
    text = function(f"%x: {type_}, %y: {type_}", body, "tensor<4xi1>")
    (mask,) = run(text, [0, 1, 2, np.nan], [1.0] * 4, passes=RAISE)
    assert mask.tolist() == [(digit == "1") != negated for digit in truth]


def test_a_function_is_not_taken_for_what_its_name_says():
    text = str(lowered(Case.named("softmax_f16").load())).replace("8.900000e+01", "8.0")
    with pytest.raises(AscendError, match=r"'arith\.bitcast'.* takes the bits of f32"):
        apply_pipeline(loads(text), RAISE)


@pytest.mark.parametrize("name", ["dyn_softmax_f32", "max_last_f16"])
@pytest.mark.parametrize("engine", ENGINES)
def test_a_lowered_function_runs_as_it_is_with_the_sizes_of_its_graph(name, engine):
    case = Case.named(name)
    outputs = run(lowered(case.load()), *case.inputs, engine=engine, **case.bindings)
    assert_same_bits(outputs, run(case.load(), *case.inputs, **case.bindings))


def test_a_lowered_function_takes_and_gives_the_dtypes_that_mlir_lacks():
    graph = """func.func @f(%x: tensor<3xui8>) -> tensor<3xui16> {
      %y = tile.cast %x to u16
      return %y : tensor<3xui16>
    }"""
    outputs = run(graph, np.array([0, 128, 255], "u1"), passes="ascend-lower-to-linalg")
    assert_same_bits(outputs, [np.array([0, 128, 255], "u2")])


def test_a_raised_graph_still_takes_flat_inputs_and_a_bound_size():
    text = function(
        "%x: tensor<?x?xf32>", "%r = arith.negf %x : tensor<?x?xf32>", "tensor<?x?xf32>"
    )
    (y,) = run(text, X.ravel()[:6], passes=RAISE, x_0=3, x_1=2)
    assert y.tolist() == [[-1, 2], [-3, -4], [-5, 6]]
    with pytest.raises(AscendError, match=r"must have the shape \[2, \?\], not \[3, 3\]"):
        run(text, X, passes=RAISE, x_0=2)
