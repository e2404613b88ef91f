"""Comparing a tensor with a golden one, in bounded memory."""

import math
from dataclasses import dataclass

import numpy as np

from ...formats.tensors import StoredTensor, type_text
from ...numerics.arrays import as_array
from ...numerics.casts.rules import largest, part_of
from ...numerics.dtypes import DType
from ...numerics.errors import AscendError
from ...numerics.float_mode import default_float_mode
from ..printing import format_elements
from ..values import values_of
from .comparison import Comparison, Element, Errors
from .criteria import Bits, Criterion, Evidence, Tally
from .differences import Differences, Tensor, blocks, element_type, same_bytes, selected
from .regions import Region
from .standards import make_criterion


@default_float_mode()
def compare(
    actual: Tensor,
    golden: Tensor,
    criterion: str | Criterion | None = None,
    *,
    ulps: float | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    benchmark: Tensor | None = None,
) -> Comparison:
    """Judge `actual` by a criterion, `bits` unless a name or a tolerance is given.

    Each tensor is an array or comes from `open_tensor`. Their dtypes may differ. Their sizes may
    not; if their shapes do, they are compared in row-major order. The three-way criteria need a
    `benchmark`: another implementation's result.
    """
    actual, golden = _tensor(actual, "actual"), _tensor(golden, "golden")
    benchmark = None if benchmark is None else _tensor(benchmark, "benchmark")
    if not isinstance(criterion, Criterion):
        criterion = make_criterion(criterion, ulps=ulps, rtol=rtol, atol=atol)
    elif (ulps, rtol, atol) != (None, None, None):
        raise AscendError("a Criterion has its own tolerances; give its name to set them here")
    if criterion.needs_benchmark != (benchmark is not None):
        wants = "needs a" if benchmark is None else "takes no"
        raise AscendError(f"criterion '{criterion.name}' {wants} benchmark tensor")
    check_comparable(actual, golden, "golden")
    if benchmark is not None:
        check_comparable(actual, benchmark, "benchmark")
        if element_type(benchmark) is not element_type(actual):
            needed = element_type(actual)
            raise AscendError(f"the benchmark is {_describe(benchmark)}, but must be {needed} too")

    dtype = part_of(element_type(actual))
    shape = max(actual.shape, golden.shape, key=len)
    if dtype is not element_type(actual):
        shape = (*shape, 2)
    notes: list[str] = []
    if actual.shape != golden.shape and min(len(actual.shape), len(golden.shape)) > 1:
        notes.append("the shapes differ, so elements are paired in row-major order")
    if criterion.floats_only and not dtype.is_float:
        notes.append(f"'{criterion.name}' is for floats, so {dtype} must match exactly")
        criterion, benchmark = Bits(), None
    if isinstance(criterion, Bits) and Bits.rounds(dtype, part_of(element_type(golden))):
        notes.append(f"bits are compared after rounding the golden to {dtype}")

    survey = _Survey(criterion, dtype, shape)
    # Among identical tensors no error needs measuring, which is most of the time and the work.
    if not same_bytes(actual, golden):
        with np.errstate(all="ignore"):
            others = [] if benchmark is None else [benchmark]
            for start, block in blocks(actual, golden, *others):
                survey.add(start, *block)
    errors = survey.errors()
    evidence = Evidence(dtype, math.prod(shape), errors.cosine, survey.tally, survey.benchmark)
    return Comparison(
        criterion=criterion.name,
        actual=_describe(actual),
        golden=_describe(golden),
        size=evidence.size,
        differing=int(survey.sums["differing"]),
        outside=int(survey.tally["outside"]),
        checks=criterion.checks(evidence),
        errors=errors,
        where=survey.region.describe() if survey.region else None,
        first=survey.element(survey.first),
        worst=survey.element(survey.worst),
        notes=notes + survey.notes(),
    )


def _tensor(given: Tensor, role: str) -> Tensor:
    """Return a stored tensor as it is, and anything else, such as a list, as an array."""
    return given if isinstance(given, StoredTensor) else as_array(given, f"the {role} tensor")


def check_comparable(actual: Tensor, other: Tensor, role: str) -> None:
    """Raise an `AscendError` unless both have one size, and both or neither are complex."""
    kinds = {element_type(tensor).kind == "complex" for tensor in (actual, other)}
    if actual.size != other.size or len(kinds) > 1:
        cause = "only one is complex" if len(kinds) > 1 else "their sizes differ"
        raise AscendError(
            f"cannot compare {_describe(actual)} with the {role}, {_describe(other)}: {cause}"
        )


def _describe(tensor: Tensor) -> str:
    return type_text(element_type(tensor), tensor.shape)


