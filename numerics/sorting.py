"""Stable sorts, in which NaN is the largest value and the two zeros are equal."""

import numpy as np


def sort_order(x: np.ndarray, *, axis: int, ascending: bool) -> np.ndarray:
    """The positions, as i64, that put `x` in order along `axis`."""
    if ascending:
        return np.argsort(x, axis, kind="stable")
    backwards = np.argsort(np.flip(x, axis), axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(backwards, axis)
