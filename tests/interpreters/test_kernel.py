"""`prepare` and its kernel, as a caller sees them."""

import math
import weakref

import ml_dtypes
import numpy as np
import pytest
from support.graphs import ENGINES, run
from xdsl.interpreter import Interpreter
from xdsl.interpreters.func import FuncFunctions as StockFuncFunctions

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import NumpyFunctions, prepare
from ascend_xdsl.numerics.errors import AscendError

on_both = pytest.mark.parametrize("engine", ENGINES)

REVERSED = """
ascir.graph @g(%a: f32) {
  %x = ascir.load %a offset n - 1 strides [-1] : [n]
  %s = ascir.store %x
  ascir.output %s
}
"""
GAPS = """
ascir.graph @g(%a: f32) {
  %x = ascir.load %a : [2]
  %s = ascir.store %x offset 1 strides [3]
  ascir.output %s
}
"""
ROWS = """
func.func @f(%x: tensor<5x2xbf16>) -> tensor<5x2xbf16> {
  %v = tile.view %x at [2 * i, 0] valid [min(5 - 2 * i, 2), 2] : tensor<2x2xbf16>
  %y = tile.adds %v, 1
  %o = tile.assemble %y at [2 * i, 0] : tensor<5x2xbf16>
  return %o : tensor<5x2xbf16>
}
"""
VIEW = """
ascir.graph @g(%a: f32) {
  %x = ascir.load %a offset o strides [s] : [n]
  %y = ascir.store %x
  ascir.output %y
}
"""


def floats(*values):
    return np.array(values, np.float32)


@on_both
def test_out_may_be_the_input(engine):
    kernel = prepare(loads(REVERSED), engine=engine, bindings={"n": 100})
    x, apart = np.arange(100, dtype=np.float32), np.empty(100, np.float32)
    kernel(x, out=[apart])
    kernel(x, out=[x])
    assert x.tolist() == apart.tolist() == list(range(99, -1, -1))


@on_both
def test_a_result_is_never_a_view_of_an_input(engine):
    x = floats(1, 2, 3)
    (y,) = run(VIEW, x, engine=engine, o=0, s=1, n=3)
    y[:] = 0
    assert x.tolist() == [1, 2, 3]


@on_both
def test_what_is_not_written_is_zero_or_kept(engine):
    kernel = prepare(loads(GAPS), engine=engine)
    assert kernel(floats(7, 8))[0].tolist() == [0, 7, 0, 0, 8]
    for out in (np.full(6, 9, np.float32), np.full((3, 2), 9, np.float32).T):
        assert kernel(floats(7, 8), out=[out])[0].ravel().tolist() == [9, 7, 9, 9, 8, 9]


@on_both
def test_each_call_of_a_function_keeps_the_rest_of_its_own_output(engine):
    text = """ascir.graph @second(%x: f32) {
      %load = ascir.load %x : [1]
      %store = ascir.store %load offset 1
      ascir.output %store
    }
    ascir.graph @main(%a: f32, %b: f32) {
      %y = ascir.call @second(%a) : f32
      %z = ascir.call @second(%b) : f32
      ascir.output %y, %z
    }"""
    out = [floats(7, 7), floats(8, 8)]
    prepare(loads(text), engine=engine)(floats(1), floats(2), out=out)
    assert [each.tolist() for each in out] == [[7, 1], [8, 2]]


@on_both
def test_a_loop_body_runs_on_the_same_output(engine):
    kernel = prepare(loads(ROWS), engine=engine)
    x = np.arange(10).reshape(5, 2).astype(ml_dtypes.bfloat16)
    out = kernel(x, bindings={"i": 2})
    assert out[0].dtype == ml_dtypes.bfloat16
    assert out[0].ravel().tolist() == [0] * 8 + [9, 10]
    for i in (0, 1):
        kernel(x, out=out, bindings={"i": i})
    assert out[0].ravel().tolist() == list(range(1, 11))


@on_both
def test_any_layout_of_an_input(engine):
    kernel, expected = (
        prepare(loads(REVERSED), engine=engine, bindings={"n": 6}),
        [5, 4, 3, 2, 1, 0],
    )
    x = np.arange(6, dtype=np.float32)
    packed = np.zeros(6, [("tag", "u1"), ("value", "f4")])
    packed["value"] = x
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1)
    layouts = (np.asfortranarray(x.reshape(2, 3)), x.astype(">f4"), packed["value"], unaligned)
    for given in (*layouts, x.tolist()) * 2:
        assert kernel(given)[0].tolist() == expected


