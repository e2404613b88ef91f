"""`linalg`, `tensor`, `arith` and `math`, against the same text compiled by MLIR's own tools.

Each case also goes through `ascend-raise-to-ascir`, unless AscIR has no form for it.
"""

import itertools

import numpy as np
import pytest
from support.graphs import ENGINES, assert_same_bits, run
from support.mlir import Library, mlir_opt

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters.undefined import UndefinedData
from ascend_xdsl.numerics.errors import AscendError, CannotRun

RAISE = "ascend-raise-to-ascir"
_NAMES = {"f4": "f32", "f2": "f16", "i1": "i8", "i4": "i32", "i8": "i64", "b1": "i1"}


def type_of(x):
    return f"tensor<{''.join(f'{n}x' for n in x.shape)}{_NAMES[x.dtype.str[1:]]}>"


def function(arrays, body, results):
    """The arguments are `%a`, `%b`, ..., and `body` gives `%r#0`, `%r#1`, ..."""
    arguments = ", ".join(f"%{name}: {type_of(x)}" for name, x in zip("abc", arrays, strict=False))
    names, types = ", ".join(f"%r#{n}" for n in range(len(results))), ", ".join(results)
    return f"func.func @f({arguments}) -> ({types}) {{\n{body}\nreturn {names} : {types}\n}}"


def generic(arrays, maps, outs, body, *, loops="i, j", starts=None):
    """The elements are `%x`, `%y`, ..., and those of the outputs `%o0`, `%o1`, ..."""
    elements = [each.strip(">").rpartition("<")[2].rpartition("x")[2] for each in outs]
    lines = [f"%e{n} = tensor.empty() : {each}" for n, each in enumerate(outs)]
    for n, start in enumerate(starts or ()):
        lines[n] = f"""%k{n} = arith.constant {start} : {elements[n]}
          %u{n} = tensor.empty() : {outs[n]}
          %e{n} = linalg.fill ins(%k{n} : {elements[n]}) outs(%u{n} : {outs[n]}) -> {outs[n]}"""
    taken = arrays[: len(maps) - len(outs)]
    ins = f"ins(%{', %'.join('abc'[: len(taken)])} : {', '.join(map(type_of, taken))})"
    kinds = ['"parallel"' if loop in maps[-1] else '"reduction"' for loop in loops.split(", ")]
    arguments = [
        f"%{name}: {_NAMES[x.dtype.str[1:]]}" for name, x in zip("xyz", taken, strict=False)
    ]
    arguments += [f"%o{n}: {each}" for n, each in enumerate(elements)]
    lines.append(f"""%r:{len(outs)} = linalg.generic {{
        indexing_maps = [{", ".join(f"affine_map<({loops}) -> ({each})>" for each in maps)}],
        iterator_types = [{", ".join(kinds)}]}} {ins if taken else ""}
        outs({", ".join(f"%e{n}" for n in range(len(outs)))} : {", ".join(outs)}) {{
      ^bb0({", ".join(arguments)}):
        {body} : {", ".join(elements)}
      }} -> ({", ".join(outs)})""")
    return function(arrays, "\n".join(lines), outs), arrays


def on_pairs(numbers, dtype, ops):
    """Each of `ops`, which come with their result's type, on each pair of `numbers`."""
    arrays = list(np.array(list(itertools.product(*numbers)), dtype).T.copy())
    body = "".join(f"%v{n} = {op}\n" for n, op in enumerate(ops))
    body += f"linalg.yield {', '.join(f'%v{n}' for n in range(len(ops)))}"
    outs = [f"tensor<{len(arrays[0])}x{each}>" for each in ops.values()]
    return generic(arrays, ["i"] * (2 + len(ops)), outs, body, loops="i")


def binary(names, type_):
    return {f"arith.{name} %x, %y : {type_}": type_ for name in names.split()}


def comparisons(op, predicates, type_):
    return {f"arith.{op} {each}, %x, %y : {type_}": "i1" for each in predicates.split()}


FLOATS = [np.nan, -np.inf, -2.5, -0.5, -0.0, 0.0, 0.49999997, 1.5, 3.0, 8388609.0, np.inf]
INTEGERS = [-128, -7, -1, 0, 1, 6, 127]
ORDERS = "eq ne slt sle sgt sge ult ule ugt uge"
X = np.array([[1, 5, 5, 2], [3, np.nan, 9, np.nan], [-np.inf] * 4, [np.nan, 0, 4, 4]], "f4")
WHOLE = np.arange(12, dtype="f4").reshape(3, 4) % 5 - 2
LABELS = np.array([[7, 3, 2, 9], [1, 4, 6, 8], [5, 4, 6, 7], [2, 9, 8, 1]], "i4")
POSITION = "%j = linalg.index 1 : index %at = arith.index_cast %j : index to i32"
AS_TORCH = f"""{POSITION} %m = arith.maximumf %x, %o0 : f32 %c = arith.cmpf ogt, %x, %o0 : f32
  %s = arith.select %c, %at, %o1 : i32 linalg.yield %m, %s"""
