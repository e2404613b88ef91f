"""`ascend-compare`: judge a tensor file against a golden one."""

import argparse
import json
from collections.abc import Sequence
from typing import NoReturn

from ..formats.tensors import (
    MissingDType,
    SafetensorsFile,
    StoredTensor,
    file_format,
    is_archive,
    open_tensor,
    split_name,
)
from ..numerics.dtypes import DType, as_dtype
from ..numerics.errors import AscendError
from ..validation.compare import compare
from ..validation.compare.cast_explanation import CastExplanation, explain_cast
from ..validation.compare.comparison import Comparison
from ..validation.compare.weights import FileComparison, compare_files
from .command import MISMATCH, SUCCESS, exit_with, new_parser
from .criterion_options import add_criterion_options, chosen_criterion

_EXAMPLES = """examples:
  ascend-compare out.bin golden.bin --dtype f16 --shape 64,100 --criterion cann
  ascend-compare out.bin golden.npy --dtype bf16 --ulps 1
  ascend-compare quantised.safetensors weights.safetensors --criterion none
  ascend-compare y.bin x.bin --dtype f16 --golden-dtype f32 --explain-cast

exit status: 0 passed, 1 failed, 2 bad input"""


def _parser() -> argparse.ArgumentParser:
    parser = new_parser(
        program="ascend-compare",
        description="Compare a tensor with a golden one, and say where the errors lie.\n"
        "Reads raw .bin, PyPTO's .data, .npy, and .safetensors (whole, or as FILE:NAME).",
        epilog=_EXAMPLES,
    )
    parser.add_argument("actual", metavar="ACTUAL")
    parser.add_argument("golden", metavar="GOLDEN", help="it may have a wider dtype")
    parser.add_argument("--dtype", metavar="T", help="for files that do not say theirs")
    parser.add_argument("--golden-dtype", metavar="T", help="if GOLDEN's is another")
    parser.add_argument("--shape", metavar="M,N", help="for raw files; one extent may be -1")
    parser.add_argument(
        "--benchmark",
        metavar="FILE",
        help="another implementation's result, for the ratio criteria",
    )
    parser.add_argument(
        "--explain-cast",
        action="store_true",
        help="GOLDEN is the source of a cast: name the rounding and saturation that give ACTUAL",
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_criterion_options(parser)
    return parser


def run(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    outcome = _judge(options)
    print(json.dumps(outcome.to_json(), indent=2) if options.json else outcome)
    return SUCCESS if outcome.passed else MISMATCH


def _judge(options: argparse.Namespace) -> Comparison | FileComparison | CastExplanation:
    criterion = chosen_criterion(options)
    dtype, golden_dtype = (
        name and as_dtype(name) for name in (options.dtype, options.golden_dtype)
    )
    if options.explain_cast and (criterion.name != "bits" or options.benchmark):
        raise AscendError("--explain-cast compares bits, and takes no criterion or benchmark")
    if _are_whole_files(options.actual, options.golden):
        if options.explain_cast or options.shape:
            raise AscendError("--explain-cast and --shape need one tensor; choose it as FILE:NAME")
        files = (options.actual, options.golden, options.benchmark)
        actual, golden, benchmark = (path and SafetensorsFile(path) for path in files)
        return compare_files(actual, golden, criterion, benchmark, dtype, golden_dtype or dtype)
    actual, golden = _open_pair(options, dtype, golden_dtype)
    if options.explain_cast:
        return explain_cast(actual, golden)
    benchmark = options.benchmark and open_tensor(
        options.benchmark, actual.dtype, actual.shape, actual.name
    )
    return compare(actual, golden, criterion, benchmark=benchmark)


def _are_whole_files(*paths: str) -> bool:
    return all(map(is_archive, paths)) and any(len(SafetensorsFile(p).names) != 1 for p in paths)


def _open_pair(
    options: argparse.Namespace, dtype: DType | None, golden_dtype: DType | None
) -> tuple[StoredTensor, StoredTensor]:
    """What one file does not say about itself is taken from the other."""
    shape = _parse_shape(options.shape)
    name = split_name(options.actual)[1] or split_name(options.golden)[1]
    sides = [(options.actual, dtype), (options.golden, golden_dtype or dtype)]
    tensors: list[StoredTensor | None] = []
    for path, given in sides:
        try:
            tensors.append(open_tensor(path, given, shape, name))
        except MissingDType as error:
            if tensors == [None]:
                raise AscendError(f"{error.cause}; pass --dtype", options.actual) from None
            tensors.append(None)
    known = max(filter(None, tensors), key=lambda tensor: tensor.knows_shape)

    def complete(path: str, tensor: StoredTensor | None) -> StoredTensor:
        if tensor is not None and (tensor.knows_shape or not known.knows_shape):
            return tensor
        try:
            wanted = known.shape if known.knows_shape and file_format(path) == "raw" else shape
            return open_tensor(path, (tensor or known).dtype, wanted, name)
        except AscendError as error:
            hint = "check --dtype, --golden-dtype and --shape"
            raise AscendError(f"{error.cause}; {hint}", error.place) from None

    actual, golden = complete(options.actual, tensors[0]), complete(options.golden, tensors[1])
    if not known.knows_shape and actual.size != golden.size and golden_dtype is None:
        cause = f"it has {golden.nbytes} bytes and {actual.path} has {actual.nbytes}"
        raise AscendError(f"{cause}; if their dtypes differ, pass --golden-dtype", golden.path)
    for tensor, wanted in ((actual, dtype), (golden, golden_dtype)):
        if wanted is not None:
            tensor.require(wanted)
    return actual, golden


def _parse_shape(text: str | None) -> list[int] | None:
    if text is None:
        return None
    try:
        return [int(part) for part in text.strip("[]()").replace("x", ",").split(",") if part]
    except ValueError:
        raise AscendError(f"--shape takes whole numbers such as 64,100, not '{text}'") from None


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    exit_with(lambda: run(arguments))
