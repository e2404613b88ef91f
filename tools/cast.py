"""`ascend-cast`: convert a tensor file as an Ascend chip would, and report the error."""

import argparse
import json
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import NoReturn

import numpy as np

from ..formats.files import replacing
from ..formats.tensors import (
    MissingDType,
    SafetensorsFile,
    StoredTensor,
    is_archive,
    open_tensor,
    write_tensors,
)
from ..formats.tensors.safetensors import Plan, write_safetensors
from ..interpreters import cast
from ..numerics.dtypes import as_dtype
from ..numerics.errors import AscendError, unknown_name
from ..validation.compare import compare
from ..validation.compare.comparison import Comparison
from ..validation.compare.weights import FileComparison
from .command import SUCCESS, exit_with, new_parser

_EXAMPLES = """examples:
  ascend-cast weights.safetensors hif8.safetensors --to hif8 --saturate --only '*.weight'
  ascend-cast x.bin y.bin --dtype f32 --to f16 --mode trunc"""


def _parser() -> argparse.ArgumentParser:
    parser = new_parser(
        program="ascend-cast",
        description="Convert a tensor file as an Ascend chip would, and report the error.\n"
        "Of a whole safetensors file it converts the float tensors, and copies the others.",
        epilog=_EXAMPLES,
    )
    add = parser.add_argument
    add("source", metavar="SOURCE", help=".bin, .npy, or .safetensors (whole, or as FILE:NAME)")
    add("result", metavar="RESULT")
    add("--to", required=True, metavar="T", help="the dtype to convert to")
    add("--dtype", metavar="T", help="SOURCE's, if it does not say")
    add("--mode", default="none", help="rint, floor, ceil, round, trunc, odd or hybrid")
    saturate_help = "clamp on overflow (default: integers clamp, and floats do not)"
    add("--saturate", action=argparse.BooleanOptionalAction, help=saturate_help)
    add("--unit", default="aicore", help="aicore (the default), aicpu or operator")
    add("--arch", help="refuse a cast that this chip lacks")
    add("--only", action="append", metavar="PATTERN", help="convert just the tensors that match")
    add("--json", action="store_true", help="print the errors as JSON")
    return parser


def run(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    is_whole = is_archive(options.source) and is_archive(options.result)
    report = _convert_file(options) if is_whole else _convert_tensor(options)
    print(json.dumps(report.to_json(), indent=2) if options.json else report)
    outcomes = report.tensors.values() if isinstance(report, FileComparison) else [report]
    if options.saturate is None and (lost := sum(map(_overflows, outcomes))):
        advice = "the other figures leave them out, and --saturate clamps them"
        print(f"note: values that overflowed to inf or NaN: {lost}; {advice}", file=sys.stderr)
    return SUCCESS


def _overflows(outcome: Comparison) -> int:
    return min(outcome.errors.out_of_range, outcome.errors.unmatched_non_finite)


def _converted(tensor: StoredTensor, options: argparse.Namespace) -> tuple[np.ndarray, Comparison]:
    source = tensor.read()
    try:
        settings = {"unit": options.unit, "arch": options.arch}
        result = cast(source, options.to, options.mode, options.saturate, **settings)
        return result, compare(result, source, "none")
    except AscendError as error:
        raise AscendError(error.cause, tensor.place) from None


def _convert_tensor(options: argparse.Namespace) -> Comparison:
    if options.only:
        raise AscendError("--only needs a whole safetensors file on both sides")
    try:
        tensor = open_tensor(options.source, options.dtype)
    except MissingDType as error:
        raise AscendError(f"{error.cause}; pass --dtype", error.place) from None
    if options.dtype:
        tensor.require(as_dtype(options.dtype))
    result, errors = _converted(tensor, options)
    write_tensors([(options.result, tensor.name or "tensor", result)], [options.source])
    return errors


def _convert_file(options: argparse.Namespace) -> FileComparison:
    """One tensor at a time, so that the file may be larger than memory."""
    archive, target = SafetensorsFile(options.source), as_dtype(options.to)
    errors: dict[str, Comparison] = {}

    def convert(name: str, tensor: StoredTensor) -> np.ndarray:
        result, errors[name] = _converted(tensor, options)
        return result

    given = options.dtype and as_dtype(options.dtype)
    chosen = [
        name for name in archive.names if any(fnmatchcase(name, p) for p in options.only or ["*"])
    ]
    tensors = {name: archive.open(name, given) for name in chosen}
    floats = [name for name, tensor in tensors.items() if tensor.dtype.is_float]
    for pattern in options.only or ():
        if not any(fnmatchcase(name, pattern) for name in archive.names):
            raise AscendError(unknown_name("tensor", pattern, archive.names), archive.path)
        if not any(fnmatchcase(name, pattern) for name in floats):
            raise AscendError(f"it has no float tensor that matches '{pattern}'", archive.path)
    if not floats:
        raise AscendError("it has no float tensor", archive.path)
    if given and all(tensor.dtype is not given for tensor in tensors.values()):
        raise AscendError(f"--dtype is {given}, which none of its tensors can be", archive.path)
    plans: dict[str, Plan] = {
        name: (target, tensors[name].shape, partial(convert, name, tensors[name]))
        for name in floats
    }
    with replacing(options.result) as stream:
        write_safetensors(stream, plans, options.result, archive)
    return FileComparison({name: errors[name] for name in plans}, [], [])


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    exit_with(lambda: run(arguments))
