"""Measure the error of our own f32 functions against numpy's and SciPy's f64 ones.

    python benchmarks/ulp_maths.py [--stride N] [NAME ...]

It tries every Nth bit pattern; `--stride 1` is exhaustive and takes minutes for each function.
"""

import argparse

import numpy as np

from ascend_xdsl.numerics import maths

NAMES = (
    "exp log tanh sigmoid erf rsqrt exp2 expm1 log2 log10 log1p sin cos tan asin acos atan "
    "sinh cosh asinh acosh atanh erfc ndtr"
)
BLOCK = 1 << 14


def ulps(actual, exact):
    """The distance in units of the last f32 place of `exact`; 0 where it rounds to `actual`."""
    nearest = exact.astype(np.float32)
    unit = np.ldexp(1.0, np.frexp(np.maximum(np.abs(exact), 2.0**-126))[1] - 24)
    same = (actual == nearest) | (np.isnan(actual) & np.isnan(exact))
    return np.where(same, 0.0, np.nan_to_num(np.abs(actual - exact) / unit, nan=np.inf))


def worst(function, stride):
    found = (0.0, 0.0)
    for start in range(0, 1 << 32, BLOCK * stride):
        bits = np.arange(start, min(start + BLOCK * stride, 1 << 32), stride).astype(np.uint32)
        x = bits.view(np.float32)
        errors = ulps(function(x), function(x.astype(np.float64)))  # f64 goes to the library
        found = max(found, (errors.max(), x[errors.argmax()]))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES.split())
    parser.add_argument("--stride", type=int, default=101)
    options = parser.parse_args()
    with np.errstate(all="ignore"):
        for name in options.names:
            error, where = worst(getattr(maths, name), options.stride)
            print(f"{name:8} {max(error, 0.5):.3f} ULP at {where}", flush=True)
