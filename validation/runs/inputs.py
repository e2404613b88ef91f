"""Inputs for a graph whose user gave none."""

import numpy as np

from ...numerics.casts.rules import part_of
from ...numerics.limits import TENSOR_BYTES
from ...numerics.rounding import encode
from .needs import Need

_INTEGER_REACH = 100


def random_input(need: Need, seed: int, position: int) -> np.ndarray:
    """Return standard normal floats, small integers, or indices in range, as `need` asks.

    The same `seed` and `position` always give the same array.
    """
    dtype = need.dtype
    TENSOR_BYTES.check(need.size * dtype.itemsize, f"input {position}")
    # numpy promises that this generator, unlike its default one, never changes its stream.
    generator = np.random.RandomState([seed, position])
    part = part_of(dtype)
    if part.is_float:
        values = generator.standard_normal(need.size * (dtype.bits // part.bits))
    else:
        least, greatest = dtype.integer_range
        limit = need.index_limit
        low, high = (-_INTEGER_REACH, _INTEGER_REACH) if limit is None else (0, limit - 1)
        values = generator.randint(max(low, least), min(high, greatest) + 1, need.size, np.int64)
    with np.errstate(all="ignore"):
        return encode(values, part).view(dtype.sealed).reshape(need.shape)