@dataclass(frozen=True)
class _Pick:
    """One element to show. It is a copy, since the next block is read into the same memory."""

    index: int
    actual: np.ndarray
    golden: np.ndarray

    @staticmethod
    def of(found: Differences, at: int) -> "_Pick":
        stored = found.stored_actual.take([at]), found.stored_golden.take([at])
        return _Pick(int(found.index[at]), *stored)


class _Survey:
    """Everything that we keep of the blocks seen so far."""

    def __init__(self, criterion: Criterion, dtype: DType, shape: tuple[int, ...]) -> None:
        self.criterion, self.dtype, self.shape = criterion, dtype, shape
        self.sums, self.tally, self.benchmark = Tally(), Tally(), Tally()
        self.region: Region | None = None
        self.first: _Pick | None = None
        self.worst: _Pick | None = None
        self._rank_of_worst = False, 0.0

    def add(
        self, start: int, actual: np.ndarray, golden: np.ndarray, rival: np.ndarray | None = None
    ) -> None:
        """Take in one block, which starts at `start`. `rival` is that block of the benchmark."""
        found = Differences.find(actual, golden, start)
        all_differ = found.index.size == golden.size
        values = found.golden if all_differ else values_of(golden).astype(np.float64, copy=False)
        self.criterion.gather(self.tally, found, values)
        if rival is not None:
            theirs = Differences.find(rival, golden, start)
            self.criterion.gather(self.benchmark, theirs, values)
        counted = np.isfinite(values)
        counted[found.index[~found.finite] - start] = False
        self.sums.add("finite", counted)
        (signal,) = selected(counted, values)
        self.sums["signal"] += _dot(signal, signal)
        if found.index.size:
            self._measure(found)
            self._locate(found)

    def _measure(self, found: Differences) -> None:
        sums, finite = self.sums, found.finite
        sums["differing"] += found.index.size
        actual, golden, error = selected(finite, found.actual, found.golden, found.error)
        sums.peak("absolute", error)
        sums.peak("relative", *selected(golden != 0, error / np.abs(golden)))
        sums.peak("ulps", *selected(finite, found.ulps))
        sums["noise"] += _dot(error, error)
        sums["drift"] += _dot(actual - golden, golden)
        sums.add("zero", (actual == 0) & (golden != 0))
        sums.add("unmatched", ~finite)
        sums.add("overflow", np.isfinite(found.golden) & (abs(found.golden) > largest(self.dtype)))

    def _locate(self, found: Differences) -> None:
        outside = self.criterion.outside(found)
        any_outside = bool(outside.any())
        at = int(np.argmax(np.where(outside, found.error, -1) if any_outside else found.error))
        rank = any_outside, float(found.error[at])
        if self.worst is None or rank > self._rank_of_worst:
            self.worst, self._rank_of_worst = _Pick.of(found, at), rank
        if any_outside:
            self.tally.add("outside", outside)
            self.sums.add("outside and zero", outside & (found.actual == 0))
            self.sums.add("outside by sign", outside & (found.error == 0))
            self.first = self.first or _Pick.of(found, int(np.argmax(outside)))
            self.region = self.region or Region(self.shape)
            self.region.add(found.index[outside])

    def errors(self) -> Errors:
        sums = self.sums
        signal, noise, drift = sums["signal"], sums["noise"], sums["drift"]
        # With d = actual - golden: actual.golden = g.g + d.g, and |actual|^2 = g.g + 2 d.g + d.d.
        norms = math.sqrt(signal) * math.sqrt(max(signal + 2 * drift + noise, 0))
        cosine = 1.0 if noise == 0 else (signal + drift) / norms if norms else 0.0
        with np.errstate(all="ignore"):
            decibels = float(10 * np.log10(np.divide(signal, noise))) if noise else math.inf
        return Errors(
            max_absolute=sums["absolute"],
            max_relative=sums["relative"],
            max_ulps=sums["ulps"],
            rms=math.sqrt(noise / max(sums["finite"], 1)),
            snr_db=decibels,
            cosine=min(cosine, 1.0),
            unmatched_non_finite=int(sums["unmatched"]),
            out_of_range=int(sums["overflow"]),
            lost_to_zero=int(sums["zero"]),
        )

    def element(self, pick: _Pick | None) -> Element | None:
        if pick is None:
            return None
        index = tuple(map(int, np.unravel_index(pick.index, self.shape)))
        texts = (
            format_elements(side, bits=bits)[0]
            for side in (pick.actual, pick.golden)
            for bits in (False, True)
        )
        return Element(index, *texts)

    def notes(self) -> list[str]:
        outside = self.tally["outside"]
        if outside and self.sums["outside by sign"] == outside:
            return ["only the signs of zeros differ"]
        if outside > 1 and self.sums["outside and zero"] == outside:
            return ["every wrong element is zero, as if it had never been written"]
        return []


def _dot(one: np.ndarray, other: np.ndarray) -> float:
    # BLAS would wake its threads for each block.
    return float(np.einsum("i,i", one, other))
