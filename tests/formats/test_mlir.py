"""Our generic form goes through `mlir-opt`, and what that writes reads back."""

import io
import itertools
import re

import numpy as np
import pytest
from support.graphs import run
from support.mlir import mlir_opt
from support.optional import ROOT
from support.random_graphs import random_graph
from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import ModuleOp, UnrealizedConversionCastOp, i1
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError

from ascend_xdsl.dialects import all_dialects
from ascend_xdsl.dialects.ascend.locations import place_of
from ascend_xdsl.formats import loads
from ascend_xdsl.formats.mlir import parse
from ascend_xdsl.formats.mlir.parser import LocatingParser
from ascend_xdsl.numerics.errors import AscendError


def generic(module):
    Printer(text := io.StringIO(), print_generic_format=True, print_debuginfo=True).print_op(module)
    return text.getvalue()


@pytest.fixture(scope="module")
def modules():
    """The lit tests' graphs, random ones, and each other op in the form of its nearest kin."""
    texts = (path.read_text() for path in sorted((ROOT / "lit_tests/dialects").rglob("*.mlir")))
    found = [loads(chunk) for t in texts if "%roundtrip" in t for chunk in t.split("// -----")]
    for dialect, seed in itertools.product(("ascir", "tile"), range(4)):
        found.append(loads(generic(random_graph(dialect, seed).module), name="图 1.mlir"))
    examples = {type(op): op for module in found for op in module.walk()}
    for kind in (op for load in all_dialects().values() for op in load().operations):
        if kind not in examples:
            kin = examples[max(examples, key=lambda each: len({*each.__mro__} & {*kind.__mro__}))]
            source = UnrealizedConversionCastOp.get([], kin.operand_types or [i1])
            op = kind.create(
                operands=source.results[: len(kin.operands)],
                result_types=kin.result_types,
                properties=kin.properties,
            )
            op.location = source.location = kin.location
            found.append(ModuleOp([source, op]))
    return found


@pytest.mark.parametrize("flags", [[], ["--mlir-print-local-scope", "--mlir-print-op-generic"]])
def test_every_op_reads_back_with_its_location(modules, flags):
    flags = ["--allow-unregistered-dialect", "--mlir-print-debuginfo", "--split-input-file", *flags]
    written = mlir_opt("\n// -----\n".join(map(generic, modules)), *flags)
    for module, text in zip(modules, written.split("// -----"), strict=True):
        back = parse(text)
        assert back.is_structurally_equivalent(module), text
        for ours, theirs in zip(list(module.walk())[1:], list(back.walk())[1:], strict=True):
            assert ours.location == theirs.location


def test_a_location_range_gives_its_start():
    module = loads('"test.op"() : () -> () loc(#a)\n#a = loc("k.py":3:4 to :9)')
    assert place_of(module.body.block.first_op) == "k.py:3:4"


def test_a_location_that_is_defined_by_itself():
    with pytest.raises(AscendError, match="#a is defined by itself"):
        loads('"test.op"() : () -> () loc(#a)\n#a = loc("name"(#a))')


def test_the_parser_overrides_nothing_private():
    private = {name for name in vars(LocatingParser) if re.match("_[^_]", name)}
    assert private and private.intersection(dir(Parser)) <= {"_abc_impl"}


def constant(literal, type_, resources=""):
    section = f"{{-# dialect_resources: {{ builtin: {{ {resources} }} }} #-}}" if resources else ""
    return f"""func.func @f() -> tensor<{type_}> {{
      %c = arith.constant {literal} : tensor<{type_}>
      return %c : tensor<{type_}>
    }}
    {section}"""


def by_xdsl_alone(text):
    context = Context()
    for name, load in get_all_dialects().items():
        context.register_dialect(name, load)
    return Parser(context, text).parse_module()


MASK = [n % 3 == 0 for n in range(120)]
CONSTANTS = {
    "a float in hex": ("dense<[0xFF800000, 1.5]>", "2xf32", [-np.inf, 1.5]),
    "zeros of both signs": ("dense<[0.0, -0.0]>", "2xf32", [0.0, -0.0]),
    "a bit for each i1": (f'dense<"0x{"499224" * 5}">', "120xi1", MASK),
    "a byte for each i1": (f'dense<"0x{"010000" * 40}">', "120xi1", MASK),
}


@pytest.mark.parametrize("name", CONSTANTS)
def test_a_constant_keeps_its_elements_through_our_printer_and_mlir_opt(name):
    literal, type_, expected = CONSTANTS[name]
    text = mlir_opt(str(loads(constant(literal, type_))))
    assert repr(run(text)[0].tolist()) == repr(expected)


@pytest.mark.parametrize("name", CONSTANTS)
def test_xdsl_alone_still_loses_them(name):
    """Once this fails for all, `constants.py` need not read `dense<...>`."""
    literal, type_, expected = CONSTANTS[name]
    with pytest.raises((ParseError, AssertionError)):
        text = mlir_opt(str(by_xdsl_alone(constant(literal, type_))))
        assert repr(run(text)[0].tolist()) == repr(expected)


@pytest.mark.parametrize(
    "text",
    [
        '"test.op"() : () -> () loc(#a)\n#a = loc("k.py":3:4)',
        '"test.op"() : () -> () loc("k.py":3:4 to :9)',
        '"test.op"() : () -> () loc(fused<"why">["k.py":3:4])',
        r'"test.op"() : () -> () loc("\E5\9B\BE.py":3:4)',
    ],
)
def test_xdsl_alone_still_refuses_the_location(text):
    """Once this fails for all, `locations.py` can go."""
    assert '.py":3:4' in str(parse(text).body.block.first_op.location)
    with pytest.raises(ParseError):
        by_xdsl_alone(text)


def test_two_files_may_give_their_weights_one_name():
    for digits, expected in (("003C0040", [1, 2]), ("00420044", [3, 4])):
        text = constant(
            "dense_resource<w_torch.float16>", "2xf16", f'w_torch.float16: "0x02000000{digits}"'
        )
        assert run(text)[0].tolist() == run(str(loads(text)))[0].tolist() == expected


@pytest.mark.parametrize(
    "text, cause",
    [
        (constant("dense_resource<w>", "2xf16", 'w: "0x02000000003C"'), "has 2 bytes, but"),
        (constant('dense<"0xZZ">', "1xi8"), "pairs of hex digits"),
        (constant(f'dense<"0x{"00" * 40}>', "40xi8"), "has no closing quote"),
        (constant("dense<[[1], [2, 3]]>", "2x2xi8"), "differ in shape"),
        (constant("dense<[1, 2, 3]>", "2xi8"), r"has the shape \[3\]"),
        (constant("dense<[1.5]>", "1xi8"), "an element that is no i8"),
        (constant("dense<1>", "?xi8"), "needs a static shape"),
    ],
)
def test_a_malformed_constant_is_refused_with_its_place(text, cause):
    with pytest.raises(AscendError, match=f"<text>:2:.*{cause}"):
        loads(text)