AS_JAX = """%p = arith.cmpf olt, %o0, %x : f32 %n = arith.cmpf une, %o0, %o0 : f32
  %q = arith.ori %p, %n : i1 %e = arith.cmpf oeq, %o0, %x : f32 %l = arith.cmpi slt, %o1, %y : i32
  %t = arith.andi %e, %l : i1 %k = arith.ori %q, %t : i1 %m = arith.select %q, %o0, %x : f32
  %s = arith.select %k, %o1, %y : i32 linalg.yield %m, %s"""
SEARCH = ["tensor<4xf32>", "tensor<4xi32>"]
BOTH = "%i = linalg.index 0 : index %j = linalg.index 1 : index"


def reduction(x, combine, start):
    type_ = _NAMES[x.dtype.str[1:]]
    body = f"%t = arith.{combine} %o0, %x : {type_} linalg.yield %t"
    return generic([x], ["i, j", "i"], [f"tensor<{len(x)}x{type_}>"], body, starts=[start])


def plain(arrays, result, body):
    return function(arrays, body, [result]), arrays


CASES = {
    "floats": on_pairs(
        [FLOATS, FLOATS],
        "f4",
        binary("addf subf mulf divf remf maximumf minimumf", "f32")
        | comparisons("cmpf", "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno", "f32"),
    ),
    "one float": on_pairs(
        [FLOATS, [0]],
        "f4",
        {f"math.{x} %x : f32": "f32" for x in ("absf", "round", "roundeven", "ceil", "sqrt")}
        | {f"math.{x} %x : f32": "i1" for x in ("isnan", "isfinite")}
        | {"arith.truncf %x : f32 to f16": "f16"},
    ),
    "numbers before NaN": on_pairs([[np.nan, 1, 2]] * 2, "f4", binary("maxnumf minnumf", "f32")),
    "integers": on_pairs(
        [INTEGERS, INTEGERS],
        "i1",
        binary("addi subi muli andi ori xori maxsi minsi maxui minui", "i8")
        | comparisons("cmpi", ORDERS, "i8")
        | {f"arith.{x} %x : i8 to i32": "i32" for x in ("extsi", "extui")}
        | {f"arith.{x} %x : i8 to f32": "f32" for x in ("sitofp", "uitofp")},
    ),
    "quotients": on_pairs(
        [INTEGERS, [-128, -3, 2, 7]],
        "i1",
        binary("divsi divui remsi remui floordivsi ceildivsi ceildivui", "i8"),
    ),
    "shifts": on_pairs([INTEGERS, [0, 3, 7]], "i1", binary("shli shrsi shrui", "i8")),
    "truths": on_pairs(
        [[0, 1], [0, 1]],
        "?",
        binary("andi ori xori maxui", "i1")
        | comparisons("cmpi", ORDERS, "i1")
        | {f"arith.{x} %x : i1 to i32": "i32" for x in ("extsi", "extui")},
    ),
    "bit counts": on_pairs(
        [INTEGERS, [0]], "i4", {f"math.{x} %x : i32": "i32" for x in ("ctpop", "ctlz", "cttz")}
    ),
    "argmax as torch-mlir has it": generic(
        [X], ["i, j", "i", "i"], SEARCH, AS_TORCH, starts=["0xFF800000", 0]
    ),
    "argmax from another start": generic(
        [X], ["i, j", "i", "i"], SEARCH, AS_TORCH, starts=[4.0, -1]
    ),
    "argmin as JAX has it": generic(
        [X, LABELS], ["i, j", "i, j", "i", "i"], SEARCH, AS_JAX, starts=[0.5, 5]
    ),
    "the last maximum": generic(
        [X], ["i, j", "i", "i"], SEARCH, AS_TORCH.replace("ogt", "oge"), starts=["0xFF800000", 0]
    ),
    "a sum of negative zeros": reduction(np.full((2, 3), -0.0, "f4"), "addf", 0.0),
    "a maximum of numbers": reduction(
        X + np.array([[0], [0], [np.nan], [0]], "f4"), "maxnumf", "0x7FC00000"
    ),
    "a minimum without a sign": reduction(WHOLE.astype("i1"), "minui", -1),
    "any": reduction(WHOLE > 1, "ori", 0),
    "all": reduction(WHOLE < 2, "andi", 1),
    "a difference": reduction(WHOLE, "subf", 1.0),
    "windows": generic(
        [np.arange(9, dtype="f4"), np.array([1, -2], "f4")],
        ["i * 2 + j * 3", "j", "i"],
        ["tensor<3xf32>"],
        "%p = arith.mulf %x, %y : f32 %t = arith.addf %p, %o0 : f32 linalg.yield %t",
        starts=[0.5],
    ),
    "maps that divide, and reverse": generic(
        [WHOLE, WHOLE.T.copy()],
        ["i floordiv 2, j mod 3", "3 - j, i", "i, j"],
        ["tensor<3x4xf32>"],
        "%t = arith.subf %x, %y : f32 linalg.yield %t",
    ),
    "a read that a branch guards": generic(
        [LABELS - 3, WHOLE],
        ["i, j", "i, j"],
        ["tensor<4x4xf32>"],
        f"""{BOTH} %k = arith.index_cast %x : i32 to index %n = arith.constant 3 : index
        %c = arith.cmpi ult, %k, %n : index
        %t = scf.if %c -> (f32) {{
          %v = tensor.extract %b[%k, %j] : tensor<3x4xf32> scf.yield %v : f32
        }} else {{ %v = arith.constant 9.0 : f32 scf.yield %v : f32 }} linalg.yield %t""",
    ),
    "a pad that depends on the position": plain(
        [WHOLE],
        "tensor<4x7xf32>",
        """%r = tensor.pad %a low[1, 1] high[0, 2] { ^bb0(%i: index, %j: index):
          %n = arith.index_cast %j : index to i32 %v = arith.sitofp %n : i32 to f32
          tensor.yield %v : f32 } : tensor<3x4xf32> to tensor<4x7xf32>""",
    ),
    "slices with steps": plain(
        [WHOLE],
        "tensor<3x4xf32>",
        """%s = tensor.extract_slice %a[0, 3] [2, 1] [2, 1] : tensor<3x4xf32> to tensor<2xf32>
        %r = tensor.insert_slice %s into %a[1, 0] [1, 2] [1, 2]
          : tensor<2xf32> into tensor<3x4xf32>""",
    ),
    "slices that the data moves": plain(
        [WHOLE, np.array([2, 1], "i4")],
        "tensor<3x4xf32>",
        """%c0 = arith.constant 0 : index %c1 = arith.constant 1 : index
        %m = tensor.extract %b[%c0] : tensor<2xi32> %i = arith.index_cast %m : i32 to index
        %n = tensor.extract %b[%c1] : tensor<2xi32> %j = arith.index_cast %n : i32 to index
        %s = tensor.extract_slice %a[0, %i] [2, 2] [1, 1] : tensor<3x4xf32> to tensor<2x2xf32>
        %r = tensor.insert_slice %s into %a[%j, %j] [2, 2] [1, 1]
          : tensor<2x2xf32> into tensor<3x4xf32>""",
    ),
    "a constant with elements that differ": plain(
        [WHOLE[:1]],
        "tensor<2x4xf32>",
        """%c = arith.constant dense<[[0.0, -0.0, 0xFF800000, 2.5]]> : tensor<1x4xf32>
        %r = tensor.concat dim(0) %a, %c : (tensor<1x4xf32>, tensor<1x4xf32>) -> tensor<2x4xf32>""",
    ),
}
NOT_IN_ASCIR = {
    "bit counts": "has no AscIR form",
    "the last maximum": "is no sum, product, maximum or minimum",
    "a difference": "is no sum, product, maximum or minimum",
}


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    texts = {name: text for name, (text, _) in CASES.items()}
    texts["quotients"] = mlir_opt(texts["quotients"], "--arith-expand")
    modules = {name: loads(text) for name, text in texts.items()}
    return Library(modules, tmp_path_factory.mktemp("mlir"))