@on_both
@pytest.mark.parametrize(
    "bindings, message",
    [
        ({"o": 0, "s": 2, "n": 3}, "reads elements 0 to 4, outside a buffer of 4"),
        ({"o": 1, "s": -1, "n": 3}, "reads elements -1 to 1, outside"),
        ({"o": 0, "s": 1 << 62, "n": 5}, "outside a buffer"),
        ({"o": 0, "s": 0, "n": 1 << 62}, "over the limit"),
        ({"o": 0, "s": 1, "n": -1}, "negative extent"),
        ({"o": 0, "s": 1}, "'n' is not bound"),
    ],
)
def test_a_view_outside_its_buffer_is_refused(engine, bindings, message):
    with pytest.raises(AscendError, match=f"<text>:3:3: 'ascir.load' .*{message}"):
        run(VIEW, floats(1, 2, 3, 4), engine=engine, **bindings)


@on_both
def test_empty_and_huge_but_unused_strides(engine):
    assert run(VIEW, floats(), engine=engine, o=5, s=1, n=0)[0].shape == (0,)
    assert run(VIEW, floats(1, 2), engine=engine, o=1, s=1 << 90, n=1)[0].tolist() == [2]


@on_both
def test_wrong_arguments(engine):
    kernel, x = prepare(loads(ROWS), engine=engine, bindings={"i": 0}), np.zeros((5, 2), "u2")
    kernel(x, out=[locked := x.copy()])
    locked.flags.writeable = False
    repeated = np.lib.stride_tricks.as_strided(x.copy(), strides=(0, 2))
    for inputs, out, message in (
        ((), None, r"1 input \(x: bf16\[5, 2\]\), but 0 given"),
        ((x.astype("f4"),), None, "must be bf16, not f32"),
        ((x[:4],), None, r"shape \[5, 2\], not \[4, 2\]"),
        ((x,), [locked], "can be written"),
        ((x,), [repeated], "overlaps itself"),
    ):
        with pytest.raises(AscendError, match=message):
            kernel(*inputs, out=out)


def test_auto_compiles_large_or_repeated_work_only(monkeypatch):
    from ascend_xdsl.interpreters.jit.engine import JitEngine

    compiled, original = [], JitEngine.run
    monkeypatch.setattr(JitEngine, "run", lambda *args: compiled.append(1) or original(*args))
    chain = "\n".join(f"%v{i + 1} = tile.exp %v{i}" for i in range(20))
    text = f"func.func @f(%v0: tensor<?xf32>) -> tensor<?xf32> {{\n{chain}\nreturn %v20 : tensor<?xf32>\n}}"  # noqa: E501
    kernel = prepare(loads(text))
    kernel(floats(1, 2))
    assert not compiled
    kernel(np.zeros(1 << 23, np.float32))
    assert len(compiled) == 1
    for _ in range(2000):
        kernel(floats(1, 2))
    assert len(compiled) == 2


def test_our_functions_in_another_interpreter():
    interpreter = Interpreter(loads(REVERSED + ROWS))
    interpreter.register_implementations(NumpyFunctions(bindings={"n": 2, "i": 2}))
    assert interpreter.call_op("g", (floats(1, 2),))[0].tolist() == [2, 1]
    interpreter.register_implementations(StockFuncFunctions())
    (y,) = interpreter.call_op("f", (np.ones((5, 2), ml_dtypes.bfloat16),))
    assert y[:, 0].tolist() == [0, 0, 0, 0, 2]


def test_values_are_freed_after_their_last_use():
    alive = []

    class Census(Interpreter.Listener):
        def did_interpret_op(self, op, results):
            alive.append(weakref.ref(results[0].base))
            assert sum(each() is not None for each in alive) <= 2

    chain = "\n".join(f"%v{i + 1} = tile.adds %v{i}, 1" for i in range(30))
    text = f"func.func @f(%v0: tensor<4xf32>) -> tensor<4xf32> {{\n{chain}\nreturn %v30 : tensor<4xf32>\n}}"  # noqa: E501
    assert prepare(loads(text), listeners=[Census()])(floats(0, 0, 0, 0))[0][0] == 30
    assert len(alive) == 30


