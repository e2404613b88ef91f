"""`ascend-diff`: which pass changed the values, and was it entitled to?"""

from __future__ import annotations

import argparse
import glob
import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import NoReturn

import numpy as np

from ..formats import load
from ..formats.files import check_not_read, replacing
from ..numerics.architectures import as_architecture
from ..numerics.errors import AscendError
from ..transforms.base import Contract
from ..transforms.pipelines import parse_passes
from ..validation.diff.graphs import Graph
from ..validation.diff.judge import Verdict, judge
from ..validation.diff.page import to_html
from ..validation.diff.report import Result, to_json, to_text
from ..validation.diff.shrinking import reduced_test
from ..validation.diff.steps import Step, file_step, folder_steps, pipeline_steps
from ..validation.diff.trials import Given
from .command import (
    BAD_INPUT,
    MISMATCH,
    SUCCESS,
    Once,
    exit_with,
    new_parser,
    one_of,
    reporting,
    stopping_at_once,
)
from .run_arguments import assign, check_seed, parse_bindings, paths_in, unused_bindings
from .run_inputs import read_input

_CONTRACTS = list(map(str, Contract))
_EPILOG = """verdicts:
  identical   the same graph, or the same bits on every input tried
  by-design   different, and the step's contract explains every bit
  wrong       different in another way
  unchecked   the reason is given

The status is 1 if a step is wrong, else 2 if one is unchecked or the input is bad, else 0.

examples:
  ascend-diff output/                               every pass of a PyPTO or autofuse run
  ascend-diff asc_graph.py -p ascir-optimize --html report.html
  ascend-diff before.json after.json --contract excess-precision --reduce small.mlir"""


def _parser() -> argparse.ArgumentParser:
    purpose = "Find the pass that changed a graph's values, and say if it was entitled to."
    parser = new_parser("ascend-diff", purpose, _EPILOG)
    add = parser.add_argument
    add("source", help="a graph, or a folder of dumps")
    add("other", nargs="?", help="a second graph, to compare with the first")
    add("-p", "--passes", action=Once, help="a pipeline to apply to the graph, pass by pass")
    add(
        "--contract",
        action="append",
        default=[],
        **one_of("contract", _CONTRACTS),
        help="what the second graph may do (default: exact); repeat it to allow both",
    )
    add("--arch", help="2201, 3510, ...; dumps do not record it")
    add("--function", help="the function to check; in a folder, part of its name")
    add(
        "--bind",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="fix a size or an iterator, as in ascend-run; the others take several values",
    )
    add(
        "--input",
        action="append",
        default=[],
        metavar="[NAME=]FILE",
        help="fix an input, as in ascend-run; the others are generated",
    )
    add("--seed", type=int, default=0, help="of the generated inputs")
    add(
        "--exhaustive",
        action="store_true",
        help="try every input of an elementwise graph with up to 32 input bits",
    )
    add("--strict", action="store_true", help="exit with 1 on a change by design too")
    add("--json", action="store_true", help="print the verdicts and details as JSON")
    add("--html", metavar="OUT.html", help="write a page with pictures")
    add(
        "--reduce",
        metavar="OUT.mlir",
        help="write the first wrong step, or else the first change, as a small lit test",
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    options = _parser().parse_intermixed_args(arguments)
    exit_with(lambda: _diff(options))


def _diff(options: argparse.Namespace) -> int:
    _check_targets(options)
    unused = list[list[str]]()
    steps, given = _steps(options), _given(options, unused)
    total = f" of {len(steps)}" if isinstance(steps, list) else ""
    results: list[Result] = []
    try:
        with stopping_at_once(), reporting("a step", options.source):
            for number, step in enumerate(steps, 1):
                _progress(f"step {number}{total}")
                results.append(Result.of(step, judge(step, given, exhaustive=options.exhaustive)))
    finally:
        _progress("")
    for note in unused[0] if unused and all(unused) else ():
        print(f"note: {note}", file=sys.stderr)
    report = to_json(results)
    print(json.dumps(report, indent=2) if options.json else to_text(report))
    _write_files(options, results, given)
    verdicts = {each.finding.verdict for each in results}
    if Verdict.WRONG in verdicts or (options.strict and Verdict.BY_DESIGN in verdicts):
        return MISMATCH
    return BAD_INPUT if Verdict.UNCHECKED in verdicts else SUCCESS


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


def _check_targets(options: argparse.Namespace) -> None:
    targets = [each for each in (options.html, options.reduce) if each]
    if len(set(map(os.path.realpath, targets))) < len(targets):
        raise AscendError("it would be written twice; choose another name", options.html)
    dumps = glob.iglob("**/*.json", root_dir=options.source, recursive=True) if targets else ()
    sources = [options.source, options.other or "", *paths_in(options.input, options.bind)]
    check_not_read(targets, [*sources, *(os.path.join(options.source, each) for each in dumps)])
    check_seed(options.seed)


def _steps(options: argparse.Namespace) -> Iterable[Step]:
    os.stat(options.source)
    if options.arch:
        as_architecture(options.arch)
    is_folder = os.path.isdir(options.source)
    if is_folder + bool(options.other) + bool(options.passes) != 1:
        raise AscendError("give a graph and -p PIPELINE, or two graphs, or one folder of dumps")
    if options.other:
        contracts = list(map(Contract, options.contract))
        return [
            file_step([options.source, options.other], contracts, options.arch, options.function)
        ]
    if options.contract:
        raise AscendError("--contract is for two graphs; each pass has a contract of its own")
    if is_folder:
        return folder_steps(options.source, options.arch, options.function)
    if not (passes := parse_passes(options.passes)):
        raise AscendError("the pipeline has no passes")
    return pipeline_steps(load(options.source, arch=options.arch), passes, options.function)


def _given(options: argparse.Namespace, unused: list[list[str]]) -> Given:
    """For each graph that is checked, `unused` gets notes on the bindings that it ignores."""
    bindings, loop = parse_bindings(options.bind)
    known: dict[tuple[object, ...], dict[int, np.ndarray]] = {}

    def inputs(graph: Graph) -> dict[int, np.ndarray]:
        parameters = graph.kernel.inputs
        if (key := tuple(parameters)) not in known:
            unused.append(unused_bindings(graph.kernel, [*bindings, *loop.ranges]))
            sources = assign("--input", options.input, parameters, complete=False)
            arrays = {n: read_input(parameters[n], text) for n, text in sources.items()}
            known[key] = {n: x for n, x in arrays.items() if x is not None}
        return known[key]

    return Given(bindings, loop, inputs, options.seed)


def _write_files(options: argparse.Namespace, results: list[Result], given: Given) -> None:
    texts: dict[str, str] = {}
    if options.html:
        texts[options.html] = to_html(results, options.source)
    if options.reduce:
        changes = [each for each in results if each.evidence]
        if changes:
            first = min(changes, key=lambda each: each.finding.verdict is not Verdict.WRONG)
            texts[options.reduce] = reduced_test(first, given)
        else:
            print(f"{options.reduce}: not written, as no values differ", file=sys.stderr)
    for path, text in texts.items():
        with replacing(path) as stream:
            stream.write(text.encode(errors="backslashreplace"))
