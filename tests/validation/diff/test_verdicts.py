"""The oracles accept what a contract allows, and nothing else."""

import os

import numpy as np
import pytest
from support.diffs import EXACT, EXCESS, ORDER, finding, tile
from support.dump_mutations import as_run, blamed, mutate
from support.optional import SAMPLES, sample, sample_names
from support.random_graphs import random_graph

from ascend_xdsl.formats import loads
from ascend_xdsl.formats.pypto import dump_steps
from ascend_xdsl.transforms.base import Contract
from ascend_xdsl.transforms.pipelines import apply_pipeline, parse_passes
from ascend_xdsl.validation.diff.graphs import Graph
from ascend_xdsl.validation.diff.judge import judge, judge_graphs
from ascend_xdsl.validation.diff.licence import Licence
from ascend_xdsl.validation.diff.plans import folder_plan
from ascend_xdsl.validation.diff.report import Result
from ascend_xdsl.validation.diff.settings import Given
from ascend_xdsl.validation.diff.steps import pipeline_steps

SEEDS = range(*map(int, os.environ.get("DIFF_SEEDS", "1:3").split(":")))
WIDENED = "%x = cast %a to f32; %y = cast %b to f32; %s = add %x, %y"


@pytest.mark.parametrize(
    ("rest", "verdict"),
    [
        ("%t = mul %s, %x; %r = cast %t to f16", "by-design"),
        ("%h = cast %s to f16; %r = mul %h, %a", "identical"),
        ("%t = mul %s, %y; %r = cast %t to f16", "wrong"),
        ("%t = mul %s, %x; %r = cast %t to f16 mode round", "wrong"),
        (
            "%h = cast %s to bf16; %w = cast %h to f32; %t = mul %w, %x; %r = cast %t to f16",
            "wrong",
        ),
    ],
)
def test_excess_precision(rest, verdict):
    before = tile("%s = add %a, %b; %r = mul %s, %a")
    assert finding(before, tile(f"{WIDENED}; {rest}"), EXCESS).verdict == verdict


@pytest.mark.parametrize("end", ["%r = cast %t to f32", "%h = cast %t to f16; %r = cast %h to f32"])
def test_the_rounding_before_a_widening_cast_may_stay_or_go(end):
    before = tile("%s = add %a, %b; %t = mul %s, %a; %r = cast %t to f32", result="4x8xf32")
    after = tile(f"{WIDENED}; %t = mul %s, %x; {end}", result="4x8xf32")
    assert finding(before, after, EXCESS).verdict == "by-design"


def test_a_cast_of_the_graphs_own_may_not_go():
    before = tile(
        "%s = add %a, %b; %h = cast %s to f16; %w = cast %h to f32; %r = mul %w, %b", "f32"
    )
    after = tile("%s = add %a, %b; %r = mul %s, %b", "f32")
    assert finding(before, after, EXCESS).verdict == "wrong"


def test_no_rounding_may_be_left_out_where_auto_cast_keeps_it():
    before = tile("%s = add %a, %b; %v = view %s : tensor<4x8xf16>; %r = sub %v, %a")
    after = tile(f"{WIDENED}; %t = sub %s, %x; %r = cast %t to f16")
    auto_cast = Licence.of(Contract.EXCESS_PRECISION, is_auto_cast=True)
    assert finding(before, after, auto_cast).verdict == "wrong"
    assert finding(before, after, EXCESS).verdict == "by-design"


HALVES = "%l = view %m : tensor<4x32xf32>; %h = view %m at [0, 32] : tensor<4x32xf32>"
SPLIT_SUM = f"%m = mul %a, %b; {HALVES}; %p = pairsum %l, %h;"
SPLIT_SUM += "%s = rowsum_single %p axis 1; %r = adds %s, 1.0"


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("", "", "by-design"),
        ("pairsum", "pairmax", "wrong"),
        ("[0, 32]", "[0, 31]", "wrong"),
        ("1.0", "1.0000002", "wrong"),
        ("%m = mul %a, %b", "%k = mul %a, %b; %m = muls %k, 1.0000001", "wrong"),
        (
            "%p = pairsum %l, %h",
            "%q = pairsum %l, %h; %n = cast %q to f16; %p = cast %n to f32",
            "wrong",
        ),
    ],
)
def test_reassociation(old, new, verdict):
    whole = "%m = mul %a, %b; %s = rowsum_single %m axis 1; %r = adds %s, 1.0"
    texts = (tile(each, "f32", "4x64", "4x1xf32") for each in (whole, SPLIT_SUM.replace(old, new)))
    assert finding(*texts, ORDER).verdict == verdict


