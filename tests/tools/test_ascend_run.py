import json
from pathlib import Path

import numpy as np
import pytest
from support.commands import invoke

from ascend_xdsl.formats.tensors import SafetensorsFile, read_tensor, write_tensors
from ascend_xdsl.tools.run import main

GRAPHS = {
    "pair": """
    ascir.graph @pair(%a: f16, %b: f16) axes [z0 = n] {
      %x = ascir.load %a : [n]
      %y = ascir.load %b offset 1 strides [2] : [n]
      %s = ascir.add %x, %y
      %d = ascir.sub %x, %y
      %sum = ascir.store %s
      %difference = ascir.store %d
      ascir.output %sum, %difference
    }""",
    "loop": """
    func.func @loop(%a: tensor<5x2xf32>) -> tensor<5x2xf32> {
      %v = tile.view %a at [2 * i, 0] : tensor<2x2xf32>
      %w = tile.add %v, %v
      %o = tile.assemble %w at [2 * i, 0] : tensor<5x2xf32>
      return %o : tensor<5x2xf32>
    }""",
    "chunks": """
    ascir.graph @chunks(%a: i32) axes [z0 = 2] {
      %x = ascir.load %a offset element(starts, i) : [2]
      %o = ascir.store %x offset 2 * i
      ascir.output %o
    }""",
    "gather": """
    func.func @gather(%t: tensor<3x2xf32>, %i: tensor<50xi32>) -> tensor<50x2xf32> {
      %g = tile.gather %t, %i axis 0
      return %g : tensor<50x2xf32>
    }""",
    "absorb": """
    func.func @absorb(%a: tensor<2xf16>, %b: tensor<2xf16>) -> tensor<2xf16> {
      %big = tile.add %a, %b
      %y = tile.sub %big, %a
      return %y : tensor<2xf16>
    }""",
    "losses": """
    func.func @losses(%a: tensor<5xf32>) -> tensor<5xi8> {
      %half = tile.cast %a to f16
      %clamped = ascend.cast %a to e4m3fn saturate
      %twice = tile.add %half, %half
      %byte = tile.cast %a to i8 mode rint saturate
      return %byte : tensor<5xi8>
    }""",
}
PAIR = "pair.mlir --bind n=2"
ABSORB = "absorb.mlir --input 2048 --input '[0.75, 3]'"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in GRAPHS.items():
        Path(f"{name}.mlir").write_text(text)
    a, b = np.array([1, 2], "f2"), np.array([0, 10, 0, 20], "f2")
    a.tofile("a.bin")
    a.tofile("n=2.bin")
    np.save("b.npy", b)
    np.array([11, 22.001], "f4").tofile("wide.bin")
    write_tensors([("in.safetensors", "b", b), ("in.safetensors", "a", a)])


@pytest.mark.parametrize(
    "inputs",
    [
        "--input a.bin --input b.npy",
        "--input b=b.npy --input n=2.bin",
        "--input in.safetensors",
        "--input in.safetensors:a --input b=in.safetensors",
        "--input '[0x3c00, 2e0]' --input 'b=[nan, 10, -inf, 20]'",
    ],
)
def test_ways_to_give_inputs(inputs):
    printed = "sum: f16[2]\n  [11.0, 22.0]\ndifference: f16[2]\n  [-9.0, -18.0]\n"
    assert invoke(main, f"{PAIR} {inputs}") == (0, printed)


def test_ways_to_save_outputs():
    line = f"{PAIR} --input a.bin --input b.npy"
    assert invoke(main, f"{line} --output out.safetensors") == (0, "")
    assert SafetensorsFile("out.safetensors").names == ["sum", "difference"]
    assert invoke(main, f"{line} --expect out.safetensors")[0] == 0
    assert invoke(main, f"{line} --output difference=a.bin") == (0, "")
    assert np.fromfile("a.bin", "f2").tolist() == [-9, -18]


