"""Bitwise ops and shifts. A count that is negative or past the width shifts every bit out."""

import numpy as np

from ..element import Values


def bitwise_not(x: Values) -> Values:
    return ~x


def bitwise_and(x: Values, y: Values) -> Values:
    return x & y


def bitwise_or(x: Values, y: Values) -> Values:
    return x | y


def bitwise_xor(x: Values, y: Values) -> Values:
    return x ^ y


def _within_width(x: Values, count: Values) -> tuple[Values, Values]:
    """Return where `count` is a legal shift of `x`, and `count` with the longest one elsewhere."""
    longest = 8 * x.dtype.itemsize - 1
    legal = (count >= 0) & (count <= longest)
    return legal, np.where(legal, count, longest).astype(x.dtype)


def left_shift(x: Values, count: Values) -> Values:
    legal, count = _within_width(x, count)
    return np.where(legal, x << count, 0)


def right_shift(x: Values, count: Values) -> Values:
    """Shift signed integers arithmetically, and unsigned ones logically."""
    legal, count = _within_width(x, count)
    return x >> count if x.dtype.kind == "i" else np.where(legal, x >> count, 0)


def _bit(x: Values, position: int) -> Values:
    return (x >> position) & 1


def count_ones(x: Values) -> Values:
    return sum((_bit(x, position) for position in range(1, 8 * x.dtype.itemsize)), x & 1)


def count_trailing_zeros(x: Values) -> Values:
    return count_ones(~x & (x - 1))


def count_leading_zeros(x: Values) -> Values:
    for step in range((8 * x.dtype.itemsize).bit_length() - 1):
        x = x | (x >> (1 << step))
    return count_ones(~x)
