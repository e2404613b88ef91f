"""Comparing two safetensors files, tensor by tensor."""

from dataclasses import dataclass
from typing import Any

from ...formats.tensors import SafetensorsFile
from ...numerics.dtypes import DType
from ...numerics.errors import AscendError
from ..printing import format_table
from . import compare
from .comparison import Comparison, figure
from .criteria import Criterion

_DETAILED = 3


@dataclass(frozen=True)
class FileComparison:
    """The comparison of each tensor that two files share, and the names that only one has."""

    tensors: dict[str, Comparison]
    only_in_actual: list[str]
    only_in_golden: list[str]

    @property
    def failed(self) -> list[str]:
        return [name for name, comparison in self.tensors.items() if not comparison.passed]

    @property
    def passed(self) -> bool:
        return not (self.failed or self.only_in_actual or self.only_in_golden)

    def __str__(self) -> str:
        rows = [["tensor", "type", "verdict", "max error", "max ULP", "SNR dB", "range"]]
        for name, comparison in self.tensors.items():
            errors = comparison.errors
            figures = [figure(errors.max_absolute), figure(errors.max_ulps), f"{errors.snr_db:.1f}"]
            measured = [comparison.verdict, *figures, errors.range_text]
            rows.append(
                [name, comparison.actual, *(measured if comparison.differing else ["identical"])]
            )
        rows += [[name, "", "FAIL: not in the golden file"] for name in self.only_in_actual]
        rows += [[name, "", "FAIL: only in the golden file"] for name in self.only_in_golden]
        details = [f"{name}: {self.tensors[name]}" for name in self.failed[:_DETAILED]]
        failures = len(self.failed) + len(self.only_in_actual) + len(self.only_in_golden)
        summary = [f"FAIL: {failures} of {len(rows) - 1} tensors"] if failures else []
        return "\n\n".join([format_table(rows), *details, *summary])

    def to_json(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "tensors": {name: comparison.to_json() for name, comparison in self.tensors.items()},
            "only_in_actual": self.only_in_actual,
            "only_in_golden": self.only_in_golden,
        }


def compare_files(
    actual: SafetensorsFile,
    golden: SafetensorsFile,
    criterion: Criterion,
    benchmark: SafetensorsFile | None = None,
    dtype: DType | None = None,
    golden_dtype: DType | None = None,
) -> FileComparison:
    """Compare the tensors of two files, paired by name.

    The dtypes say what each file's unsigned integers encode.
    """
    ours, theirs = set(actual.names), set(golden.names)
    tensors: dict[str, Comparison] = {}
    for name in filter(theirs.__contains__, actual.names):
        one, other = actual.open(name, dtype), golden.open(name, golden_dtype)
        rival = benchmark and benchmark.open(name, dtype)
        try:
            tensors[name] = compare(one, other, criterion, benchmark=rival)
        except AscendError as error:
            raise AscendError(error.cause, error.place or one.place) from None
    return FileComparison(
        tensors,
        [name for name in actual.names if name not in theirs],
        [name for name in golden.names if name not in ours],
    )
