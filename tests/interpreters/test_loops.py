"""Loops, branches and moving offsets, against the same loops written in numpy."""

import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest
from support.graphs import ENGINES, assert_same_bits, run, treatment
from support.random_graphs import random_graph
from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.interpreter import Interpreter
from xdsl.interpreters.arith import ArithFunctions
from xdsl.interpreters.func import FuncFunctions as StockFuncFunctions
from xdsl.interpreters.scf import ScfFunctions

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import FuncFunctions, NumpyFunctions, prepare
from ascend_xdsl.interpreters.evaluator import Evaluator
from ascend_xdsl.interpreters.jit import control, control_code, engine
from ascend_xdsl.interpreters.numpy_backend import NumpyBackend
from ascend_xdsl.numerics.arrays import present
from ascend_xdsl.numerics.dtypes import as_dtype
from ascend_xdsl.numerics.errors import AscendError

both_engines = pytest.mark.parametrize("engine", ENGINES)


def loop(arguments, carried, body):
    """A function whose loop has `%steps` steps. `carried` maps names to a start and a type."""
    types = ", ".join(type_ for _, type_ in carried.values())
    results = ", ".join(f"%last_{name}" for name in carried)
    starts = ", ".join(f"%{name} = {start}" for name, (start, _) in carried.items())
    return f"""func.func @f({arguments}, %steps: index) -> ({types}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      {results} = scf.for %i = %c0 to %steps step %c1 iter_args({starts}) -> ({types}) {{
        {body} : {types}
      }}
      return {results} : {types}
    }}"""


ROWS, ROW = "tensor<21x40xf32>", "tensor<1x40xf32>"
X = np.random.default_rng(0).normal(size=(21, 40)).astype(np.float32)
HALVE = loop(
    f"%a: {ROWS}, %old: {ROWS}",
    {"acc": ("%old", ROWS)},
    """%x = tile.view %a at [8 * %i, 0] : tensor<8x40xf32>
    %y = tile.muls %x, 0.5
    %next = tile.assemble %y into %acc at [8 * %i, 0]
    scf.yield %next""",
)


@both_engines
@pytest.mark.parametrize("steps", [-1, 0, 2, 3])
def test_the_last_tile_is_cut_short_and_no_input_changes(engine, steps):
    old = np.ones_like(X)
    expected = np.where(np.arange(21)[:, None] < 8 * steps, X * 0.5, old)
    assert_same_bits(run(HALVE, X, old, steps, engine=engine), [expected])
    assert (old == 1).all()


SHIFT = loop(
    f"%a: {ROWS}, %first: {ROW}",
    {"acc": ("%a", ROWS), "held": ("%first", ROW), "older": ("%first", ROW)},
    f"""%before = tile.view %acc at [%i, 0] : {ROW}
    %sum = tile.add %held, %older
    %next = tile.assemble %sum into %acc at [%i, 0]
    scf.yield %next, %before, %held""",
)


def shifted(a, held, steps):
    a, older = a.copy(), held
    for i in range(steps):
        a[i], held, older = held + older, a[i : i + 1].copy(), held
    return [a, held, older]


@both_engines
def test_a_view_keeps_its_elements_when_its_tensor_is_written(engine):
    assert_same_bits(run(SHIFT, X, X[:1], 21, engine=engine), shifted(X, X[:1], 21))


def test_a_loop_goes_on_after_each_pause(monkeypatch):
    for module in (control, control_code):
        monkeypatch.setattr(module, "LONGEST_CALL", 1000)
    assert_same_bits(run(SHIFT, X, X[:1], 21, engine="jit"), shifted(X, X[:1], 21))


@both_engines
def test_a_product_and_a_gather_in_a_loop(engine):
    square = "tensor<4x4xf32>"
    text = loop(
        f"%w: {square}, %order: tensor<4xi32>",
        {"h": ("%w", square)},
        """%p = tile.a_mul_b %h, %w
        %g = tile.gather %p, %order axis 0
        %next = tile.sub %g, %h
        scf.yield %next""",
    )
    h = w = np.float32(np.arange(16).reshape(4, 4) % 3 - 1)
    order = np.int32([2, 0, 3, 1])
    for _ in range(5):
        h = (h @ w)[order] - h
    np.testing.assert_array_equal(run(text, w, order, 5, engine=engine)[0], h)


