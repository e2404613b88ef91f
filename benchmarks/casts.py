"""Casts to and from 8-bit floats, against the libraries that have them and against a copy.

    python benchmarks/casts.py [--powers 20 24] [--wide f32 f16 bf16]

Every cast allocates its result. The copy moves as many bytes in all, between existing arrays.
"""

import argparse
import math
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from ascend_xdsl.interpreters import cast
from ascend_xdsl.numerics.dtypes import E4M3FN, E5M2, E8M0, F32, HIF8, DType, as_dtype
from ascend_xdsl.validation.printing import format_table

Job = Callable[[], Any]


def best_time(job: Job, budget: float = 0.25) -> float:
    job()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def rivals(x: np.ndarray, src: DType, dst: DType) -> Iterator[tuple[str, Job]]:
    codes = x.view(src.storage)
    if HIF8 in (src, dst):
        if find_spec("en_dtypes"):
            hif8 = np.dtype(import_module("en_dtypes").hifloat8)
            source, target = (hif8 if each is HIF8 else each.numpy for each in (src, dst))
            theirs = codes.view(source)
            if np.can_cast(source, target, "unsafe"):
                yield "en_dtypes", lambda: theirs.astype(target)
            else:
                yield "en_dtypes", lambda: theirs.astype(np.float32).astype(target)
        return
    if np.can_cast(src.numpy, dst.numpy, "unsafe"):
        yield "ml_dtypes", lambda: x.astype(dst.numpy)
    if find_spec("torch"):
        torch = import_module("torch")
        tensor = torch.from_numpy(codes).view(getattr(torch, src.spellings[0]))
        yield "PyTorch", lambda: tensor.to(getattr(torch, dst.spellings[0]))
    if find_spec("jax"):
        jax = import_module("jax")
        compiled, placed = jax.jit(lambda each: each.astype(dst.numpy)), jax.device_put(x)
        yield "XLA", lambda: compiled(placed).block_until_ready()


def extra_memory(x: np.ndarray, dst: DType) -> int:
    out = cast(x, dst, engine="jit")
    tracemalloc.start()
    cast(x, dst, out=out, engine="jit")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(values: np.ndarray, src: DType, dst: DType) -> tuple[list[str], bool]:
    x = cast(values, src)
    same_bytes = np.ones(x.size * (src.itemsize + dst.itemsize) // 2, np.uint8)
    ours = best_time(lambda: cast(x, dst, engine="jit"))
    copy = best_time(partial(np.copyto, same_bytes.copy(), same_bytes))
    timed = ((best_time(job), name) for name, job in rivals(x, src, dst))
    rival, name = min(timed, default=(math.nan, "none"))
    extra = max(extra_memory(each, dst) for each in (x, x[::2]))
    if (src, dst) == (F32, HIF8):
        meets = rival >= 30 * ours
    else:
        meets = rival >= 2 * ours or ours <= 1.2 * copy
    meets = meets and extra < 16 << 20
    figures = [f"{ours * 1e3:.3f}", f"{rival / ours:.1f}x {name}", f"{ours / copy:.2f}"]
    return [f"{src} to {dst}", *figures, f"{extra / 2**20:.1f}", "" if meets else "MISSED"], meets


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--powers", nargs="+", type=int, default=[20, 24])
    parser.add_argument("--wide", nargs="+", default=["f32", "f16", "bf16"])
    args = parser.parse_args()
    all_met = True
    for power in args.powers:
        values = np.random.default_rng(0).standard_normal(1 << power, np.float32) * 8
        rows = [
            [f"2^{power} elements", "ms", "speed-up on the best", "time / copy", "extra MiB", ""]
        ]
        for wide in map(as_dtype, args.wide):
            for narrow in (HIF8, E4M3FN, E5M2, E8M0):
                for src, dst in ((wide, narrow), (narrow, wide)):
                    row, meets = measure(values, src, dst)
                    rows.append(row)
                    all_met &= meets
        print(format_table(rows), end="\n\n", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    raise SystemExit(main())
