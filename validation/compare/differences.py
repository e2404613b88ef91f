"""The elements at which two tensors differ, found a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...formats.tensors.stored import StoredTensor, runs_of
from ...numerics.casts.rules import part_of
from ...numerics.dtypes import DType, dtype_of
from ..values import ulp_distance, values_of

Tensor = np.ndarray | StoredTensor
BLOCK = 1 << 14
"""Elements worked on at once: few enough that the f64 temporaries stay in the cache."""
_READ = 16 * BLOCK


def element_type(tensor: Tensor) -> DType:
    return dtype_of(tensor) if isinstance(tensor, np.ndarray) else tensor.dtype


def runs(*tensors: Tensor) -> Iterator[list[np.ndarray]]:
    """The same long run of each tensor, with complex elements split into their parts."""
    for together in zip(*(runs_of(each, _READ) for each in tensors), strict=True):
        yield [run.view(part_of(dtype_of(run)).sealed) for run in together]


def blocks(*tensors: Tensor) -> Iterator[tuple[int, list[np.ndarray]]]:
    """The same block of each tensor, and where it starts."""
    done = 0
    for run in runs(*tensors):
        for start in range(0, run[0].size, BLOCK):
            yield done + start, [each[start : start + BLOCK] for each in run]
        done += run[0].size


def same_bytes(actual: Tensor, golden: Tensor) -> bool:
    def words(run: np.ndarray) -> np.ndarray:
        return run.view(np.uint8 if run.nbytes % 8 else np.uint64)

    return element_type(actual) is element_type(golden) and all(
        np.array_equal(words(one), words(other)) for one, other in runs(actual, golden)
    )


def differing(actual: np.ndarray, golden: np.ndarray) -> np.ndarray:
    """Where two real arrays differ. All NaNs are alike, and -0 is not +0."""
    one, other = values_of(actual), values_of(golden)
    mask = one != other
    if one.dtype.kind == other.dtype.kind == "f":
        mask |= np.signbit(one) != np.signbit(other)
        mask &= ~(np.isnan(one) & np.isnan(other))
    return mask


@dataclass(frozen=True)
class Differences:
    """The differing elements of one block. Equal ones add nothing to any measure of error."""

    index: np.ndarray
    """Their positions in the whole tensor, flattened."""
    stored_actual: np.ndarray
    stored_golden: np.ndarray

    @staticmethod
    def find(actual: np.ndarray, golden: np.ndarray, start: int = 0) -> "Differences":
        if actual.dtype == golden.dtype:  # then only elements with other bits need decoding
            codes = f"u{actual.itemsize}"
            at = np.flatnonzero(actual.view(codes) != golden.view(codes))
            at = at[differing(actual.take(at), golden.take(at))]
        else:
            at = np.flatnonzero(differing(actual, golden))
        return Differences(at + start, actual.take(at), golden.take(at))

    @property
    def dtype(self) -> DType:
        return dtype_of(self.stored_actual)

    @cached_property
    def actual(self) -> np.ndarray:
        return values_of(self.stored_actual).astype(np.float64)

    @cached_property
    def golden(self) -> np.ndarray:
        return values_of(self.stored_golden).astype(np.float64)

    @cached_property
    def finite(self) -> np.ndarray:
        return np.isfinite(self.actual) & np.isfinite(self.golden)

    @cached_property
    def magnitude(self) -> np.ndarray:
        """|golden|, but 0 if either side is NaN or infinite, so that no tolerance covers that."""
        return np.where(self.finite, np.abs(self.golden), 0.0)

    @cached_property
    def error(self) -> np.ndarray:
        """|actual - golden|, which is infinite if either side is NaN or infinite."""
        error = np.where(self.finite, np.abs(self.actual - self.golden), np.inf)
        if self.dtype.is_integer and dtype_of(self.stored_golden).is_integer:
            # Beyond 2^53, integers that are close together become the same f64.
            one, other = map(values_of, (self.stored_actual, self.stored_golden))
            wrapped = one.astype(np.int64) - other.astype(np.int64)
            return np.where(error < 2.0**53, np.abs(wrapped), error)
        return error

    @cached_property
    def ulps(self) -> np.ndarray:
        if not self.dtype.is_float:
            return self.error
        return np.where(self.finite, ulp_distance(self.actual, self.golden, self.dtype), np.inf)
