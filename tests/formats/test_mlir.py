"""Our generic form goes through `mlir-opt`, and what that writes reads back."""

import io
import itertools

import pytest
from support import random_ascir, random_tile
from support.mlir import mlir_opt
from support.optional import ROOT
from xdsl.dialects.builtin import ModuleOp, UnrealizedConversionCastOp, i1
from xdsl.printer import Printer

from ascend_xdsl.dialects import all_dialects
from ascend_xdsl.dialects.ascend.places import place_of
from ascend_xdsl.formats import loads
from ascend_xdsl.formats.mlir import parse
from ascend_xdsl.numerics.errors import AscendError


def generic(module):
    Printer(text := io.StringIO(), print_generic_format=True, print_debuginfo=True).print_op(module)
    return text.getvalue()


@pytest.fixture(scope="module")
def modules():
    """The lit tests' graphs, random ones, and each other op in the form of its nearest kin."""
    texts = (path.read_text() for path in sorted((ROOT / "lit_tests/dialects").rglob("*.mlir")))
    found = [loads(chunk) for t in texts if "%roundtrip" in t for chunk in t.split("// -----")]
    for generator, seed in itertools.product((random_ascir, random_tile), range(4)):
        found.append(loads(generic(generator.random_graph(seed).module), name="图 1.mlir"))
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
