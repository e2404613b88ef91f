"""The random graphs reach all that runs, and nearly all of them run."""

from random import Random

import pytest

from ascend_xdsl.dialects import all_dialects, verify
from ascend_xdsl.dialects.ascend.base import AscendOp
from ascend_xdsl.dialects.ascend.types import dtype_in
from ascend_xdsl.dialects.ascir.elementwise import NegOp
from ascend_xdsl.dialects.ascir.graph import CallOp, OutputOp
from ascend_xdsl.dialects.symbols import names_in
from ascend_xdsl.dialects.tile.opaque import Opaque
from ascend_xdsl.interpreters.registry import has_semantics
from ascend_xdsl.numerics.dtypes import DTYPES
from ascend_xdsl.transforms.ascir.substitute_pow import SubstitutePow
from ascend_xdsl.validation.fuzz.choices import Feature
from ascend_xdsl.validation.fuzz.edits import inner_ops
from ascend_xdsl.validation.fuzz.graphs import Generator
from ascend_xdsl.validation.fuzz.mutations import mutant
from ascend_xdsl.validation.fuzz.trial import Case, Trial
from ascend_xdsl.validation.fuzz.vocabulary import Vocabulary

DIALECTS = ["ascir", "tile"]


def runs(module):
    return Trial(module, Case("", 0), [], None).flaw is None


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_op_that_runs_is_made_in_a_graph_that_runs(dialect):
    ops = [op for op in all_dialects()[dialect]().operations if issubclass(op, AscendOp)]
    kinds = [op for op in ops if has_semantics(op) and not issubclass(op, Opaque)]
    assert len(kinds) > 120
    generator, missed = Generator(dialect), []
    for kind in kinds:
        assert kind in (*generator.catalogue.kinds, CallOp, OutputOp)
        generator.catalogue.favour([[kind]] if kind in generator.catalogue.kinds else [])
        modules = (generator.module(Random(seed), 1) for seed in range(100))
        if not any(kind in map(type, x.walk()) and runs(x) for x in modules):
            missed.append(kind.name)
    assert not missed


@pytest.mark.parametrize(
    ("dialect", "wanted"),
    [
        ("ascir", "strides offset into mode saturate dims perm ascir.call"),
        ("tile", "valid at into atomic mode saturate transpose scf.for scf.if func.call ?x"),
    ],
)
def test_graphs_have_every_dtype_view_and_kind_of_control(dialect, wanted):
    generator = Generator(dialect)
    modules = [generator.module(Random(seed), 3, [Feature.LOOSE]) for seed in range(300)]
    text = "".join(map(str, modules))
    assert [each for each in wanted.split() if each not in text] == []
    ops = (op for module in modules for op in module.walk() if isinstance(op, AscendOp))
    dtypes = {dtype_in(each) for op in ops for each in op.results}
    assert dtypes == {each for each in DTYPES.values() if each.kind != "complex"}
    assert sum(bool(names_in(each)) for each in modules) > 20
    assert sum(map(runs, modules[:60])) > 50


@pytest.mark.parametrize("dialect", DIALECTS)
def test_mutants_are_new_and_well_formed_and_read_back(dialect):
    generator, rng = Generator(dialect), Random(0)
    for _ in range(40):
        text = str(parent := generator.module(rng))
        changed = mutant(generator, parent, range(len(inner_ops(parent))), rng)
        verify(changed)
        assert str(parent) == text != str(changed)
        assert generator.read(str(changed)).is_structurally_equivalent(changed)


def test_the_vocabulary_of_a_pass_has_its_ops_and_numbers_alone():
    vocabulary = Vocabulary.of([SubstitutePow()])
    names = {kind.name for kind in Generator("ascir", vocabulary).catalogue.mentioned_kinds}
    assert {"ascir.pow", "ascir.mul", "ascir.sqrt"} <= names
    assert NegOp.name not in names
    assert {0.5, -0.5, 3} <= vocabulary.numbers
