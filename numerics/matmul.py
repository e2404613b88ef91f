"""Matrix products, in the one order that both engines keep.

An f32 total starts at zero and takes its products one by one, along the shared axis. A product of
two narrow floats joins it exactly, and any other is rounded to f32 first. A total of zero is +0.
Integers wrap, so their order does not show. f64 goes to BLAS, whose order is its own.
"""

import math

import numpy as np

from .dtypes import DType

_TOTALS_AT_ONCE = 1 << 16
"""So many totals, and as many products, stay in the cache."""
_FEW_TOTALS = 256
"""Up to this, a call of numpy for each product would cost more than its work."""


def has_exact_products(left: DType, right: DType) -> bool:
    """Return whether f32 has the digits for each product, so that a multiply-add may be fused."""
    return all(dtype.is_float and dtype.bits < 32 for dtype in (left, right))


def matmul(a: np.ndarray, b: np.ndarray, *, exact_products: bool = False) -> np.ndarray:
    """Return `a @ b` in the type that both have. Their leading dimensions are equal."""
    if a.dtype == np.float64 or not a.size or not b.size:
        return a @ b
    if a.dtype.kind != "f":
        return _of_integers(a, b)
    if a.shape[-2] > b.shape[-1]:  # numpy is quick along long rows.
        return matmul(b.mT, a.mT, exact_products=exact_products).mT
    product_type = np.float64 if exact_products and _may_leave_f32(a, b) else np.float32
    totals = np.zeros((*a.shape[:-1], b.shape[-1]), np.float32)
    a, b = (np.ascontiguousarray(factor, product_type) for factor in (a, b))
    if totals.size <= _FEW_TOTALS and product_type is np.float32:
        return _accumulated(totals, a, b)
    rows = math.ceil(_TOTALS_AT_ONCE * a.shape[-2] / totals.size)
    for first in range(0, a.shape[-2], rows):
        _add_products(totals[..., first : first + rows, :], a[..., first : first + rows, :], b)
    return totals + 0


def _add_products(totals: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """Add `a @ b` to `totals` in place, one step along the shared axis at a time.

    If the terms are f64, each sum rounds twice. That does no harm, as f64 has so many more digits.
    """
    products = np.empty(totals.shape, a.dtype)
    for k in range(a.shape[-1]):
        np.multiply(a[..., :, k, None], b[..., None, k, :], out=products)
        np.add(totals, products, out=totals)


def _accumulated(totals: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the sums of `_add_products`, but take many steps in each call of numpy."""
    steps = _TOTALS_AT_ONCE // totals.size
    for k in range(0, a.shape[-1], steps):
        products = a[..., :, None, k : k + steps] * b.mT[..., None, :, k : k + steps]
        products[..., 0] += totals
        totals = np.add.accumulate(products, -1)[..., -1]
    return totals


def _may_leave_f32(a: np.ndarray, b: np.ndarray) -> bool:
    """Return whether a product might overflow, or lose digits among the subnormals."""
    exponents = [np.frexp(np.where(np.isfinite(factor), factor, 0))[1] for factor in (a, b)]
    return sum(x.min() for x in exponents) < -124 or sum(x.max() for x in exponents) > 127


def _of_integers(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    largest = [max(-int(factor.min()), int(factor.max())) for factor in (a, b)]
    if largest[0] * largest[1] * a.shape[-1] >= 1 << 53:
        return a @ b
    # numpy has no fast integer product, and here every partial sum is exact in f64.
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64).astype(a.dtype)
