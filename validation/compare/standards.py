"""The accuracy standards in use around Ascend, and all criteria by name."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...numerics.dtypes import BF16, E4M3FN, E5M2, F16, F32, HIF8
from ...numerics.errors import AscendError, unknown_name
from ..values import ulp_at
from .criteria import Bits, Check, Close, Criterion, Evidence, NoCriterion, Tally, Ulps
from .differences import Differences


class Cann(Criterion):
    """CANN's operator standard since July 2026: a mixed tolerance, and a cap."""

    name = "cann"
    floats_only = wants_wide_golden = True
    # log2 of rtol, log2 of atol, and the cap
    _LIMITS: ClassVar = {
        F16: (-9, -9, 0.1),
        BF16: (-6, -6, 1.0),
        F32: (-10, -16, 0.01),
        E4M3FN: (-2, -4, 1.0),
        E5M2: (-1, -3, 0.1),
    }

    def outside(self, found: Differences) -> np.ndarray:
        rtol, atol, _ = self._row(self._LIMITS, found.dtype)
        return Close(2.0**rtol, 2.0**atol).outside(found) | self._over_cap(found)

    def gather(self, tally: Tally, found: Differences, golden: np.ndarray) -> None:
        rtol, atol, _ = self._row(self._LIMITS, found.dtype)
        tally.add("beyond", Close(2.0**rtol, 2.0**atol).outside(found))
        tally.add("over cap", self._over_cap(found))

    def checks(self, evidence: Evidence) -> list[Check]:
        rtol, atol, cap = self._row(self._LIMITS, evidence.dtype)
        beyond = f"elements beyond 2^{atol} + 2^{rtol} |golden| (1% may be)"
        return [
            Check(beyond, evidence.tally["beyond"], "<=", evidence.size // 100),
            Check(f"elements off by over {cap:g} and 32 ULP", evidence.tally["over cap"], "<=", 0),
        ]

    def _over_cap(self, found: Differences) -> np.ndarray:
        _, _, cap = self._row(self._LIMITS, found.dtype)
        over = found.error > cap
        if over.any():  # That is rare, and the ULPs are slow to compute.
            over &= found.error > 32 * ulp_at(found.magnitude, found.dtype)
        return over


def _relative_error(found: Differences) -> np.ndarray:
    return found.error / (found.magnitude + 1e-7)


class CannOld(Criterion):
    """CANN's earlier standard: the mean (MERE) and the largest (MARE) relative error."""

    name = "cann-old"
    floats_only = wants_wide_golden = True
    _LIMITS: ClassVar = {F16: 2**-10, BF16: 2**-7, F32: 2**-13, E4M3FN: 2**-3, E5M2: 2**-2}

    def outside(self, found: Differences) -> np.ndarray:
        return _relative_error(found) >= 10 * self._row(self._LIMITS, found.dtype)

    def gather(self, tally: Tally, found: Differences, golden: np.ndarray) -> None:
        relative = _relative_error(found)
        tally.add("sum", relative)
        tally.peak("MARE", relative)

    def checks(self, evidence: Evidence) -> list[Check]:
        limit = self._row(self._LIMITS, evidence.dtype)
        return [
            Check("MERE", evidence.tally["sum"] / max(evidence.size, 1), "<", limit),
            Check("MARE", evidence.tally["MARE"], "<", 10 * limit),
        ]


class Ratios(Criterion):
    """The three-way standard: our errors over those of a benchmark in the same dtype."""

    floats_only = needs_benchmark = wants_wide_golden = True
    limits: ClassVar[tuple[float, float, float]]
    # Below the first, a golden value is small; an error above the second then counts.
    _SMALL: ClassVar = {
        F16: (2**-11, 2**-16),
        BF16: (2**-8, 2**-16),
        F32: (2**-14, 2**-30),
        E4M3FN: (2**-4, 2**-6),
        HIF8: (2**-4, 2**-6),
    }

    def outside(self, found: Differences) -> np.ndarray:
        # No element is wrong by itself, but these would be beside a flawless benchmark.
        small, tolerance = self._row(self._SMALL, found.dtype)
        too_large = _relative_error(found) > self.limits[0] * small
        return np.where(found.magnitude >= small, too_large, found.error > tolerance)

    def gather(self, tally: Tally, found: Differences, golden: np.ndarray) -> None:
        small, tolerance = self._row(self._SMALL, found.dtype)
        large = found.magnitude >= small
        relative = _relative_error(found)[large]
        tally.add("large", np.isfinite(golden) & (np.abs(golden) >= small))
        tally.peak("MARE", relative)
        tally.add("sum", relative)
        tally.add("squares", np.square(found.error[large]))
        tally.add("unmatched", ~found.finite)
        tally.add("small errors", found.finite & ~large & (found.error > tolerance))

    def checks(self, evidence: Evidence) -> list[Check]:
        small, _ = self._row(self._SMALL, evidence.dtype)
        count = max(evidence.tally["large"], 1)
        ours, theirs = (
            (tally["MARE"], tally["sum"] / count, math.sqrt(tally["squares"] / count))
            for tally in (evidence.tally, evidence.benchmark)
        )
        rows = zip(("MARE", "MERE", "RMSE"), ours, theirs, self.limits, strict=True)
        at_small = evidence.tally["small errors"] / max(evidence.benchmark["small errors"], 1)
        return [
            *(Check(f"{n} ratio", a / max(b, small), "<=", limit) for n, a, b, limit in rows),
            Check("ratio of errors at small values", at_small, "<=", 2),
            Check("unmatched NaNs and infinities", evidence.tally["unmatched"], "<=", 0),
        ]


class RatiosL0(Ratios):
    name, limits = "ratio-l0", (10, 2, 2)


class RatiosL1(Ratios):
    name, limits = "ratio-l1", (5, 1.5, 1.5)


class RatiosL2(Ratios):
    name, limits = "ratio-l2", (2, 1.2, 1.2)


@dataclass(frozen=True)
class Pypto(Criterion):
    """PyPTO's verifier: a few elements may exceed the tolerance, but none by 128 times."""

    name = "pypto"
    rtol: float = 1e-3
    atol: float = 1e-3

    def outside(self, found: Differences) -> np.ndarray:
        return found.error > self._tolerance(found)

    def gather(self, tally: Tally, found: Differences, golden: np.ndarray) -> None:
        tally.add("not both zero", golden != 0)
        tally.add("not both zero", (found.golden == 0) & (found.actual != 0))
        tally.add("far", found.error > 128 * self._tolerance(found))

    def checks(self, evidence: Evidence) -> list[Check]:
        tally = evidence.tally
        count = tally["not both zero"]
        allowed = int(count * min(self.rtol, self.atol)) or min(16, int(math.sqrt(count) / 2))
        beyond = f"elements beyond {self.atol:g} + {self.rtol:g} (|actual| + |golden|) / 2"
        return [
            Check(beyond, tally["outside"], "<=", allowed),
            Check("elements beyond 128 times that", tally["far"], "<=", 0),
        ]

    def _tolerance(self, found: Differences) -> np.ndarray:
        mean = np.where(found.finite, np.abs(found.actual) / 2 + found.magnitude / 2, 0.0)
        return self.atol + self.rtol * mean


class Msprobe(Criterion):
    """msprobe's comparison of networks: cosine similarity and the largest error."""

    name = "msprobe"

    def outside(self, found: Differences) -> np.ndarray:
        return found.error > 1

    def gather(self, tally: Tally, found: Differences, golden: np.ndarray) -> None:
        tally.peak("largest", found.error)

    def checks(self, evidence: Evidence) -> list[Check]:
        largest = evidence.tally["largest"]
        return [
            Check("cosine", evidence.cosine, ">=", 0.99 if largest > 0.001 else 0.9),
            Check("largest error", largest, "<=", 1),
        ]


class MsprobeUlps(Criterion):
    """msprobe's check of one operator in ULPs, without its allowance for a GPU that does worse."""

    name = "msprobe-ulp"
    floats_only = True
    # ULPs, and the share of elements that may be further off
    _LIMITS: ClassVar = {F32: (32, 0.05)} | dict.fromkeys(
        (F16, BF16, E4M3FN, E5M2, HIF8), (1, 0.001)
    )

    def outside(self, found: Differences) -> np.ndarray:
        return self._ulps(found) > self._row(self._LIMITS, found.dtype)[0]

    def gather(self, tally: Tally, found: Differences, golden: np.ndarray) -> None:
        tally.add("sum", self._ulps(found))
        tally.add("unmatched", ~found.finite)

    def checks(self, evidence: Evidence) -> list[Check]:
        ulps, share = self._row(self._LIMITS, evidence.dtype)
        tally, size = evidence.tally, max(evidence.size, 1)
        by_share = Check(f"share over {ulps} ULP", tally["outside"] / size, "<", share)
        by_mean = Check("mean error in ULPs", tally["sum"] / size, "<", 64)
        return [
            by_mean if evidence.dtype is F32 and by_mean.passed else by_share,
            Check("unmatched NaNs and infinities", tally["unmatched"], "<=", 0),
        ]

    def _ulps(self, found: Differences) -> np.ndarray:
        # msprobe measures an error at zero in the ULPs of 1.
        at = np.where(found.magnitude == 0, 1.0, found.magnitude)
        return found.error / ulp_at(at, found.dtype)


CRITERIA: dict[str, type[Criterion]] = {
    criterion.name: criterion
    for criterion in (
        *(Bits, Ulps, Close, Cann, CannOld, RatiosL0, RatiosL1, RatiosL2),
        *(Pypto, Msprobe, MsprobeUlps, NoCriterion),
    )
}


def make_criterion(name: str | None = None, **settings: float | None) -> Criterion:
    """Return the criterion of this name. With no name, `ulps`, `rtol` or `atol` implies one."""
    given = {key: value for key, value in settings.items() if value is not None}
    if name is None:
        name = "ulp" if "ulps" in given else "close" if given else "bits"
    kind = CRITERIA.get(name.lower())
    if kind is None:
        raise AscendError(unknown_name("criterion", name, CRITERIA))
    for key, value in given.items():
        if not hasattr(kind, key):
            raise AscendError(f"criterion '{kind.name}' takes no {key}")
        if not 0 <= value < math.inf:
            raise AscendError(f"{key} must be a finite number, 0 or more, not {value}")
    if kind is Close and not given:
        raise AscendError("criterion 'close' needs rtol, atol or both")
    return kind(**given)
