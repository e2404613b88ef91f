"""Check the JIT's casts from f32 on all 2^32 inputs, against numpy, ml_dtypes and en_dtypes.

python benchmarks/exhaustive_casts.py [f16 bf16 e4m3fn e5m2 hif8]
"""

import sys
from importlib import import_module

import numpy as np

from ascend_xdsl.interpreters import cast
from ascend_xdsl.numerics.dtypes import DType, as_dtype

_STEP = 1 << 22


def mismatches(dtype: DType) -> int:
    """How many inputs give other bits than the library's. Any NaN may stand for another."""
    theirs = getattr(import_module(dtype.library), dtype.spellings[0])
    codes, count = f"u{dtype.itemsize}", 0
    is_nan = np.isnan(np.arange(1 << dtype.bits, dtype=codes).view(theirs).astype(np.float32))
    offsets = np.arange(_STEP, dtype=np.uint32)
    for start in range(0, 1 << 32, _STEP):
        x = (offsets + start).view(np.float32)
        actual, expected = cast(x, dtype, engine="jit").view(codes), x.astype(theirs).view(codes)
        differs = actual != expected
        count += np.count_nonzero(~(is_nan[actual[differs]] & is_nan[expected[differs]]))
    return int(count)


def main() -> int:
    total = 0
    for dtype in map(as_dtype, sys.argv[1:] or ["f16", "bf16", "e4m3fn", "e5m2", "hif8"]):
        with np.errstate(all="ignore"):
            total += (count := mismatches(dtype))
        print(f"f32 to {dtype}: {count} of 2^32 differ from {dtype.library}", flush=True)
    return 1 if total else 0


if __name__ == "__main__":
    raise SystemExit(main())
