"""The graph passes keep their contracts: on their lit tests, on real scripts, on random graphs."""

import re
import subprocess
import sys

import numpy as np
import pytest
from support.graphs import assert_same_bits, run
from support.inductor import CASE_NAMES, Case
from support.optional import ROOT

from ascend_xdsl.dialects.ascend.functions import body_of, entry_point
from ascend_xdsl.formats import loads
from ascend_xdsl.numerics.dtypes import as_dtype
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.transforms.ascir.optimize import Optimize
from ascend_xdsl.transforms.pipelines import apply_pipeline
from ascend_xdsl.validation.fuzz import fuzz

LIT = ROOT / "lit_tests" / "transforms" / "ascir"
LIT_FILES = """
    broadcast_scalars concat_and_split eliminate_transposes fuse_softmax improve_precision
    merge_axes merge_subgraphs remove_broadcasts sink_casts sink_casts_guards substitute_pow
    unify_concat_inputs unify_dtypes unit_axes
""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", LIT_FILES)
def test_lit_cases_and_their_mutants_keep_their_values(name):
    text = (path := LIT / f"{name}.mlir").read_text()
    runs = re.findall(r"RUN: .*?(?:--arch (\d+) )?-p '?(.*?)'? \|", text)
    count = text.count("ascir.graph") + 8
    reports = [
        fuzz(pipeline, "ascir", seeds=[path], arch=arch or None, count=count)
        for arch, pipeline in runs
        if "allow-lossy" not in pipeline
    ]
    assert any(reports)
    assert not [each for each in reports if each.test]


@pytest.mark.parametrize(
    ("outer", "inner", "value", "rounded"),
    [
        ("f32", "f16", 2049, 2048),
        ("f32", "f16", 0.1, 0.0999755859375),
        ("f32", "f16", 70000, np.inf),
        ("f32", "f16", 1e-8, 0),
        ("f32", "bf16", 257, 256),
        ("i64", "i32", 2**32 + 5, 5),
        ("f16", "bf16", 1.0009765625, 1),
        ("i32", "f32", 16777217, 16777216),
        ("f32", "i32", 1.25, 1),
        ("f16", "i32", 1.25, 1),
        ("f32", "i64", 1.25, 1),
    ],
)
def test_only_allow_lossy_sinks_away_a_rounding(outer, inner, value, rounded):
    graph = f"""ascir.graph @trip(%a: {outer}) {{
      %x = ascir.load %a : [1]
      %there = ascir.cast %x to {inner} saturate false
      %twice = ascir.concat %there, %there dim 0
      %back = ascir.cast %twice to {outer}
      %out = ascir.store %back
      ascir.output %out
    }}"""
    for options, expected in (("", rounded), ("allow-lossy=true", value)):
        outputs = run(graph, [value], passes=f"ascir-sink-casts{{concat-alg=gather {options}}}")
        assert_same_bits(outputs, [np.full(2, expected, outputs[0].dtype)])


def test_the_concat_algorithm_goes_by_the_architecture():
    [case] = (
        each
        for each in (LIT / "sink_casts.mlir").read_text().split("// -----")
        if "@odd_columns_gather" in each
    )
    for arch, casts in (("2201", 2), ("3510", 1)):
        assert (
            str(apply_pipeline(loads(case, arch=arch), "ascir-sink-casts")).count("ascir.cast")
            == casts
        )


@pytest.mark.parametrize(
    ("passes", "difference"),
    [
        ("", 0),
        ("ascir-improve-precision", 1),
        ("ascir-improve-precision{blacklist=Add}", 1),
        ("ascir-improve-precision{blacklist=Add,Sub}", 0),
        ("ascir-optimize", 1),
        ("ascir-optimize{blacklist=all}", 0),
        ("ascir-optimize{keep-rounding=true}", 0),
        ("ascir-optimize{pre-process=false}", 0),
    ],
)
def test_improved_precision_keeps_a_sum_unrounded(passes, difference):
    graph = """ascir.graph @cancel(%a: f16) {
      %x = ascir.load %a : [1]
      %one = ascir.scalar 1 : f16
      %more = ascir.add %x, %one
      %difference = ascir.sub %more, %x
      %out = ascir.store %difference
      ascir.output %out
    }"""
    assert run(graph, [2048], passes=passes)[0] == difference


def test_a_blacklist_of_all_still_widens_what_the_chip_lacks():
    graph = (ROOT / "examples/variance.mlir").read_text()  # 2201 has no mean of f16.
    apply_pipeline(loads(graph), "ascir-improve-precision{blacklist=all},ascir-check-dtypes")
    with pytest.raises(AscendError, match="cannot take f16"):
        apply_pipeline(loads(graph), "ascir-check-dtypes")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("blacklist=true_div", "did you mean 'TrueDiv'"),
        ("blacklist=all keep-rounding=true", "which the other options leave out"),
    ],
)
def test_a_blacklist_is_obeyed_or_refused(options, cause):
    with pytest.raises(AscendError, match=cause):
        apply_pipeline(loads("ascir.graph @g() { ascir.output }"), f"ascir-optimize{{{options}}}")


@pytest.mark.parametrize("arch", ["2201", "3510"])
@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_the_division_for_an_inverse_has_its_bits_on_every_value(dtype, arch):
    graph = f"""ascir.graph @inverse(%a: {dtype}) {{
      %x = ascir.load %a : [65536]
      %n = ascir.scalar -1 : {dtype}
      %p = ascir.pow %x, %n
      %out = ascir.store %p
      ascir.output %out
    }}"""
    x = np.arange(1 << 16, dtype=np.uint16).view(as_dtype(dtype).numpy)
    divided = run(graph, x, passes="ascir-substitute-pow", arch=arch)
    assert_same_bits(divided, run(graph, x, arch=arch))


@pytest.mark.parametrize(
    ("dtype", "x", "exponent", "power", "substitute"),
    [
        ("f32", -np.inf, 0.5, np.inf, np.nan),
        ("f32", -0.0, 0.5, 0.0, -0.0),
        ("f16", 300, -2, 1 / 90000, 0),
    ],
)
def test_only_allow_lossy_substitutes_a_different_power(dtype, x, exponent, power, substitute):
    graph = f"""ascir.graph @power(%a: {dtype}) {{
      %x = ascir.load %a : [1]
      %n = ascir.scalar {exponent} : {dtype}
      %p = ascir.pow %x, %n
      %out = ascir.store %p
      ascir.output %out
    }}"""
    for options, expected in (("", power), ("{allow-lossy=true}", substitute)):
        outputs = run(graph, [x], passes=f"ascir-substitute-pow{options}")
        assert_same_bits(outputs, [np.array([expected], outputs[0].dtype)])


def test_only_allow_lossy_squares_integers_as_floats():
    graph = """ascir.graph @square(%a: u8) {
      %x = ascir.load %a : [1]
      %square = ascir.square %x
      %out = ascir.store %square
      ascir.output %out
    }"""
    # 47 * 47 is 2209, which f16 rounds to 2208.
    for options, expected in (("", 2209), ("{allow-lossy=true}", 2208)):
        assert (
            run(graph, [47], passes=f"ascir-unify-dtypes{options}", arch="3510")[0]
            == expected % 256
        )


SCHEDULED = """ascir.graph @tiled(%a: f16, %m: u8)
    axes [z0 = 8, z0T = tile_outer(z0), z0t = tile_inner(z0) size 4] {
  %x = ascir.load %a schedule [z0T | z0t] vector [z0t] : [8]
  %mask = ascir.load %m schedule [z0T | z0t] vector [z0t] : [8]
  %fill = ascir.masked_fill %x, %mask, %x schedule [z0T | z0t] vector [z0t]
  %out = ascir.store %fill schedule [z0T | z0t] vector [z0t]
  ascir.output %out
}"""


@pytest.mark.parametrize("name", sorted({step.name for step in Optimize().passes()}))
def test_a_schedule_is_kept_or_refused(name):
    module = loads(SCHEDULED)
    before = str(module)
    if name == "ascir-rewrite-masked-fill":
        before = before.replace("masked_fill %x, %mask, %x", "select %mask, %x, %x")
        apply_pipeline(module, name)
    else:
        with pytest.raises(AscendError, match=f"@tiled is scheduled, and {name} takes hint graphs"):
            apply_pipeline(module, name)
    assert str(module) == before


@pytest.mark.parametrize("arch", ["2201", "3510"])
@pytest.mark.parametrize("name", CASE_NAMES)
def test_inductor_scripts_give_their_outputs_after_the_pipeline(name, arch):
    case = Case.named(name)
    case.check(run(case.load(arch), *case.inputs, passes="ascir-optimize", **case.bindings))


def test_cast_sinking_reaches_a_cast_in_the_next_subgraph():
    module = Case.named("cat_first_cast").load("2201")
    apply_pipeline(module, "ascir-merge-subgraphs,ascir-sink-casts")
    names = [op.name.removeprefix("ascir.") for op in body_of(entry_point(module)).ops]
    assert names == ["load", "load", "cast", "cast", "concat", "store", "output"]


@pytest.mark.parametrize("options", ["", "{keep-rounding=true}"])
def test_random_graphs_break_no_contract(options):
    assert fuzz(f"ascir-optimize{options}", "ascir", count=12, seed=len(options))


def test_static_graphs_never_import_sympy():
    script = """if True:
        import sys
        from ascend_xdsl.transforms.pipelines import apply_pipeline
        from support.random_graphs import Feature, random_graph
        for seed in range(60):
            graph = random_graph("ascir", seed, without=[Feature.SYMBOLS])
            apply_pipeline(graph.module, "ascir-optimize")
        assert "sympy" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], cwd=ROOT / "tests", check=True)