def documented_sum(values):
    """The order in docs/numerics.md, one addition at a time."""
    total = -0.0
    for start in range(0, len(values), 2048):
        lanes = [np.float32(-0.0)] * 16
        for position, value in enumerate(values[start : start + 2048]):
            lanes[position % 16] += value
        while (half := len(lanes) // 2) >= 1:
            lanes = [lanes[i] + lanes[i + half] for i in range(half)]
        total += float(lanes[0])
    return np.float32(total)


def reduction(op, dims):
    return f"""
    ascir.graph @g(%a: f32) {{
      %x = ascir.load %a : [n, m]
      %y = ascir.{op} %x dims {dims}
      %s = ascir.store %y
      ascir.output %s
    }}"""


@on_both
@pytest.mark.parametrize("length", [3, 21, 2048, 7001, 60000])
def test_sums_keep_the_documented_order_along_any_axis(engine, length):
    x = np.random.default_rng(length).normal(0, 100, (5, length)).astype(np.float32)
    expected = [documented_sum(row) for row in x]
    (rows,) = run(reduction("sum", [1]), x, engine=engine, n=5, m=length)
    (columns,) = run(reduction("sum", [0]), x.T.copy(), engine=engine, n=length, m=5)
    (whole,) = run(reduction("sum", [0, 1]), x, engine=engine, n=5, m=length)
    assert rows.ravel().tolist() == columns.ravel().tolist() == expected
    assert whole.item() == documented_sum(x.ravel())


@on_both
def test_extremes_of_zeros_infinities_and_nan(engine):
    inf, nan = math.inf, math.nan
    x = floats([0.0, -0.0], [-0.0, 0.0], [-0.0, -0.0], [-inf, -3], [inf, -nan], [nan, -inf])
    most, least = (run(reduction(op, [1]), x, engine=engine, n=6, m=2)[0] for op in ("max", "min"))
    assert list(map(str, most.ravel())) == ["0.0", "0.0", "-0.0", "-3.0", "nan", "nan"]
    assert list(map(str, least.ravel())) == ["-0.0", "-0.0", "-0.0", "-inf", "nan", "nan"]


def test_a_kernel_prints_as_its_signature():
    assert repr(prepare(loads(REVERSED))) == "<Kernel g(a: f32) -> (s: f32)>"


@on_both
def test_the_sign_of_a_nan_is_not_seen(engine):
    text = """
    func.func @f(%x: tensor<3xf32>, %y: tensor<3xf32>) -> (tensor<3xi1>, tensor<3xf32>) {
      %negative = tile.signbit %y
      %signed = tile.copysign %x, %y
      return %negative, %signed : tensor<3xi1>, tensor<3xf32>
    }"""
    negative, signed = run(
        text, floats(-1, -2, 3), floats(-math.nan, math.nan, -0.0), engine=engine
    )
    assert negative.tolist() == [False, False, True]
    assert signed.tolist() == [1, 2, -3]


def test_a_warm_call_notices_each_difference_in_its_arrays():
    kernel = prepare(loads(REVERSED), engine="jit", bindings={"n": 4})
    memory, out = np.arange(8, dtype=np.float32), np.empty(4, np.float32)
    for _ in range(3):
        for x in (memory[:4], memory[::2], memory[::-2], memory.reshape(2, 4), [0, 1, 2, 9]):
            expected = np.ravel(x)[3::-1].tolist()
            assert kernel(memory[:4], out=[out])[0].tolist() == [3, 2, 1, 0]
            assert kernel(x, out=[out])[0].tolist() == kernel(x)[0].tolist() == expected
    for wrong in ([memory[:4].view(np.int32)], [memory[:3]], [memory[:4]] * 2, [None], []):
        kernel(memory[:4])
        with pytest.raises(AscendError):
            kernel(*wrong)
    kernel(memory[:4], out=[out])
    kernel(memory[:4], out=[memory[2:6]])
    assert memory.tolist() == [0, 1, 3, 2, 1, 0, 6, 7]