ROUTED = loop(
    f"%a: {ROWS}, %table: tensor<4xi32>, %zero: {ROW}",
    {"total": ("%zero", ROW)},
    f"""%entry = tensor.extract %table[%i] : tensor<4xi32>
    %row = arith.index_cast %entry : i32 to index
    %x = tile.view %a at [%row, 0] valid [1, 40] : {ROW}
    %next = tile.add %total, %x
    scf.yield %next""",
)


@both_engines
def test_offsets_from_data_are_checked_on_each_step(engine):
    kernel, zero = prepare(loads(ROUTED), engine=engine), np.zeros((1, 40), np.float32)
    assert_same_bits(kernel(X, [20, 3, 3, 0], zero, 3), [X[20] + X[3] + X[3]])
    for table, steps, message in (
        ([0, 1, 21, 0], 4, r":7:5: 'tile.view' \(x\) reads .* at \[21, 0\].* iteration %i = 2$"),
        ([0, -1, 0, 0], 4, r"'tile.view' \(x\) reads .* at \[-1, 0\].* iteration %i = 1$"),
        ([0, 0, 0, 0], 5, r"'tensor.extract' \(entry\) reads the element \[4\].* %i = 4$"),
    ):
        with pytest.raises(AscendError, match=message):
            kernel(X, table, zero, steps)
    assert kernel.engine == engine


@both_engines
def test_a_loop_that_could_not_end_is_refused(engine):
    with pytest.raises(AscendError, match=r"'scf.for' .*ASCEND_XDSL_MAX_LOOP_STEPS"):
        run(HALVE, X, X, 1 << 60, engine=engine)
    with pytest.raises(AscendError, match="has the step 0, which must be positive"):
        run(HALVE.replace("step %c1", "step %c0"), X, X, 3, engine=engine)


NEST = loop(
    f"%x: {ROW}, %inner: index",
    {"a": ("%x", ROW)},
    f"""%r = scf.for %j = %c0 to %inner step %c1 iter_args(%b = %a) -> ({ROW}) {{
      %y = tile.adds %b, 1.0
      scf.yield %y : {ROW}
    }}
    scf.yield %r""",
)


@both_engines
def test_the_limit_counts_the_steps_of_a_whole_nest(engine, monkeypatch):
    zero = np.zeros((1, 40), np.float32)
    for inner, outer in ((10**6, 10**6), (10**11, 10**11)):  # The second product overflows i64.
        with pytest.raises(AscendError, match="with the loops around it is over the limit"):
            run(NEST, zero, inner, outer, engine=engine)
    monkeypatch.setenv("ASCEND_XDSL_MAX_LOOP_STEPS", "12")
    assert_same_bits(run(NEST, zero, 3, 4, engine=engine), [zero + 12])
    with pytest.raises(AscendError, match="goes from 0 to 3 in steps of 1, which with the loops"):
        run(NEST, zero, 3, 5, engine=engine)


def test_a_carried_tensor_is_not_copied_on_each_step(monkeypatch):
    copies, copy = [], NumpyBackend.copy
    monkeypatch.setattr(NumpyBackend, "copy", lambda b, x: copies.append(x.shape) or copy(b, x))
    run(SHIFT, X, X[:1], 21)
    assert copies.count(X.shape) == 1