@pytest.mark.parametrize(
    ("line", "status", "text"),
    [
        (f"{PAIR} --input 1 --input 2 --bits", 0, "[0x4200, 0x4200]"),
        (f"{PAIR} --input 1 --input 2 --expect 3 --expect '[-1, -1]'", 0, "identical"),
        (f"{PAIR} --input 1 --input 2 --expect 'sum=[3, 3.002]'", 1, "sum: FAIL (bits)"),
        (f"{PAIR} --input 1 --input 2 --expect 'sum=[3, 3.002]' --ulps 1", 0, "pass (ulp)"),
        (f"{PAIR} --input in.safetensors --expect sum=wide.bin --golden-dtype f32", 0, "f32[2]"),
        (f"{PAIR} --expect sum=a.bin", 1, "the inputs were random"),
        ("loop.mlir --bind i=0:3 --input 1 --expect 2", 0, "identical"),
        ("loop.mlir --bind i=0:3:2 --input 1", 0, "[2.0, 2.0]\n  [0.0, 0.0]\n  [0.0, 0.0]\n  [2.0"),
        ("chunks.mlir --bind i=0:2 --bind starts=[3,0] --input [5,6,7,8,9]", 0, "[8, 9, 5, 6]"),
        # In f16 the graph gives [0, 4]; in f64 it gives [0.75, 3].
        (f"{ABSORB} --check [0,4]", 0, "identical"),
        (f"{ABSORB} --check [0,4] --criterion cann", 1, "golden 3.0"),
        (f"{ABSORB} --check [0,4] --criterion cann --reference graph", 0, "pass (cann)"),
        (f"{ABSORB} --check [0.75,3] --criterion cann", 0, "pass (cann)"),
        (f"{ABSORB} --check [0,4] --criterion ratio-l2", 0, "MARE ratio: 1 "),
        (f"{ABSORB} --check [0,5] --criterion ratio-l2", 1, "failed RMSE ratio"),
    ],
)
def test_results(line, status, text):
    code, output = invoke(main, line)
    assert text in output
    assert code == status


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (f"{PAIR} --input a.bin", "nothing for 'b'; the graph has a: f16, b: f16"),
        (f"{PAIR} --input 1 --input 2 --input 3", "--input gives 1 too many"),
        (f"{PAIR} --output a.bin", "nothing for 'difference'"),
        (f"{PAIR} --output summ=a.bin", "unknown output 'summ'; did you mean 'sum'?"),
        (f"{PAIR} --input a=1 --input a=2", "gives 'a' twice"),
        (f"{PAIR} --input 1 --input a.bin", "a.bin: error: input 'b' has 2 elements of f16, but"),
        (f"{PAIR} --input 1 --input [1,x]", "'x' is not a value of f16"),
        (f"{PAIR} --input 1 --input [[1],2]", "rows of one length"),
        (f"{PAIR} --expect sum=wide.bin", "takes 4 (for output 'sum')"),
        (f"{PAIR} --expect sum=b.npy", "b.npy: error: cannot compare"),
        (f"{PAIR} --criterion cann", "needs something to compare"),
        (f"{PAIR} --output sum=a.bin --trace-file no/t.safetensors", "folder does not exist"),
        ("pair.mlir", "--bind n=VALUE"),
        ("pair.mlir --bind n=2.5", "--bind takes NAME=INTEGER"),
        ("pair.mlir --bind n=99999999999999", "over the limit"),
        ("loop.mlir --bind i=3:0", "the range of 'i' is empty"),
        ("loop.mlir --bind i=0:3:0", "--bind takes"),
        ("loop.mlir --bind i=0:99999999999999999999", "over the limit"),
        ("loop.mlir --bind i=0 --input a.bin", "4 bytes, but f32[5, 2] takes 40 (for input 'a')"),
        ("chunks.mlir --bind i=0 --bind starts=[0] --input [2147483648]", "not a value of i32"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(line, text):
    code, output = invoke(main, line)
    assert text in output
    assert (code, output.count("\n")) == (2, 1)
    assert np.fromfile("a.bin", "f2").tolist() == [1, 2]


def test_random_inputs_are_seeded_long_enough_and_valid_indices():
    assert invoke(main, PAIR) == invoke(main, PAIR) != invoke(main, f"{PAIR} --seed 1")
    assert invoke(main, "chunks.mlir --bind i=0:2 --bind starts=[0,700]")[0] == 0
    line = "gather.mlir --input [[1,1],[2,2],[3,3]] --input random --output g.npy"
    assert invoke(main, line) == (0, "")
    assert np.unique(np.load("g.npy")).tolist() == [1, 2, 3]


def traced(line, *fields):
    rows = json.loads(invoke(main, f"{line} --json")[1])["trace"]
    return {row["name"]: tuple(row[field] for field in fields) for row in rows}


def test_trace_blames_only_the_op_that_overflows():
    fields = "least", "greatest", "nans", "infinities", "overflows", "underflows"
    assert traced("losses.mlir --input [1e-9,-127.6,40000,1e5,nan] --trace", *fields) == {
        "half": (-127.625, 40000, 1, 1, 1, 1),
        "clamped": (-128, 448, 0, 0, 2, 1),
        "twice": (-255.25, 0, 1, 2, 1, 0),
        "byte": (-128, 127, 0, 0, 2, 0),
    }


def test_ranking_tells_rounding_from_cancellation():
    lost = np.hypot(0.75, 1)
    errors = traced(f"{ABSORB} --rank-errors", "own_error", "total_error")
    assert errors["big"] == pytest.approx([lost / np.hypot(2048.75, 2051)] * 2)
    assert errors["y"] == pytest.approx([0, lost / np.hypot(0.75, 3)])
    lines = invoke(main, f"{ABSORB} --rank-errors")[1].splitlines()
    assert [line.split()[0] for line in lines] == ["value", "y", "big"]


def test_every_step_of_a_loop_is_saved():
    line = "loop.mlir --bind i=0:3 --input 1 --trace-file t.safetensors --rank-errors"
    assert invoke(main, line) == (0, "no op adds any error\n")
    assert read_tensor("t.safetensors:w#2").tolist() == [[2, 2]]
    assert [read_tensor(f"t.safetensors:o{n}").sum() for n in ("", "#1", "#2")] == [8, 16, 20]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("loop.mlir", "give --bind i=VALUE, or run a whole loop with --bind i=BEGIN:END\n"),
        ("chunks.mlir", "give --bind i=VALUE --bind starts=FILE\n"),
        ("chunks.mlir --input '[1, 2]' --bind i=0:1", "give --bind starts=FILE\n"),
    ],
)
def test_all_unbound_sizes_are_named_at_once(line, advice):
    status, text = invoke(main, line)
    assert status == 2
    assert text.endswith(advice)


@pytest.mark.parametrize(
    ("inputs", "result", "is_graph_blamed", "is_faithful"),
    [
        ("2048", "[0, 4]", True, True),
        ("2048", "[0, 9]", True, False),
        ("1", "[0, 4]", False, False),
    ],
)
def test_a_failure_against_f64_says_if_the_graph_is_the_cause(
    inputs, result, is_graph_blamed, is_faithful
):
    line = f"absorb.mlir --input {inputs} --input '[0.75, 3]' --check '{result}' --criterion cann"
    status, text = invoke(main, line)
    assert status == 1
    assert ("the graph fails too" in text) == is_graph_blamed
    assert ("exactly the graph's bits" in text) == is_faithful