@pytest.mark.parametrize("op", ["add", "mul"])
def test_elementwise_chains_may_be_regrouped(op):
    left = tile(f"%s = {op} %a, %b; %r = {op} %s, %b", "f32")
    right = tile(f"%s = {op} %b, %b; %r = {op} %a, %s", "f32")
    assert finding(left, right).verdict == "wrong"
    assert finding(left, right, ORDER).verdict == "by-design"
    assert finding(left, right.replace("%b, %b", "%a, %b"), ORDER).verdict == "wrong"


def test_signed_zeros_count():
    assert finding(tile("%r = adds %a, 0.0"), tile("%r = muls %a, 1.0")).verdict == "wrong"


def test_the_keys_of_a_sort_may_be_any_integers():
    """The least i32 is its own negation, so it stays the least."""
    before = tile("%n = neg %a; %r, %i = topk %n k 8", "i32")
    after = tile("%v, %i = topk %a ascending k 8; %r = neg %v", "i32")
    assert finding(before, after).verdict == "wrong"


def test_a_fault_in_the_last_iteration_is_found():
    loop = "%v = view %a at [8 * i, 0] {}: tensor<8x8xf16>;"
    loop += "%r = assemble %v at [8 * i, 0] : tensor<21x8xf16>"
    texts = [
        tile(loop.format(each), shape="21x8") for each in ("", "valid [8 - 4 * (i floordiv 2), 8] ")
    ]
    found = finding(*texts)
    assert (found.verdict, found.witness.setting.bindings) == ("wrong", {"i": 2})


def test_a_result_that_reaches_outside_a_tensor_is_wrong():
    loop = "%v = view %a at [8 * i, 0] : tensor<8x8xf16>; %r = assemble %v at [{}, 0]"
    loop += " : tensor<16x8xf16>"
    found = finding(*(tile(loop.format(x), shape="16x8") for x in ("8 * i", "9 * i")))
    assert found.verdict == "wrong"
    assert "fails at i=1" in found.reason


def test_the_order_of_two_writes_to_a_row_is_open():
    def puts(first, second):
        return loads(f"""func.func @f(%x: tensor<4xf32>, %u: tensor<1xf32>, %v: tensor<1xf32>,
          %i: tensor<1xi32>) -> tensor<4xf32> {{
          %y = tile.index_put %x, {first}, %i
          %r = tile.index_put %y, {second}, %i
          func.return %r : tensor<4xf32>
        }}""")

    found = judge_graphs(Graph(puts("%u", "%v")), Graph(puts("%v", "%u")), EXACT, Given())
    assert found.verdict == "unchecked"
    assert "a row is written twice" in found.reason


def test_the_order_within_a_store_that_overlaps_itself_is_open():
    def store(rows):
        return f"""ascir.graph @g(%a: f32) {{
          %x = ascir.load %a {rows} : [2, 2]
          %y = ascir.store %x {rows.replace("2", "1")}
          ascir.output %y
        }}"""

    found = finding(store("strides [2, 1]"), store("offset 2 strides [-2, 1]"))
    assert found.verdict == "unchecked"
    assert "a store overlaps itself" in found.reason


def cast_chain(body, dtype="f32"):
    ops = "\n".join(each.replace("= ", "= ascir.") for each in body.split(";"))
    head = f"ascir.graph @g(%a: {dtype})"
    return f"{head} {{\n%x = ascir.load %a : [8]\n{ops}\n%o = ascir.store %r\nascir.output %o\n}}"


def test_exhaustive_proves_what_fingerprints_cannot():
    texts = cast_chain("%r = add %x, %x"), cast_chain("%k = scalar 2 : f32[8]; %r = mul %x, %k")
    assert not finding(*texts).is_proof
    found = finding(*texts, exhaustive=True)
    assert (found.verdict, found.is_proof, found.tried) == ("identical", True, 2**32)


def test_exhaustive_finds_the_one_input_that_differs():
    needle = "%m = scalar 3 : i32[8]; %s = mul %x, %m; %k = scalar {} : i32[8]; %r = eq %s, %k"
    texts = [
        cast_chain(needle.format(each), "i32") for each in (3 * 123456789, 3 * 987654321 - 2**32)
    ]
    found = finding(*texts)
    assert (found.verdict, found.is_proof) == ("identical", False)
    found = finding(*texts, exhaustive=True)
    assert (found.verdict, found.witness.inputs["a"][0]) == ("wrong", 123456789)


def test_exhaustive_says_when_it_does_not_apply():
    texts = [
        tile(f"%s = {each}; %r = add %s, %b", "f32") for each in ("add %a, %a", "muls %a, 2.0")
    ]
    found = finding(*texts, exhaustive=True)
    assert (found.verdict, found.is_proof) == ("identical", False)
    assert "not exhaustive" in found.reason


