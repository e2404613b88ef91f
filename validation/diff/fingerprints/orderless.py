"""Sums, products and extremes in which the order of the terms does not show.

`x (+) y = lower(lift(x) + lift(y))`, where `lift` is a bijection that takes the neutral element to
0. So partial results merge by themselves, and a term that occurs twice counts twice.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from ....numerics.dtypes import DType
from ....numerics.reductions import identity
from . import words
from .words import KIND_BITS

MOST_TERMS = 1 << 32
"""Hashes add modulo 2^59, where many copies of a term vanish. So longer sums keep their order."""
_LIMB_BITS, _LIMBS, _RUN = 20, 3, 1 << 11
"""Three limbs hold a hash, and the sum of a run of their products is exact in f64."""
_FEW_PRODUCTS = 1 << 16


class Orderless:
    """One combiner on one dtype."""

    def __init__(self, combiner: str, dtype: DType) -> None:
        self.neutral = (
            words.of_constants(np.array(identity(combiner, dtype.storage), dtype.storage))[()]
            & words.HASH
        )
        weight = int(words.key_of(combiner, dtype)) >> KIND_BITS | 1
        self._weight, self._inverse = np.uint64(weight), np.uint64(pow(weight, -1, 1 << 64))

    def lift(self, array: np.ndarray) -> np.ndarray:
        hashes = words.hashes_in(array)
        hashes -= self.neutral
        hashes *= self._weight
        return words.scramble(hashes)

    def lower(self, totals: np.ndarray) -> np.ndarray:
        """It works in place."""
        hashes = words.unscramble(np.asarray(totals))
        hashes *= self._inverse
        hashes += self.neutral
        return hashes


orderless = cache(Orderless)


def factors(array: np.ndarray, key: np.uint64) -> np.ndarray:
    """Odd numbers that have no law in common with the terms, so that nothing distributes."""
    return words.combined(key, [array]) >> np.uint64(KIND_BITS) | np.uint64(1)


def lifted_product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b` modulo 2^59, as hashes. numpy's own product of integers is ten times slower."""
    if a.size * b.shape[-1] <= _FEW_PRODUCTS:
        return (a @ b) << np.uint64(KIND_BITS)
    total = np.zeros((*a.shape[:-1], b.shape[-1]), np.uint64)
    for start in range(0, a.shape[-1], _RUN):
        left, right = _limbs(a[..., start : start + _RUN]), _limbs(b[..., start : start + _RUN, :])
        for place in range(_LIMBS):
            column = sum(left[n] @ right[place - n] for n in range(place + 1))
            total += np.asarray(column).astype(np.uint64) << np.uint64(place * _LIMB_BITS)
    return total << np.uint64(KIND_BITS)


def _limbs(array: np.ndarray) -> list[np.ndarray]:
    numbers, mask = array.view(np.int64), (1 << _LIMB_BITS) - 1
    return [(numbers >> n * _LIMB_BITS & mask).astype(np.float64) for n in range(_LIMBS)]