@pytest.mark.parametrize("name", CASES)
def test_the_bits_are_those_of_compiled_code(compiled, name):
    text, inputs = CASES[name]
    module, expected = loads(text), compiled.run(name, inputs)
    for engine in ENGINES:
        assert_same_bits(run(module, *inputs, engine=engine), expected)
    if name in NOT_IN_ASCIR:
        with pytest.raises(AscendError, match=NOT_IN_ASCIR[name]):
            run(module, *inputs, passes=RAISE)
    else:
        assert_same_bits(run(module, *inputs, passes=RAISE), expected)


@pytest.mark.parametrize("passes", ["", RAISE])
@pytest.mark.parametrize(
    "op, reference",
    [
        ("math.expm1 %x : f32", np.expm1),
        ("math.cbrt %x : f32", np.cbrt),
        ("arith.constant -3 : i64 %w = math.fpowi %x, %v : f32, i64", lambda x: x**-3),
    ],
)
def test_functions_that_are_made_of_others(op, reference, passes):
    x = np.array([-27, -1e-9, 3e-5, 0.7, 8, 80], "f4")
    body = f"%v = {op} linalg.yield {'%w' if '%w' in op else '%v'}"
    text, _ = generic([x], ["i", "i"], ["tensor<6xf32>"], body, loops="i")
    np.testing.assert_allclose(run(text, x, passes=passes)[0], reference(x.astype("f8")), rtol=5e-7)