def test_the_jit_holds_a_carried_tensor_in_its_output():
    big = np.ones((40_000, 40), np.float32)
    kernel, out = prepare(loads(HALVE.replace("21x", "40000x")), engine="jit"), np.empty_like(big)
    tracemalloc.start()
    kernel(big, big, 5000, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (out == 0.5).all()
    assert peak < big.nbytes


def test_one_plan_serves_every_offset_and_trip_count(monkeypatch):
    plans, plan = [], engine.Plan
    monkeypatch.setattr(engine, "Plan", lambda *args: plans.append(1) or plan(*args))
    kernel = prepare(loads(HALVE.replace("[8 * %i, 0]", "[8 * %i + k, 0]")), engine="jit")
    for k in range(12):
        expected = np.zeros_like(X)
        expected[k : k + 8 * (k % 3)] = X[k : k + 8 * (k % 3)] * 0.5
        assert_same_bits(kernel(X, np.zeros_like(X), k % 3, bindings={"k": k}), [expected])
    assert len(plans) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
@both_engines
def test_ctrl_c_stops_an_endless_loop(engine):
    text = loop(f"%a: {ROW}", {"h": ("%a", ROW)}, "%next = tile.sin %h\nscf.yield %next")
    # A shell starts a background job with SIGINT ignored, and its children inherit that.
    code = f"""import signal
from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare
signal.signal(signal.SIGINT, signal.default_int_handler)
kernel = prepare(loads({text!r}), engine={engine!r})
kernel([[1.0] * 40], 1)
print(flush=True)
kernel([[1.0] * 40], 10**11)"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        process.stdout.readline()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()


@pytest.mark.parametrize("functions", [FuncFunctions, StockFuncFunctions])
def test_xdsl_can_run_the_loop_with_its_own_functions(functions):
    interpreter = Interpreter(loads(SHIFT))
    for each in (NumpyFunctions, functions, ScfFunctions, ArithFunctions):
        interpreter.register_implementations(each())
    results = interpreter.call_op("f", (X, X[:1], IntegerAttr(21, IndexType())))
    assert_same_bits(results, shifted(X, X[:1], 21))


class NeverInPlace(NumpyBackend):
    def _insert(self, into, x, offsets):
        return super()._insert(self.copy(into), x, offsets)


@pytest.mark.parametrize("seed", range(60))
def test_writing_in_place_changes_no_value(seed):
    graph = random_graph("tile", seed, 5, loops=True)
    options = {"bindings": graph.bindings, "undefined": treatment(graph)}
    kernel = prepare(graph.module, engine="numpy", **options)
    inputs = [each.accept(x) for each, x in zip(kernel.inputs, graph.inputs, strict=True)]
    expected = Evaluator(NeverInPlace(graph.bindings)).run(kernel.function, inputs)
    assert_same_bits(kernel(*graph.inputs), list(map(present, expected)))


@pytest.mark.parametrize("source", ["i64", "ui32", "i16", "f64", "bf16"])
def test_casts_in_a_loop_round_as_they_do_outside(source):
    """Only in a loop does LLVM's optimiser see a kernel."""
    given, half = f"tensor<8x{source}>", "tensor<8xf16>"
    body = "%x = tile.view %a at [%i mod 1] : " + given + "\n%y = tile.cast %x to f16"
    text = loop(
        f"%a: {given}, %z: {half}",
        {"h": ("%z", half)},
        body + "\n%s = tile.add %h, %y\nscf.yield %s",
    )
    inputs = [0, 1, 2049, 2051, 4098, 4102, 8196, 12288], [0.5] * 8, 2
    assert_same_bits(run(text, *inputs, engine="jit"), run(text, *inputs))


@both_engines
@pytest.mark.parametrize("start, dtype", [("0.1", "f16"), ("-0.0", "f32"), ("-3", "i8")])
def test_a_carried_tensor_may_start_as_a_dense_constant(engine, start, dtype):
    type_ = f"tensor<3x{dtype}>"
    text = loop(f"%a: {type_}", {"h": ("%start", type_)}, "%n = tile.add %h, %h\nscf.yield %n")
    text = text.replace("%c0 =", f"%start = arith.constant dense<{start}> : {type_}\n%c0 =")
    expected = np.full(3, float(start), as_dtype(dtype).numpy)
    assert_same_bits(run(text, [0] * 3, 2, engine=engine), [expected * 4])


PARTLY_WRITTEN = f"""
func.func @put(%h: {ROWS}, %x: {ROW}, %i: index) -> {ROWS} {{
  %w = tile.assemble %x into %h at [%i, 0]
  return %w : {ROWS}
}}
func.func @f(%x: {ROW}, %steps: index, %is_late: i1) -> {ROWS} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = scf.if %is_late -> ({ROWS}) {{
    %late = tile.assemble %x at [20, 0] : {ROWS}
    scf.yield %late : {ROWS}
  }} else {{
    %early = tile.assemble %x at [10, 0] : {ROWS}
    scf.yield %early : {ROWS}
  }}
  %all = scf.for %i = %c0 to %steps step %c1 iter_args(%h = %start) -> ({ROWS}) {{
    %next = func.call @put(%h, %x, %i) : ({ROWS}, {ROW}, index) -> {ROWS}
    scf.yield %next : {ROWS}
  }}
  return %all : {ROWS}
}}"""


@both_engines
@pytest.mark.parametrize("order", "CF")
def test_what_no_branch_or_call_writes_of_an_output_is_kept(engine, order):
    kernel = prepare(loads(PARTLY_WRITTEN), engine=engine)
    for steps, is_late in ((3, True), (0, False), (2, False)):
        out, expected = np.array(X, order=order), X.copy()
        expected[[*range(steps), 20 if is_late else 10]] = 1
        kernel(np.ones((1, 40), np.float32), steps, is_late, out=out)
        np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize(
    "side",
    [f"scf.yield %x : {ROW}", "scf.yield %c0 : index", "scf.yield"],
    ids=["shape", "index", "nothing"],
)
def test_a_side_that_yields_other_types_is_refused(side):
    with pytest.raises(AscendError, match=r":9:3: 'scf.if' .* but its else side yields"):
        loads(PARTLY_WRITTEN.replace(f"scf.yield %early : {ROWS}", side))


@both_engines
def test_a_bound_table_is_read_as_it_was_given(engine):
    vector = "tensor<4xi32>"
    body = """%x = tile.view %a at [element(t, 3 - %i)] : tensor<1xi32>
    %next = tile.assemble %x into %h at [%i]
    scf.yield %next"""
    text = loop(f"%a: {vector}", {"h": ("%start", vector)}, body)
    text = text.replace("%c0 =", f"%start = tile.assemble %a : {vector}\n%c0 =")
    kernel, a = prepare(loads(text), engine=engine), np.int32([0, 1, 2, 3])
    assert kernel(a, 4, bindings={"t": np.array([1, 2, 3, 0], ">i4")})[0].tolist() == [0, 3, 2, 1]
    table = np.int32([1, 2, 3, 0])
    assert kernel(a, 4, out=table, bindings={"t": table})[0].tolist() == [0, 3, 2, 1]
    with pytest.raises(AscendError, match=r"(-%i \+ 3|element \[3\]).*iteration %i = 0"):
        kernel(a, 4, bindings={"t": [1]})


@pytest.mark.parametrize("steps", [1, 10**6])
def test_auto_compiles_only_a_long_loop_and_counts_no_step_twice(steps):
    kernel = prepare(
        loads("""
        func.func @count(%one: tensor<2xi32>, %steps: index) -> tensor<2xi32> {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %first = tile.assemble %one atomic add : tensor<2xi32>
          %sum = scf.for %i = %c0 to %steps step %c1 iter_args(%old = %first) -> (tensor<2xi32>) {
            %new = tile.assemble %one into %old atomic add
            scf.yield %new : tensor<2xi32>
          }
          return %sum : tensor<2xi32>
        }""")
    )
    kernel([1, 1], steps, out=(out := np.int32([0, 5])))
    assert out.tolist() == [steps + 1, steps + 6]
    assert ("_jit" in vars(kernel)) == (steps > 1)


def test_a_long_row_of_varying_length_reduces_into_one_element():
    """The result goes straight into the output, and what lies after that must stay as it is."""
    kernel = prepare(
        loads("""
        func.func @peak(%x: tensor<1x8192xi32>, %n: index) -> tensor<1x1xi32> {
          %row = tile.view %x valid [1, %n] : tensor<1x8192xi32>
          %peak = tile.rowmax_single %row axis 1
          %shifted = tile.sub %row, %peak
          %least = tile.rowmin_single %shifted axis 1
          return %least : tensor<1x1xi32>
        }"""),
        engine="jit",
    )
    memory = np.zeros((8192, 1), np.int32)
    kernel(np.arange(8192, dtype=np.int32)[None], 5000, out=memory[:1])
    assert memory[0] == -4999 and not memory[1:].any()


@pytest.mark.parametrize("rows", [1, 3])
def test_a_long_row_of_varying_length_is_sorted(rows):
    graph = f"""
        func.func @best(%x: tensor<{rows}x8192xf32>, %n: index) -> tensor<{rows}x8xf32> {{
          %row = tile.view %x valid [{rows}, %n] : tensor<{rows}x8192xf32>
          %values, %places = tile.topk %row k 8 axis 1
          return %values : tensor<{rows}x8xf32>
        }}"""
    x = np.random.default_rng(0).normal(size=(rows, 8192)).astype(np.float32)
    for n in (8192, 2687, 9):
        assert np.array_equal(run(graph, x, n, engine="jit")[0], -np.sort(-x[:, :n])[:, :8])


@both_engines
def test_an_empty_block_may_be_wider_than_its_destination(engine):
    graph = """
        func.func @f(%x: tensor<1x2xi64>, %old: tensor<8x1xi64>, %n: index) -> tensor<8x1xi64> {
          %rows = tile.view %x valid [%n, 2] : tensor<1x2xi64>
          %new = tile.assemble %rows into %old at [3, 0]
          return %new : tensor<8x1xi64>
        }"""
    x, old = np.int64([[-1, -2]]), np.arange(8).reshape(8, 1)
    assert np.array_equal(run(graph, x, old, 0, engine=engine)[0], old)
    with pytest.raises(AscendError, match="outside a tensor of shape"):
        run(graph, x, old, 1, engine=engine)
