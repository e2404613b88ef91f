"""Matrix products."""

import numpy as np


def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b`, with equal leading dimensions. Floats go to BLAS, whose order of sums is its own."""
    if a.dtype.kind == "f" or not a.size or not b.size:
        return a @ b
    largest = [max(-int(each.min()), int(each.max())) for each in (a, b)]
    if largest[0] * largest[1] * a.shape[-1] >= 1 << 53:
        return a @ b
    # numpy has no fast integer product, and here every partial sum is exact in f64.
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64).astype(a.dtype)
