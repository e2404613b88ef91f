"""Threads, processes and memory."""

import ctypes
import gc
import mmap
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.optional import CPU_LEVELS

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.interpreters.jit import control, native

DOUBLE = """
func.func @f(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = tile.muls %x, 2.0
  return %y : tensor<?xf32>
}
"""
SUM = """
ascir.graph @g(%a: f32) {
  %x = ascir.load %a : [300001]
  %s = ascir.sum %x dims [0]
  %o = ascir.store %s
  ascir.output %o
}
"""
LARGE = 1 << 20


def python(code, **environment):
    head = "import os, numpy as np\nfrom ascend_xdsl.formats import loads\n"
    head += "from ascend_xdsl.interpreters import prepare\n"
    command = [sys.executable, "-W", "ignore", "-c", head + code]
    done = subprocess.run(
        command, env={**os.environ, **environment}, capture_output=True, timeout=120
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().split()


def test_memory_that_a_view_still_holds_is_not_reused():
    kernel = prepare(loads(DOUBLE), engine="jit")
    view = kernel(np.ones(LARGE, np.float32))[0].reshape(-1, 4)[5:].T
    exported = memoryview(kernel(np.full(LARGE, 2, np.float32))[0])
    for _ in range(3):
        kernel(np.zeros(LARGE, np.float32))
    assert (view == 2).all()
    assert (np.asarray(exported) == 4).all()


def test_memory_that_nothing_holds_is_reused():
    kernel, x = prepare(loads(DOUBLE), engine="jit"), np.ones(LARGE + 64, np.float32)
    first = kernel(x)[0].ctypes.data
    ballast = [np.ones_like(x) for _ in range(3)]
    assert kernel(x)[0].ctypes.data == first
    assert all((each == 1).all() for each in ballast)


def test_threads_may_share_a_kernel():
    kernel = prepare(loads(DOUBLE), engine="jit")

    def is_right(value):
        x = np.full(LARGE // 4 + value % 3, value, np.float32)
        return all((kernel(x)[0] == 2 * value).all() for _ in range(10))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(24)))


def test_a_sum_has_the_same_bits_at_any_thread_count_and_after_fork():
    code = f"""
kernel = prepare(loads({SUM!r}), engine="jit")
x = np.random.default_rng(0).normal(size=300001).astype("f4")
print(kernel(x)[0].tobytes().hex(), flush=True)
if os.fork() == 0:
    print(kernel(x)[0].tobytes().hex(), flush=True)
    os._exit(0)
assert os.wait()[1] == 0
"""
    x = np.random.default_rng(0).normal(size=300001).astype("f4")
    expected = prepare(loads(SUM), engine="numpy")(x)[0].tobytes().hex()
    for count in ("1", "5"):
        assert python(code, ASCEND_XDSL_THREADS=count) == [expected] * 2


def fenced(count):
    """An array that ends where unreadable memory begins."""
    memory = mmap.mmap(-1, 2 * mmap.PAGESIZE)
    whole = np.frombuffer(memory, np.float32)
    fence = ctypes.c_void_p(whole.ctypes.data + mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(fence, mmap.PAGESIZE, 0) == 0
    return whole[: mmap.PAGESIZE // 4][-count:]


@pytest.mark.parametrize("cpu", CPU_LEVELS)
def test_no_access_passes_the_end_of_an_array(cpu, monkeypatch):
    monkeypatch.setenv(native.CPU_VARIABLE, cpu)
    kernel = prepare(loads(DOUBLE), engine="jit")
    for count in (1, 15, 17, 31, 33, 63, 127):
        x, out = fenced(count), fenced(count)
        x[:] = np.arange(count)
        kernel(x, out=[out])
        assert out.tolist() == list(range(0, 2 * count, 2))
        assert kernel(x[::2])[0].tolist() == list(range(0, 2 * count, 4))


def test_no_unrolled_row_or_transposed_square_passes_the_end_of_an_array():
    text = """func.func @f(%x: tensor<{0}xf32>) -> tensor<{1}xf32> {{
      %y = {2}
      return %y : tensor<{1}xf32>
    }}"""
    x = fenced(1020)
    x[:] = np.arange(1020)
    sums = prepare(
        loads(text.format("340x3", "340x1", "tile.rowsum_single %x axis 1")), engine="jit"
    )
    assert sums(x.reshape(340, 3))[0].ravel().tolist() == list(range(3, 3060, 9))
    turned = loads(text.format("34x30", "30x34", "tile.permute %x perm [1, 0]"))
    assert (prepare(turned, engine="jit")(x.reshape(34, 30))[0] == x.reshape(34, 30).T).all()


def test_threads_may_make_the_first_call_together():
    code = """
from concurrent.futures import ThreadPoolExecutor
text = '''func.func @f(%x: tensor<700x700xf32>) -> tensor<700x700xf32> {
  %y = tile.permute %x perm [1, 0]
  return %y : tensor<700x700xf32>
}'''
kernel, x = prepare(loads(text), engine="jit"), np.arange(490000, dtype="f4").reshape(700, 700)
with ThreadPoolExecutor(4) as threads:
    print(*threads.map(lambda _: all((kernel(x)[0] == x.T).all() for _ in range(3)), range(4)))
"""
    assert python(code) == ["True"] * 4


def test_a_run_changes_over_from_draft_code(monkeypatch):
    monkeypatch.setattr(control, "_MANY_KERNELS", 0)
    monkeypatch.setattr(control, "_SECONDS_PER_KERNEL", 0)
    monkeypatch.setattr(control, "LONGEST_CALL", 1)  # The first step pauses.
    targets, compiled = [], control.Control._compiled
    monkeypatch.setattr(
        control.Control, "_compiled", lambda *args: targets.append(args[1]) or compiled(*args)
    )
    graph = """func.func @doubled(%x: tensor<200x300xf32>) -> tensor<200x300xf32> {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %five = arith.constant 5 : index
      %y = scf.for %i = %zero to %five step %one iter_args(%h = %x) -> (tensor<200x300xf32>) {
        %next = tile.muls %h, 2.0
        scf.yield %next : tensor<200x300xf32>
      }
      func.return %y : tensor<200x300xf32>
    }"""
    (y,) = prepare(loads(graph), engine="jit")(np.ones((200, 300), np.float32))
    assert (y == 32).all()
    assert [each.is_draft for each in targets] == [True, False]


def test_a_linker_lasts_as_long_as_its_code(monkeypatch):
    monkeypatch.setattr(native, "_LIBRARIES_PER_LINKER", 1)
    library = native.Library("define i64 @f() { ret i64 7 }", native.host_target(), "f")
    native.Library("define i64 @g() { ret i64 8 }", native.host_target(), "g")
    gc.collect()
    assert ctypes.CFUNCTYPE(ctypes.c_int64)(library["f"])() == 7
    linker = weakref.ref(library._finaliser.peek()[2][1])
    del library
    assert linker() is None
