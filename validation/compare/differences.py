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
    """Yield the same long run of each tensor, with complex elements split into their parts."""
    for together in zip(*(runs_of(tensor, _READ) for tensor in tensors), strict=True):
        yield [run.view(part_of(dtype_of(run)).sealed) for run in together]


def blocks(*tensors: Tensor) -> Iterator[tuple[int, list[np.ndarray]]]:
    """Yield where each block starts, and that block of each tensor."""
    done = 0
    for run in runs(*tensors):
        for start in range(0, run[0].size, BLOCK):
            yield done + start, [part[start : start + BLOCK] for part in run]
        done += run[0].size


def same_bytes(actual: Tensor, golden: Tensor) -> bool:
    """Return whether two tensors have the same dtype and the same bytes."""

    def words(run: np.ndarray) -> np.ndarray:
        return run.view(np.uint8 if run.nbytes % 8 else np.uint64)

    return element_type(actual) is element_type(golden) and all(
        np.array_equal(words(one), words(other)) for one, other in runs(actual, golden)
    )


def differing(actual: np.ndarray, golden: np.ndarray) -> np.ndarray:
    """Return a mask of where two real arrays differ. All NaNs are alike, and -0 is not +0."""
    one, other = values_of(actual), values_of(golden)
    mask = one != other
    if one.dtype.kind == other.dtype.kind == "f":
        mask |= np.signbit(one) != np.signbit(other)
        mask &= ~(np.isnan(one) & np.isnan(other))
    return mask


def selected(mask: np.ndarray, *arrays: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each array's elements at which `mask` is set, with no copy if that is all."""
    if mask.all():
        return arrays
    positions = np.flatnonzero(mask)
    return tuple(array.take(positions) for array in arrays)


@dataclass(frozen=True)
class Differences:
    """The differing elements of one block. Equal ones add nothing to any measure of error."""

    index: np.ndarray
    """Their positions in the whole tensor, flattened."""
    stored_actual: np.ndarray
    stored_golden: np.ndarray
    actual: np.ndarray
    """Their values in f64. `stored_actual` and `stored_golden` have them in their own dtypes."""
    golden: np.ndarray

    @staticmethod
    def find(actual: np.ndarray, golden: np.ndarray, start: int = 0) -> "Differences":
        """Compare two flat blocks, whose first element is at `start` in the whole tensor."""
        index = np.arange(start, start + actual.size)
        if actual.dtype == golden.dtype:  # Then only elements with other bits need decoding.
            codes = f"u{actual.itemsize}"
            has_other_bits = actual.view(codes) != golden.view(codes)
            index, actual, golden = selected(has_other_bits, index, actual, golden)
        values = values_of(actual), values_of(golden)
        index, actual, golden, *values = selected(
            differing(*values), index, actual, golden, *values
        )
        one, other = (side.astype(np.float64, copy=False) for side in values)
        return Differences(index, actual, golden, one, other)

    @property
    def dtype(self) -> DType:
        return dtype_of(self.stored_actual)

    @cached_property
    def finite(self) -> np.ndarray:
        return np.isfinite(self.actual) & np.isfinite(self.golden)

    def _if_finite(self, measures: np.ndarray, otherwise: float) -> np.ndarray:
        return measures if self.finite.all() else np.where(self.finite, measures, otherwise)

    @cached_property
    def magnitude(self) -> np.ndarray:
        """|golden|, but 0 if either side is NaN or infinite, so that no tolerance covers that."""
        return self._if_finite(np.abs(self.golden), 0.0)

    @cached_property
    def error(self) -> np.ndarray:
        """|actual - golden|, which is infinite if either side is NaN or infinite."""
        error = self._if_finite(np.abs(self.actual - self.golden), np.inf)
        if self.dtype.is_integer and dtype_of(self.stored_golden).is_integer:
            # Beyond 2^53, integers that are close together become the same f64.
            one, other = map(values_of, (self.stored_actual, self.stored_golden))
            wrapped = one.astype(np.int64) - other.astype(np.int64)
            return np.where(error < 2.0**53, np.abs(wrapped), error)
        return error

    @cached_property
    def ulps(self) -> np.ndarray:
        """The error in steps of the actual dtype, or infinity if either side is not finite."""
        if not self.dtype.is_float:
            return self.error
        return self._if_finite(ulp_distance(self.actual, self.golden, self.dtype), np.inf)
