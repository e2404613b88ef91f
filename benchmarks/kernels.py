"""Whole PyPTO kernels under `on_cpu`, against the same attention in eager PyTorch.

python benchmarks/kernels.py

Each kernel is timed in a process of its own, so that its first call also loads LLVM.
"""

import os
import subprocess
import sys
import time
import timeit
from functools import partial
from tempfile import TemporaryDirectory

import pypto
import torch

from ascend_xdsl.tools.pypto import on_cpu

F16, F32, I32, DYNAMIC = pypto.DT_FP16, pypto.DT_FP32, pypto.DT_INT32, pypto.DYNAMIC
HEADS, WIDTH, KEYS, BLOCK = 32, 128, 4096, 128
QUERIES, SEQUENCES = 256, 8
PAGES = SEQUENCES * KEYS // BLOCK
SCALE = WIDTH**-0.5
simulated = pypto.frontend.jit(runtime_options={"run_mode": pypto.RunMode.SIM})


@simulated
def flash(
    q: pypto.Tensor([HEADS * QUERIES, WIDTH], F16),
    k: pypto.Tensor([DYNAMIC, WIDTH], F16),
    v: pypto.Tensor([DYNAMIC, WIDTH], F16),
    out: pypto.Tensor([HEADS * QUERIES, WIDTH], F16),
):
    """Online softmax over blocks of keys, for each head and each block of queries."""
    pypto.set_vec_tile_shapes(64, WIDTH)
    pypto.set_cube_tile_shapes([BLOCK, BLOCK], [BLOCK, BLOCK], [BLOCK, BLOCK])
    keys = k.shape[0] // HEADS
    for h in pypto.loop(HEADS):
        for m in pypto.loop(QUERIES // BLOCK):
            first_query = [h * QUERIES + m * BLOCK, 0]
            peak = pypto.tensor([BLOCK, 1], F32, "peak")
            mass = pypto.tensor([BLOCK, 1], F32, "mass")
            mix = pypto.tensor([BLOCK, WIDTH], F32, "mix")
            for n in pypto.loop((keys + BLOCK - 1) // BLOCK):
                at, live = [h * keys + n * BLOCK, 0], [pypto.min(keys - n * BLOCK, BLOCK), WIDTH]
                k_block = pypto.view(k, [BLOCK, WIDTH], at, valid_shape=live)
                v_block = pypto.view(v, [BLOCK, WIDTH], at, valid_shape=live)
                q_block = pypto.view(q, [BLOCK, WIDTH], first_query)
                score = pypto.matmul(q_block, k_block, F32, b_trans=True) * SCALE
                top = pypto.amax(score, -1, True)
                if pypto.is_loop_begin(n):
                    weight = pypto.exp(score - top)
                    mass[:] = pypto.sum(weight, -1, True)
                    mix[:] = pypto.matmul(pypto.cast(weight, F16), v_block, F32)
                    peak[:] = top
                else:
                    higher = pypto.maximum(peak, top)
                    fade, weight = pypto.exp(peak - higher), pypto.exp(score - higher)
                    mass[:] = mass * fade + pypto.sum(weight, -1, True)
                    mix[:] = mix * fade + pypto.matmul(pypto.cast(weight, F16), v_block, F32)
                    peak[:] = higher
                if pypto.is_loop_end(n):
                    pypto.assemble(pypto.cast(mix / mass, F16), first_query, out)


def flash_arguments():
    rows = HEADS * QUERIES, HEADS * KEYS, HEADS * KEYS, HEADS * QUERIES
    return [torch.randn(each, WIDTH).half() for each in rows]


def flash_eager(dtype, q, k, v, out):
    q, k, v = (each.view(HEADS, -1, WIDTH).to(dtype) for each in (q, k, v))
    return (torch.softmax(q @ k.mT * SCALE, -1) @ v).view(out.shape)


@simulated
def paged(
    q: pypto.Tensor([DYNAMIC, WIDTH], F16),
    k_pages: pypto.Tensor([PAGES, BLOCK, WIDTH], F16),
    v_pages: pypto.Tensor([PAGES, BLOCK, WIDTH], F16),
    table: pypto.Tensor([DYNAMIC, KEYS // BLOCK], I32),
    lengths: pypto.Tensor([DYNAMIC], I32),
    out: pypto.Tensor([DYNAMIC, WIDTH], F32),
):
    """One token of each sequence, whose heads share keys that a block table finds."""
    pypto.set_vec_tile_shapes(HEADS, WIDTH)
    pypto.set_cube_tile_shapes([HEADS, HEADS], [BLOCK, BLOCK], [BLOCK, BLOCK])
    k_rows = pypto.reshape(k_pages, [PAGES * BLOCK, WIDTH], inplace=True)
    v_rows = pypto.reshape(v_pages, [PAGES * BLOCK, WIDTH], inplace=True)
    for s in pypto.loop(lengths.shape[0]):
        length = lengths[s]
        mass = pypto.tensor([HEADS, 1], F32, "mass")
        mix = pypto.tensor([HEADS, WIDTH], F32, "mix")
        for p in pypto.loop((length + BLOCK - 1) // BLOCK):
            at, live = [table[s, p] * BLOCK, 0], [pypto.min(length - p * BLOCK, BLOCK), WIDTH]
            k_page = pypto.view(k_rows, [BLOCK, WIDTH], at, valid_shape=live)
            v_page = pypto.view(v_rows, [BLOCK, WIDTH], at, valid_shape=live)
            heads = pypto.view(q, [HEADS, WIDTH], [s * HEADS, 0])
            weight = pypto.exp(pypto.matmul(heads, k_page, F32, b_trans=True) * SCALE)
            part = pypto.matmul(pypto.cast(weight, F16), v_page, F32)
            if pypto.is_loop_begin(p):
                mass[:] = pypto.sum(weight, -1, True)
                mix[:] = part
            else:
                mass[:] = mass + pypto.sum(weight, -1, True)
                mix[:] = mix + part
            if pypto.is_loop_end(p):
                pypto.assemble(mix / mass, [s * HEADS, 0], out)


def paged_arguments():
    pages = [torch.randn(PAGES, BLOCK, WIDTH).half() for _ in "kv"]
    table = torch.randperm(PAGES).int().view(SEQUENCES, -1)
    q, out = torch.randn(2, SEQUENCES * HEADS, WIDTH)
    return [q.half(), *pages, table, torch.full([SEQUENCES], KEYS).int(), out]


def paged_eager(dtype, q, k_pages, v_pages, table, lengths, out):
    k, v = (each[table].view(SEQUENCES, KEYS, WIDTH).to(dtype) for each in (k_pages, v_pages))
    q = q.view(SEQUENCES, HEADS, WIDTH).to(dtype)
    return (torch.softmax(q @ k.mT * SCALE, -1) @ v).view(out.shape)


CASES = {
    "flash": (flash, flash_arguments, flash_eager),
    "paged": (paged, paged_arguments, paged_eager),
}


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def best(function):
    return min(timeit.repeat(function, number=1, repeat=7))


def own_compilation(name):
    """pypto's compilation with its code generation, and without the cost model that follows."""
    kernel, arguments, _ = CASES[name]
    kernel._run_with_cpu = lambda *tensors: None
    print(seconds(partial(kernel, *arguments())))


def measure(name, compilation):
    kernel, arguments, eager = CASES[name]
    tensors = arguments()

    call = partial(on_cpu(kernel), *tensors)
    first, ours = seconds(call), best(call)
    expected = eager(torch.float32, *tensors)
    torch.testing.assert_close(tensors[-1].float(), expected, atol=2e-3, rtol=2e-3)
    peer = min(best(partial(eager, dtype, *tensors)) for dtype in (torch.float16, torch.float32))
    print(
        f"{name}: {ours * 1e3:.1f} ms, {ours / peer:.2f} times eager PyTorch's {peer * 1e3:.1f} ms;"
        f" first call {first:.2f} s in all, pypto alone {float(compilation):.2f} s"
    )


def in_own_process(*arguments):
    with TemporaryDirectory() as folder:
        command = [sys.executable, os.path.abspath(__file__), *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout.splitlines()[-1]


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            for name in CASES:
                print(in_own_process(name, in_own_process(name)), flush=True)
        case [name]:
            own_compilation(name)
        case [name, compilation]:
            measure(name, compilation)
