"""The ops of MLIR's dialects that we declare, against `mlir-opt`, and why each is still needed."""

import io

import numpy as np
import pytest
from support.graphs import assert_same_bits, run
from support.mlir import mlir_opt
from xdsl.context import Context
from xdsl.dialects import arith, get_all_dialects
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError, VerifyException

from ascend_xdsl.dialects.mlir import math, tensor
from ascend_xdsl.dialects.mlir.named_bodies import ARITY
from ascend_xdsl.dialects.mlir.named_loops import PRODUCTS, WINDOWS
from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.numerics.errors import AscendError

EXTENTS = {"b": 2, "m": 3, "n": 2, "k": 4, "c": 3, "f": 4, "g": 2}


def named(head, shapes, types, tail=""):
    """A function of one op, whose output's earlier content is the last argument."""
    pairs = zip(shapes, types, strict=True)
    *ins, out = tensors = [f"tensor<{''.join(f'{n}x' for n in x)}{t}>" for x, t in pairs]
    arguments = ", ".join(f"%x{n}: {each}" for n, each in enumerate(tensors))
    names = ", ".join(f"%x{n}" for n in range(len(ins)))
    return f"""func.func @f({arguments}) -> {out} {{
      %r = linalg.{head} ins({names} : {", ".join(ins)}) outs(%x{len(ins)} : {out})
        {tail or f"-> {out}"}
      return %r : {out}
    }}"""


def window(name, words):
    rank = sum(each in words for each in "dhw")
    has_steps = name.count("_") > 1
    strides, dilations = ([2, 1, 2], [1, 2, 1]) if has_steps else ([1] * 3, [1] * 3)
    head = f"""{name} {{strides = dense<{strides[:rank]}> : tensor<{rank}xi64>,
                        dilations = dense<{dilations[:rank]}> : tensor<{rank}xi64>}}"""
    spatial = zip(words.split(), (4 if has_steps else 3, 2, 2), strict=True)
    shapes = [[EXTENTS.get(letter, extent) for letter in word] for word, extent in spatial]
    return named(head if has_steps else name, shapes, ["i8", "i8", "i32"])


def product(head, words, types=("i8", "i8", "i32")):
    return named(head, [[EXTENTS[x] for x in word.strip("-")] for word in words.split()], types)


def maps(loops, words):
    listed = (f"affine_map<({', '.join(loops)}) -> ({', '.join(x)})>" for x in words.split())
    return f"indexing_maps = [{', '.join(listed)}]"


def elementwise(head, function):
    types = ["i32" if "unsigned" in function else "f32"] * (ARITY[function] + 1)
    return named(head, [[2, 3]] * len(types), ["i1", *types[1:]] if function == "select" else types)


FUNCTIONS = "abs ceil div div_unsigned erf floor negf powf reciprocal round rsqrt square tanh"
# MLIR 22 no longer has the products with `transpose` in their names.
OPS = [
    *(product(name, words) for name, words in PRODUCTS.items() if "transpose" not in name),
    *(window(name, words) for name, words in WINDOWS.items()),
    *(elementwise(name, name) for name in (*FUNCTIONS.split(), "add", "sub", "mul", "select")),
    *(elementwise(name, "add") for name in ("max", "min")),
    *(
        elementwise(f"elementwise kind=#linalg.elementwise_kind<{kind}>", kind)
        for kind in ARITY
        if kind != "copy"
    ),
    product("matmul", "mk kn mn", ["bf16", "bf16", "f32"]),
    product("matmul {cast = #linalg.type_fn<cast_unsigned>}", "mk kn mn"),
    product(f"matmul {maps('mnk', 'km nk mn')}", "km nk mn"),
    product(f"batch_matmul {maps('bmnk', 'bmk kn bmn')}", "bmk kn bmn"),
    product(f"contract {maps('mnkb', 'kmb nkb nm')}", "kmb nkb nm"),
    named("copy", [[3], [3]], ["i8", "f32"]),
    named("map { arith.subf }", [[3]] * 3, ["f32"] * 3, " "),
    named("reduce { arith.maxsi }", [[2, 3, 4], [3]], ["i32"] * 2, "dimensions = [0, 2]"),
]


def through_mlir_opt(texts, *flags):
    return mlir_opt("\n// -----\n".join(texts), "--split-input-file", *flags).split("// -----")


def test_a_named_op_computes_what_mlir_generalises_it_to():
    rng = np.random.default_rng(0)
    generalised = through_mlir_opt(OPS, "--linalg-generalize-named-ops")
    for text, reference in zip(OPS, generalised, strict=True):
        module = loads(text)
        parameters = prepare(module).inputs
        inputs = [rng.choice([-3, -2, 1, 2, 5], x.shape).astype(x.dtype.numpy) for x in parameters]
        assert "linalg.generic" in reference
        assert_same_bits(run(module, *inputs), run(reference, *inputs))


def generic_form(module):
    Printer(text := io.StringIO(), print_generic_format=True).print_op(module)
    return text.getvalue()