@pytest.mark.parametrize("passes", ["", RAISE])
def test_softmax_and_ops_on_whole_tensors(passes):
    type_ = type_of(WHOLE)
    body = f"""%s = linalg.softmax dimension(0) ins(%a : {type_}) outs(%a : {type_}) -> {type_}
      %c = arith.cmpf ogt, %s, %a : {type_}
      %r = arith.select %c, %s, %a : tensor<3x4xi1>, {type_}"""
    shares = np.exp(WHOLE) / np.exp(WHOLE).sum(0)
    (y,) = run(function([WHOLE], body, [type_]), WHOLE, passes=passes)
    np.testing.assert_allclose(y, np.maximum(shares, WHOLE), rtol=1e-6)


def test_truncf_obeys_its_rounding_mode():
    x = np.array([1 + 2**-11, -1 - 2**-11], "f4")  # Both are ties in f16.
    up, down = 1 + 2**-10, -1 - 2**-10
    modes = {"downward": [1, down], "upward": [up, -1], "to_nearest_away": [up, down]}
    for mode, expected in (modes | {"toward_zero": [1, -1], "to_nearest_even": [1, -1]}).items():
        body = f"%r = arith.truncf %a {mode} : tensor<2xf32> to tensor<2xf16>"
        assert run(function([x], body, ["tensor<2xf16>"]), x)[0].tolist() == expected


SUM = """func.func @f(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %a, %c0 : tensor<?xf32>
  %long = arith.cmpi sge, %n, %c2 : index
  cf.assert %long, "needs {two} elements"
  %r = linalg.add ins(%a, %b : tensor<?xf32>, tensor<?xf32>)
    outs(%a : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}"""


@pytest.mark.parametrize("engine", ENGINES)
def test_sizes_are_checked_as_it_is_and_raised(engine):
    for passes, unequal in (
        ("", "the extents 2 and 3"),
        (RAISE, r"'b' .* is \[2\], and not \[3\]"),
    ):
        assert run(SUM, [1, 2], [3, 4], passes=passes, engine=engine)[0].tolist() == [4, 6]
        with pytest.raises(AscendError, match=unequal):
            run(SUM, [1, 2], [3, 4, 5], passes=passes, engine=engine)
        with pytest.raises(AscendError, match=r"'cf\.assert' fails: needs {two} elements"):
            run(SUM, [1], [3], passes=passes, engine=engine)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("row, column", [(0, 4), (3, 0), (1, -1)])
def test_each_index_of_a_read_is_checked(engine, row, column):
    body = """%i = arith.index_cast %x : i32 to index %j = arith.index_cast %y : i32 to index
      %v = tensor.extract %c[%i, %j] : tensor<3x4xf32> linalg.yield %v"""
    inputs = [np.array([0, row], "i4"), np.array([0, column], "i4"), WHOLE]
    text, _ = generic(inputs, ["i"] * 3, ["tensor<2xf32>"], body, loops="i")
    with pytest.raises(AscendError, match=r"'tensor\.extract' \(v\) has (the|a negative) index"):
        run(text, *inputs, engine=engine)


def test_a_sum_onto_an_empty_tensor_is_undefined():
    body = "%t = arith.addf %o0, %x : f32 linalg.yield %t"
    text, inputs = generic([WHOLE], ["i, j", "i"], ["tensor<3xf32>"], body)
    with pytest.raises(UndefinedData):
        run(text, *inputs)


@pytest.mark.parametrize(
    "body, cause",
    [
        ("%r = arith.constant dense_resource<gone> : tensor<2xf32>", "does not hold the elements"),
        ("%e = tensor.empty() : tensor<2xi19> %r = tensor.empty() : tensor<2xf32>", "on i19"),
    ],
)
def test_what_cannot_be_run_is_no_fault_of_the_graph(body, cause):
    with pytest.raises(CannotRun, match=cause):
        run(function([], body, ["tensor<2xf32>"]))
