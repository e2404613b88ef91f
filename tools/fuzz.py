"""`ascend-fuzz`: search random graphs for one that a pass gets wrong."""

from __future__ import annotations

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ..formats.files import check_not_read, replacing
from ..numerics.errors import AscendError
from ..validation.fuzz import fuzz
from ..validation.fuzz.campaign import DEFAULT_SECONDS
from ..validation.fuzz.graphs import DIALECTS
from .command import (
    BAD_INPUT,
    MISMATCH,
    SUCCESS,
    Once,
    exit_with,
    new_parser,
    one_of,
    stopping_at_once,
)
from .hunt import run_hunt
from .progress import progress
from .run_arguments import check_seed

_EPILOG = """A fault is a crash, a hang, an ill-formed result, or one that breaks the contract.
The first one is reduced, and printed as a lit test that fails until the pass is mended.

The status is 1 for a fault, 2 if the passes changed no graph or the input is bad, and else 0.

examples:
  ascend-fuzz -p ascir-optimize --dialect ascir --seconds 30
  ascend-fuzz -p my-pass --dialect tile --count 2000 --seed 7 --reduce found.mlir
  ascend-fuzz -p my-pass --dialect tile --seeds tests/*.mlir
  ascend-fuzz --pypto --seconds 600 --reduce found.py"""


def _parser() -> argparse.ArgumentParser:
    purpose = "Try passes on random graphs, and reduce the first graph that one gets wrong."
    parser = new_parser("ascend-fuzz", purpose, _EPILOG)
    add = parser.add_argument
    add("-p", "--passes", action=Once, help="the pipeline to test; each pass is judged by itself")
    add("--pypto", action="store_true", help="test the installed pypto, on random kernels")
    add("--dialect", **one_of("dialect", list(DIALECTS)), help="that of the graphs")
    add(
        "--seconds",
        type=float,
        metavar="N",
        help=f"stop after so long (default: {DEFAULT_SECONDS})",
    )
    add("--count", type=int, metavar="N", help="stop after so many graphs, however long they take")
    add("--seed", type=int, default=0, metavar="N", help="a seed and a count repeat a run exactly")
    add(
        "--seeds",
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="try these graphs or lit tests and their mutants, in the place of new graphs",
    )
    add("--arch", help="2201, 3510, ...; by default the graphs are for several chips")
    add("--reduce", metavar="OUT", help="also write the reduced test to this file")
    return parser


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    options = _parser().parse_args(arguments)
    exit_with(lambda: _fuzz(options))


def _fuzz(options: argparse.Namespace) -> int:
    check_seed(options.seed)
    for name in ("seconds", "count"):
        if (limit := getattr(options, name)) is not None and not 0 < limit < math.inf:
            raise AscendError(f"--{name} must be a positive number, not {limit}")
    if options.reduce:
        check_not_read([options.reduce], options.seeds)
        if not Path(options.reduce).resolve().parent.is_dir():  # Say so before a long search.
            raise AscendError("its folder does not exist", options.reduce)
    if options.pypto:
        return _hunt(options)
    if options.passes is None or options.dialect is None:
        raise AscendError(f"give -p PIPELINE and --dialect {'|'.join(DIALECTS)}, or --pypto")
    with stopping_at_once(), progress("graphs", options.count) as advance:
        report = fuzz(
            options.passes,
            options.dialect,
            count=options.count,
            seconds=options.seconds,
            seed=options.seed,
            seeds=options.seeds,
            arch=options.arch,
            progress=lambda batch: advance(batch.graphs),
        )
    print(report)
    if not report.test:
        return SUCCESS if report.passed else BAD_INPUT
    if options.reduce:
        with replacing(options.reduce) as stream:
            stream.write(report.test.encode())
    return MISMATCH


def _hunt(options: argparse.Namespace) -> int:
    for name in ("passes", "dialect", "seeds"):
        if getattr(options, name) not in (None, []):
            raise AscendError(f"--{name} does not go with --pypto, which writes its own kernels")
    return run_hunt(
        seed=options.seed,
        count=options.count,
        seconds=options.seconds or (None if options.count else DEFAULT_SECONDS),
        arch=options.arch,
        reduce=options.reduce,
    )