def test_lossy_options_are_wrong():
    module = loads(cast_chain("%h = cast %x to f16; %w = cast %h to f32; %r = mul %w, %x"))
    after = apply_pipeline(module.clone(), "ascir-improve-precision{allow-lossy=true}")
    assert finding(str(module), str(after), EXCESS).verdict == "wrong"


def assert_no_alarm(steps, given=None):
    for step in steps:
        found = judge(step, given)
        assert found.verdict in ("identical", "by-design"), Result.of(step, found).to_json()


@pytest.mark.parametrize("seed", SEEDS)
def test_our_ascir_passes_raise_no_alarm(seed):
    module = random_graph("ascir", seed).module
    assert_no_alarm(pipeline_steps(module, parse_passes("ascir-optimize")))


@pytest.mark.parametrize("seed", SEEDS)
def test_our_tile_passes_raise_no_alarm(seed):
    graph = random_graph("tile", seed, steps=6, loops=seed % 2)
    passes = parse_passes("licm,tile-auto-cast,tile-expand{vec=4,8 cube=16,16,16,16,16,16}")
    assert_no_alarm(pipeline_steps(graph.module, passes), Given(graph.bindings))


@pytest.mark.parametrize("name", sample_names("pypto"))
def test_no_sample_is_called_wrong(name, tmp_path):
    assert_no_alarm(
        folder_plan(as_run(sample(f"pypto/{name}"), tmp_path), None, None, Given()).steps
    )


def test_seeded_faults_are_blamed_on_their_step(tmp_path):
    names = ["bf16_chain", "f16_chain", "cast_round_trips", "rmsnorm", "softmax", "loop_rows"]
    runs = [dump_steps(as_run(sample(f"pypto/{name}"), tmp_path / name)) for name in names]
    for seed in range(6):
        kind, name = mutate(seed, runs, tmp_path / "mutated")
        assert blamed(tmp_path / "mutated") == [name], (seed, kind)


PAIRS = sorted(path.name.split(".")[0] for path in SAMPLES.glob("pairs/*.before.mlir"))


@pytest.mark.parametrize("name", PAIRS or ["absent"])
def test_each_planted_bug_is_found(name):
    texts = (sample(f"pairs/{name}.{side}.mlir").read_text() for side in ("before", "after"))
    found = finding(*texts, ORDER if name in ("copy_to_abs", "round", "drop_last") else EXACT)
    assert found.verdict == "wrong"


def test_a_bound_on_a_computed_value_is_found():
    line = "%h = scalar 0.3 : f32[8]; %m = mul %x, %h; %s = add %m, %h; %k = scalar 1234.5 : f32[8]"
    found = finding(*(cast_chain(f"{line}; %r = {each} %s, %k") for each in ("lt", "le")))
    x = found.witness.inputs["a"][0]
    assert x * np.float32(0.3) + np.float32(0.3) == np.float32(1234.5)


def test_one_sum_that_is_reordered_excuses_no_fault_after_it():
    whole = "%m = mul %a, %b; %s = rowsum_single %m axis 1; %e = exp %s; %r = adds %e, 1.0"
    split = SPLIT_SUM.replace("%r = adds %s, 1.0", "%e = exp %s; %r = adds %e, 1.001")
    found = finding(*(tile(each, "f32", "4x64", "4x1xf32") for each in (whole, split)), ORDER)
    assert (found.verdict, found.tried) == ("wrong", 1)


def test_what_was_undefined_may_become_anything():
    before = tile("%v = view %a valid [3, 8] : tensor<4x8xf16>; %r = neg %v valid [4, 8]")
    assert finding(before, tile("%r = neg %a")).is_proof
    assert finding(tile("%r = neg %a"), before).verdict == "wrong"


def test_a_changed_format_is_a_change():
    plain = tile("%r = neg %a")
    found = finding(plain.replace(" {\n", ' attributes {ascend.nz = ["a"]} {\n'), plain)
    assert (found.verdict, found.reason[-13:]) == ("wrong", "from NZ to ND")


def test_each_position_in_a_table_and_the_last_step_of_a_loop_are_tried():
    text = """func.func @f(%a: tensor<48x4xf32>, %l: tensor<4xi32>) -> tensor<4x4xf32> {{
      %v = tile.view %a at [4 * element(l, {}), 0] valid [4, 4] : tensor<4x4xf32>
      func.return %v : tensor<4x4xf32>
    }}"""
    assert finding(text.format("b"), text.format("min(b, 2)")).verdict == "wrong"
    after = text.format("b").replace("element(l, b)", "min(element(l, b), 10)")
    assert finding(text.format("b"), after).verdict == "wrong"
