"""Input values that aim at the places where arithmetic goes wrong."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import RandomState

from ...numerics.casts.rules import part_of
from ...numerics.dtypes import BOOL, DType
from ...numerics.rounding import encode, encode_number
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


def _small_whole(rng: RandomState, count: int) -> np.ndarray:
    return rng.randint(0, 4, count).astype(float)


def _sparse(rng: RandomState, count: int) -> np.ndarray:
    """A few values among zeros. Most sums then have one term, and so only one order."""
    share = max(rng.choice([0.3, 0.05, 0.01, 0.0]), 1.5 / max(count, 1))
    return np.where(rng.random_sample(count) < share, rng.standard_normal(count) * 3, 0.0)


def _of_one_sign(rng: RandomState, count: int) -> np.ndarray:
    scale = rng.choice([-1.0, 1.0]) * 4.0 ** rng.randint(-6, 9)
    return (1 + np.abs(rng.standard_normal(count))) * scale


def _scaled(rng: RandomState, count: int) -> np.ndarray:
    return rng.standard_normal(count) * 2.0 ** rng.choice([-140, -70, -20, -10, 4, 7, 12, 64, 125])


NORMAL, ANY_BITS, CONSTANTS = "normal values", "random bits", "the graphs' constants"
NEAR_TIES, FEW_VALUES, ONE_VALUE = "the neighbours of ties", "repeated values", "one value"
SMALL_WHOLE, SPARSE = "small whole numbers", "a few values among zeros"
_FLOATS: dict[str, Callable[[RandomState, int], np.ndarray]] = {
    "ties": _ties,
    "zeros, limits and NaN": _edges,
    "halves": _halves,
    "overflow and subnormals": _wide,
    "cancellation": _cancelling,
    "values near 1": _near_one,
    SMALL_WHOLE: _small_whole,
    SPARSE: _sparse,
    "values of one sign": _of_one_sign,
    "large or small values": _scaled,
}
FAMILIES = (NORMAL, *_FLOATS, CONSTANTS, ANY_BITS, NEAR_TIES, FEW_VALUES, ONE_VALUE)
_TIE_LENGTHS = (2, 3, 4, 5, 9, 12, 25, 54)
"""One more than the digits of each float format."""


def hostile_input(
    need: Need, family: str, rng: RandomState, constants: Sequence[int | float] = ()
) -> np.ndarray:
    """Values of one of `FAMILIES`, or indices of some pattern."""
    dtype, part = need.dtype, part_of(need.dtype)
    count = need.size * (dtype.bits // part.bits)
    with np.errstate(all="ignore"):
        if need.index_limit is not None:
            codes = encode(_indices(rng, count, family, need.index_limit), dtype)
        else:
            codes = hostile_codes(part, count, family, rng, constants)
    return np.ascontiguousarray(codes).view(dtype.sealed).reshape(need.shape)


def hostile_codes(
    dtype: DType, count: int, family: str, rng: RandomState, constants: Sequence[int | float]
) -> np.ndarray:
    """`count` encodings of a real dtype."""
    if family in (FEW_VALUES, ONE_VALUE):
        source = rng.choice([CONSTANTS, CONSTANTS, NORMAL, "zeros, limits and NaN", "halves"])
        few = hostile_codes(dtype, 1 if family == ONE_VALUE else 3, source, rng, constants)
        return rng.choice(few, count)
    if dtype is BOOL:
        return rng.random_sample(count) < {SPARSE: 0.05, "values near 1": 0.95}.get(family, 0.5)
    if family == CONSTANTS:
        numbers = [*constants, *(-each for each in constants[:8]), 0, 1, -1, -0.0]
        pool = np.concatenate([encode_number(each, dtype) for each in numbers])
        return _nudged(rng.choice(pool, count), dtype, rng, rng.choice([0.0, 0.5]))
    if not dtype.is_float:
        return encode(_integers(rng, count, family, dtype), dtype)
    if family == ANY_BITS:
        codes = rng.randint(0, 1 << dtype.bits, count, np.uint64)
        return codes.astype(f"u{dtype.itemsize}").view(dtype.storage)
    if family == NEAR_TIES:
        return _nudged(encode(_ties_of_any_format(rng, count), dtype), dtype, rng, 0.7)
    values = rng.standard_normal(count) if family == NORMAL else _FLOATS[family](rng, count)
    return encode(values, dtype)


def _ties_of_any_format(rng: RandomState, count: int) -> np.ndarray:
    length = rng.choice(_TIE_LENGTHS, count)
    odd = np.floor(np.ldexp(1 + rng.random_sample(count), length - 2)) * 2 + 1
    ties = _signs(rng, count) * np.ldexp(odd, rng.randint(-8, 9, count) - length + 1)
    others = np.where(rng.random_sample(count) < 0.5, _edges(rng, count), _halves(rng, count))
    return np.where(rng.random_sample(count) < 0.6, ties, others)


def _nudged(codes: np.ndarray, dtype: DType, rng: RandomState, share: float) -> np.ndarray:
    """A `share` of `codes` moves to the next encoding, up or down."""
    steps = rng.choice([-1, 0, 1], codes.size, p=[share / 2, 1 - share, share / 2])
    unsigned = np.dtype(f"u{dtype.itemsize}")
    moved = codes.view(unsigned) + steps.astype(unsigned)
    return (moved & unsigned.type((1 << dtype.bits) - 1)).view(dtype.storage)


def _indices(rng: RandomState, count: int, family: str, limit: int) -> np.ndarray:
    """Indices below `limit`, in one of several patterns.

    Some patterns leave the range. A graph that refuses those is not tried on them.
    """
    usual = rng.randint(0, limit, count)
    if family == NORMAL and count <= limit:
        return rng.permutation(limit)[:count]
    patterns = [
        rng.permutation(limit)[:count] if count <= limit else usual,
        usual,
        rng.choice(usual[:2], count) if count else usual,
        rng.choice([0, limit - 1], count),
        np.full(count, rng.choice([0, limit - 1, -1])),
        np.minimum(rng.randint(0, 3, count), limit - 1),
        np.sort(usual),
        rng.randint(-limit, limit, count),
        np.where(rng.random_sample(count) < 0.3, -1, usual),
        rng.choice([-limit - 1, -limit, 0, limit - 1, limit, limit + 1, 1 << 16, 1 << 32], count),
    ]
    return usual if family == NORMAL else patterns[rng.randint(len(patterns))]


def _integers(rng: RandomState, count: int, family: str, dtype: DType) -> np.ndarray:
    least, greatest = dtype.integer_range
    kind = np.int64 if least else np.uint64
    if family == ANY_BITS:
        return rng.randint(least, greatest + 1, count, kind)
    if family == NORMAL:
        return rng.randint(max(least, -100), min(greatest, 100) + 1, count, kind)
    if family in ("halves", "values near 1", SMALL_WHOLE, SPARSE):
        small = rng.randint(0 if family == SMALL_WHOLE else max(least, -3), 4, count, kind)
        return small * (family != SPARSE or rng.random_sample(count) < 0.1)
    if family == "zeros, limits and NaN":
        ends = [least, least + 1, greatest - 1, greatest, 0, 1, max(least, -1)]
        return rng.choice(np.array(ends, kind), count)
    if family == "values of one sign":
        sign = rng.choice([1, -1]) if least else 1
        return np.clip(
            rng.randint(1, 1 << rng.randint(1, min(dtype.bits, 62)) + 1, count) * sign,
            least,
            min(greatest, 1 << 62),
        )
    # A power of two, a lower one that may make it a tie, and a step to either side.
    top = rng.randint(0, min(dtype.bits, 17) if family == "ties" else dtype.bits, count)
    lower = np.maximum(top - rng.choice([0, 8, 11, 24, 64], count), 0)
    values = (1 << top) + (1 << lower) * rng.choice([0, 1, 3], count) + rng.randint(-1, 2, count)
    values *= rng.choice([-1, 1], count)
    return np.clip(values.astype(kind), kind(least), kind(greatest))
