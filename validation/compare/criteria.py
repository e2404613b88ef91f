"""What a criterion is, and the plain ones: bits, ULPs, rtol and atol."""

from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from ...numerics.dtypes import DType, dtype_of
from ...numerics.errors import AscendError
from ..values import nearest
from .differences import Differences, differing

Row = TypeVar("Row")


class Tally(defaultdict[str, float]):
    """Named sums and maxima, carried from block to block."""

    def __init__(self) -> None:
        super().__init__(float)

    def add(self, name: str, values: np.ndarray) -> None:
        """Add the sum of `values`, or the number of true ones, to the total `name`."""
        self[name] += float(np.count_nonzero(values) if values.dtype == bool else values.sum())

    def peak(self, name: str, values: np.ndarray) -> None:
        """Raise the maximum `name` to the greatest of `values`."""
        self[name] = float(values.max(initial=self[name]))


@dataclass(frozen=True)
class Check:
    """One figure and its limit."""

    what: str
    value: float
    relation: str
    limit: float

    @property
    def passed(self) -> bool:
        below, equal = self.value < self.limit, self.value == self.limit
        return {"<": below, "<=": below or equal, ">=": self.value >= self.limit}[self.relation]


@dataclass(frozen=True)
class Evidence:
    """What a criterion judges by. A tally holds `outside`, and whatever the criterion put there."""

    dtype: DType
    size: int
    cosine: float
    tally: Tally
    benchmark: Tally


class Criterion(ABC):
    """A rule that judges a tensor against its golden, from totals gathered block by block."""

    name: ClassVar[str]
    floats_only: ClassVar[bool] = False
    """Whether the rule is silent on integers, which are then held to `bits`."""
    needs_benchmark: ClassVar[bool] = False
    wants_wide_golden: ClassVar[bool] = False

    @abstractmethod
    def outside(self, found: Differences) -> np.ndarray:
        """Return a mask of the differing elements that count against the result."""

    def gather(self, tally: Tally, found: Differences, golden: np.ndarray) -> None:  # noqa: B027
        """Add to `tally` what `checks` needs of one block, whose golden values are `golden`."""

    @abstractmethod
    def checks(self, evidence: Evidence) -> list[Check]:
        """Return the checks that the result must all pass."""

    def _row(self, table: dict[DType, Row], dtype: DType) -> Row:
        if dtype not in table:
            covered = ", ".join(map(str, table))
            raise AscendError(f"criterion '{self.name}' has no rule for {dtype}, only {covered}")
        return table[dtype]


class Bits(Criterion):
    """The same bits, except that all NaNs are alike. A wider golden is rounded first."""

    name = "bits"

    @staticmethod
    def rounds(actual: DType, golden: DType) -> bool:
        """Return whether a golden of this dtype is rounded to `actual` before it is compared."""
        return actual.is_float and golden.is_float and golden.bits > actual.bits

    def outside(self, found: Differences) -> np.ndarray:
        if self.rounds(found.dtype, dtype_of(found.stored_golden)):
            return differing(found.stored_actual, nearest(found.stored_golden, found.dtype))
        return np.ones(found.index.shape, bool)

    def checks(self, evidence: Evidence) -> list[Check]:
        return [Check("elements with other bits", evidence.tally["outside"], "<=", 0)]


@dataclass(frozen=True)
class Ulps(Criterion):
    """At most `ulps` steps of the actual dtype apart."""

    name = "ulp"
    ulps: float = 1

    def outside(self, found: Differences) -> np.ndarray:
        return found.ulps > self.ulps

    def checks(self, evidence: Evidence) -> list[Check]:
        return [Check(f"elements over {self.ulps:g} ULP", evidence.tally["outside"], "<=", 0)]


@dataclass(frozen=True)
class Close(Criterion):
    """|actual - golden| <= atol + rtol |golden| everywhere."""

    name = "close"
    rtol: float = 0
    atol: float = 0

    def outside(self, found: Differences) -> np.ndarray:
        return found.error > self.atol + self.rtol * found.magnitude

    def checks(self, evidence: Evidence) -> list[Check]:
        what = f"elements beyond {self.atol:g} + {self.rtol:g} |golden|"
        return [Check(what, evidence.tally["outside"], "<=", 0)]


class NoCriterion(Criterion):
    """Measure the error, and judge nothing."""

    name = "none"

    def outside(self, found: Differences) -> np.ndarray:
        return np.zeros(found.index.shape, bool)

    def checks(self, evidence: Evidence) -> list[Check]:
        return []
