"""Input values that aim at the places where arithmetic goes wrong."""

from collections.abc import Callable

import numpy as np
from numpy.random import RandomState

from ...numerics.casts.rules import part_of
from ...numerics.dtypes import BOOL, DType
from ...numerics.rounding import encode
from ..runs.inputs import random_input
from ..runs.needs import Need

# Where f16, bf16, f32, the 8-bit floats and the integers end, and the ties just there.
_EDGES = np.array(
    [
        *(0.0, 0.0, 0.0, np.inf, np.inf, np.nan, 1.0, 0.5, 1.5, 2.5, 0.1, 300.0),
        *(127.5, 128.0, 255.5, 257.0, 448.0, 464.0, 2049.0, 32767.5, 57344.0, 65504.0, 65520.0),
        *(7e4, 2.0**24, 2.0**31, 2.0**32, 2.0**63, 3.3895e38, 3.4028234e38),
        *(2.0**exponent for exponent in (-14, -24, -25, -126, -133, -134, -149)),
    ]
)


def _signs(rng: RandomState, count: int) -> np.ndarray:
    return rng.choice([-1.0, 1.0], count)


def _short(rng: RandomState, count: int, bits: int, low: int, high: int) -> np.ndarray:
    """Values whose last set bit comes early: each is a tie for some narrower format."""
    length = np.where(
        rng.random_sample(count) < 0.4, rng.choice([9, 12], count), rng.randint(1, bits + 1, count)
    )
    odd = np.floor(np.ldexp(1 + rng.random_sample(count), length - 2)) * 2 + 1
    return _signs(rng, count) * np.ldexp(odd, rng.randint(low, high + 1, count) - length + 1)


def _ties(rng: RandomState, count: int) -> np.ndarray:
    return _short(rng, count, 14, -3, 4)


def _halves(rng: RandomState, count: int) -> np.ndarray:
    return np.rint(rng.standard_normal(count) * rng.choice([4, 60, 600], count)) / 2


def _edges(rng: RandomState, count: int) -> np.ndarray:
    edges = rng.choice(_EDGES, count) * _signs(rng, count)
    # Sparse in the second half, so that some sums over rows stay finite.
    share = np.where(np.arange(count) <= count // 2, 0.7, 0.02)
    return np.where(rng.random_sample(count) < share, edges, rng.standard_normal(count))


def _wide(rng: RandomState, count: int) -> np.ndarray:
    return _short(rng, count, 24, -26, 17)


def _cancelling(rng: RandomState, count: int) -> np.ndarray:
    large = rng.choice([1.0, 1.0, 3.0, 256.0, 2048.0], count)
    nudge = rng.randint(-1, 2, count) * rng.choice([2.0**-7, 2.0**-10, 2.0**-23], count)
    return _signs(rng, count) * large * (1 + nudge)


def _near_one(rng: RandomState, count: int) -> np.ndarray:
    return np.exp2(rng.uniform(-0.25, 0.25, count))


NORMAL, ANY_BITS = "normal values", "random bits"
_FLOATS: dict[str, Callable[[RandomState, int], np.ndarray]] = {
    "ties": _ties,
    "zeros, limits and NaN": _edges,
    "halves": _halves,
    "overflow and subnormals": _wide,
    "cancellation": _cancelling,
    "values near 1": _near_one,
}
FAMILIES = (NORMAL, *_FLOATS, ANY_BITS)


def hostile_input(need: Need, family: str, seed: int, position: int) -> np.ndarray:
    """Values of one of `FAMILIES`. Indices stay in range."""
    dtype, part = need.dtype, part_of(need.dtype)
    usual = random_input(need, seed, position)
    if need.index_limit is not None and need.size <= need.index_limit <= dtype.integer_range[1]:
        # Which of two writes to one row wins is not defined, so indices differ where they can.
        rows = RandomState([seed, position]).permutation(need.index_limit)[: need.size]
        return rows.astype(usual.dtype).reshape(need.shape)
    if family == NORMAL or need.index_limit is not None or dtype is BOOL:
        return usual
    rng, count = RandomState([seed, position, 1]), need.size * (dtype.bits // part.bits)
    with np.errstate(all="ignore"):
        if not part.is_float:
            codes = encode(_integers(rng, count, family, dtype), dtype)
        elif family == ANY_BITS:
            codes = rng.randint(0, 1 << part.bits, count, np.uint64).astype(f"u{part.itemsize}")
        else:
            codes = encode(_FLOATS[family](rng, count), part)
    return codes.view(dtype.sealed).reshape(need.shape)


def _integers(rng: RandomState, count: int, family: str, dtype: DType) -> np.ndarray:
    least, greatest = dtype.integer_range
    kind = np.int64 if least else np.uint64
    if family == ANY_BITS:
        return rng.randint(least, greatest + 1, count, kind)
    if _FLOATS[family] in (_halves, _near_one):
        return rng.randint(max(least, -3), 4, count, kind)
    # A power of two, a lower one that may make it a tie, and a step to either side.
    top = rng.randint(0, min(dtype.bits, 17) if family == "ties" else dtype.bits, count)
    lower = np.maximum(top - rng.choice([0, 8, 11, 24, 64], count), 0)
    values = (1 << top) + (1 << lower) * rng.choice([0, 1, 3], count) + rng.randint(-1, 2, count)
    values *= rng.choice([-1, 1], count)
    return np.clip(values.astype(kind), kind(least), kind(greatest))
