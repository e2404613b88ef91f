"""Compile every real cast, in every mode, and hold it against the numpy engine and the clock.

    python benchmarks/every_cast.py [SOURCE_DTYPE]...

The bits must agree on all inputs of 16 bits or fewer, and on as many samples of wider ones. The
times are for one thread, beside the cheapest of scalar loops: numpy's strided copy of bytes.
"""

import os
import sys
import time
import timeit

import numpy as np

from ascend_xdsl.interpreters import cast
from ascend_xdsl.numerics.casts.pairs import AICPU_PAIRS, OPERATOR_PAIRS
from ascend_xdsl.numerics.casts.rules import is_exact, modes_for, saturation_matters
from ascend_xdsl.numerics.dtypes import DTYPES, as_dtype
from ascend_xdsl.validation.compare.differences import differing

SIZE = 1 << 16
REALS = [each for each in DTYPES.values() if each.kind != "complex"]


def inputs(dtype):
    codes = f"u{dtype.itemsize}"
    if dtype.bits <= 16:
        return (np.arange(SIZE) % (2 if dtype.kind == "bool" else 1 << dtype.bits)).astype(codes)
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 1 << dtype.bits, SIZE, codes)
    shifts = rng.integers(0, dtype.bits, SIZE, codes)
    if dtype.is_float:
        bits[::2] = (
            (rng.normal(size=SIZE) * 2.0 ** rng.integers(-30, 70, SIZE))[::2]
            .astype(dtype.storage)
            .view(codes)
        )
    else:
        bits[::2] = (bits.view(dtype.storage) >> shifts[::-1].view(dtype.storage))[::2].view(codes)
    # Clearing low bits makes ties, zeros and infinities.
    return bits >> shifts << shifts


def variants(src, dst):
    rounds = not is_exact(src, dst) and dst.kind != "bool" and (src.is_float or dst.is_float)
    for mode in modes_for(src, dst)[1:] if rounds else ["none"]:
        for saturate in (False, True) if saturation_matters(src, dst) else (False,):
            yield {"mode": str(mode), "saturate": saturate}
    for unit, pairs in (("aicpu", AICPU_PAIRS), ("operator", OPERATOR_PAIRS)):
        if (src, dst) in pairs:
            yield {"unit": unit}


def seconds(job):
    return min(timeit.repeat(job, timer=time.thread_time, number=1, repeat=15))


def measure(x, src, dst, options):
    expected = cast(x, dst, src=src, engine="numpy", **options)
    out = np.empty_like(expected)
    x = cast(x, src, src=src, engine="numpy")
    taken = seconds(lambda: cast(x, dst, out=out, engine="jit", **options))
    return taken, not differing(out, expected).any()


def main():
    os.environ["ASCEND_XDSL_THREADS"] = "1"
    scalar_loop = seconds(np.ones(3 * SIZE, np.uint8)[::3].copy)
    times, wrong = [], 0
    for src in map(as_dtype, sys.argv[1:] or REALS):
        x = inputs(src)
        for dst in REALS:
            for options in variants(src, dst):
                taken, agrees = measure(x, src, dst, options)
                times.append((taken, name := f"{src} to {dst} {options}"))
                if not agrees:
                    wrong += 1
                    print(f"the engines differ on {name}", flush=True)
    times.sort(reverse=True)
    print(f"{len(times)} casts, of which {wrong} differ. The slowest, and the median:")
    for taken, name in (*times[:10], times[len(times) // 2]):
        figures = f"{taken / SIZE * 1e9:5.2f} ns an element, {taken / scalar_loop:5.2f} x the copy"
        print(f"{figures}: {name}")
    return 1 if wrong else 0


if __name__ == "__main__":
    raise SystemExit(main())