def test_mlir_opt_reads_both_forms_that_we_print_and_we_read_both_of_its():
    texts = [*OPS[::4], *OPS[-8:], *map(in_function, MISREAD.values())]
    expected = through_mlir_opt(texts)
    for given in (expected, through_mlir_opt(texts, "--mlir-print-op-generic")):
        modules = list(map(loads, given))
        for printed in (map(str, modules), map(generic_form, modules)):
            for ours, theirs in zip(through_mlir_opt(printed), expected, strict=True):
                assert ours.replace(" overflow<nsw>", "") == theirs.replace(" overflow<nsw>", "")


def in_function(body):
    arguments = "%x: tensor<4xf32>, %h: tensor<4x4xf16>, %s: tensor<f32>, %n: index, %i: i32"
    return f"func.func @f({arguments}, %m: tensor<4x4xf32>) {{\n{body}\nreturn\n}}"


ONE, ALL = "tensor<4xf32>", "affine_map<(i) -> (i)>"
MISREAD = {
    "several results": f"""%r:2 = linalg.generic
        {{indexing_maps = [{ALL}, {ALL}], iterator_types = ["parallel"]}}
        outs(%x, %x : {ONE}, {ONE}) {{
        ^bb0(%a: f32, %b: f32): linalg.yield %b, %a : f32, f32 }} -> ({ONE}, {ONE})""",
    "a wider product": """%r = linalg.matmul ins(%h, %h : tensor<4x4xf16>, tensor<4x4xf16>)
        outs(%m : tensor<4x4xf32>) -> tensor<4x4xf32>""",
    "a short reduce": f"""%r = linalg.reduce {{ arith.addf }} ins(%x : {ONE}) outs(%s : tensor<f32>)
        dimensions = [0]""",
    "softmax": f"%r = linalg.softmax dimension(0) ins(%x : {ONE}) outs(%x : {ONE}) -> {ONE}",
    "expand from rank 0": """%r = tensor.expand_shape %s [] output_shape [1, 1]
        : tensor<f32> into tensor<1x1xf32>""",
    "a pad to a static shape": f"""%z = arith.constant 0.0 : f32
        %r = tensor.pad %x low[%n] high[0] {{ ^bb0(%j: index): tensor.yield %z : f32 }}
        : {ONE} to tensor<9xf32>""",
    "generate": """%r = tensor.generate %n { ^bb0(%j: index): tensor.yield %i : i32 }
        : tensor<?xi32>""",
    "a cast of a tensor": f"%r = arith.fptosi %x : {ONE} to tensor<4xi8>",
    "a mask": f"""%c = arith.cmpf ogt, %x, %x : {ONE}
        %r = arith.select %c, %x, %x : tensor<4xi1>, {ONE}""",
    "a flag": "%r = arith.trunci %i overflow<nsw> : i32 to i8",
    "a rounding mode": f"%r = arith.truncf %x upward : {ONE} to tensor<4xf16>",
    "remf": f"%r = arith.remf %x, %x : {ONE}",
    "index_castui": "%r = arith.index_castui %i : i32 to index",
    "isnan": f"%r = math.isnan %x : {ONE}",
}


def stock_context():
    context = Context()
    for name, load in get_all_dialects().items():
        context.register_dialect(name, load)
    return context


@pytest.mark.parametrize("form", MISREAD)
def test_xdsl_alone_still_refuses_the_form(form):
    """Once this fails, the op of ours that reads the form can go."""
    with pytest.raises((ParseError, VerifyException)):
        Parser(stock_context(), in_function(MISREAD[form])).parse_module().verify()


def test_xdsl_still_lacks_the_ops_that_we_add():
    for op in (*math.OPS, tensor.GenerateOp):
        assert stock_context().get_optional_op(op.name) is None


def test_what_xdsl_can_hold_stays_of_its_own_class():
    body = "%c = arith.constant 1 : i32 %r = arith.cmpi eq, %c, %i : i32"
    module = loads(in_function(body))
    for each in (module, loads(generic_form(module))):
        assert {arith.ConstantOp, arith.CmpiOp} <= {type(op) for op in each.walk()}


@pytest.mark.parametrize(
    "text, cause",
    [
        (
            named("batch_matmul", [[2, 3, 4], [2, 5, 2], [2, 3, 2]], ["f32"] * 3),
            "to be 4, but found",
        ),
        (
            named("transpose", [[2], [2]], ["f32"] * 2, "permutation = [7]"),
            "do not fit its operands",
        ),
        (named("dot", [[2], []], ["f32"] * 2), "takes 2 in 'ins' and 1 in 'outs'"),
        (named("tanh", [[2], [2]], ["i32"] * 2), "there is no 'tanh' of i32"),
        (named("contract", [[2], [2], []], ["f32"] * 3), "needs indexing_maps"),
        (in_function(f"%r = arith.extf %x : {ONE} to tensor<3xf64>"), "of one shape"),
    ],
)
def test_an_ill_formed_op_is_refused_with_its_place(text, cause):
    with pytest.raises(AscendError, match=f"<text>:2:.*{cause}"):
        loads(text)
