"""`ascend-diff`: which pass changed the values, and was it entitled to?"""

from __future__ import annotations

import argparse
import glob
import json
import os
import sys
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from ..formats.files import check_not_read, replacing
from ..numerics.architectures import as_architecture
from ..numerics.errors import AscendError
from ..transforms.base import Contract
from ..transforms.pipelines import parse_passes
from ..validation.diff.finding import Verdict
from ..validation.diff.judge import judge
from ..validation.diff.page import section, to_html
from ..validation.diff.plans import Plan, file_plan, folder_plan, pipeline_plan
from ..validation.diff.report import Json, Result, to_json, to_text
from ..validation.diff.runner import for_each_step
from ..validation.diff.settings import Given
from ..validation.diff.shrinking import reduced_test
from ..validation.diff.steps import Step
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
from .diff_inputs import Inputs
from .progress import progress
from .run_arguments import (
    check_seed,
    parse_bindings,
    paths_in,
)

_CONTRACTS = list(map(str, Contract))
_EPILOG = """verdicts:
  identical   the same bits: proved for all values, or else on every input tried
  by-design   different, and the step's contract explains every bit
  wrong       different in another way
  unchecked   the reason is given

The status is 1 if a step is wrong or the first graph is at fault, else 2 if a step is
unchecked or the input is bad, else 0.

examples:
  ascend-diff output/                               every pass of a PyPTO or autofuse run
  ascend-diff asc_graph.py -p ascir-optimize --html report.html
  ascend-diff before.json after.json --contract excess-precision --reduce small.mlir"""


def _parser() -> argparse.ArgumentParser:
    purpose = "Find the pass that changed a graph's values, and say if it was entitled to."
    parser = new_parser("ascend-diff", purpose, _EPILOG)
    add = parser.add_argument
    add("source", help="a graph, - for stdin, or a folder of dumps")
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
    add(
        "--function",
        action="append",
        help="the function to check, or one for each of two graphs; in a folder, part of its name",
    )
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
    add("--strict", action="store_true", help="exit with 1 unless every step is proved identical")
    add("--all", action="store_true", help="also list the steps that are proved identical")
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


class _Outcome(NamedTuple):
    """What a worker sends back of a step."""

    row: Json
    section: str
    notes: list[list[str]]


def _diff(options: argparse.Namespace) -> int:
    _check_targets(options)
    bindings, loop = parse_bindings(options.bind)
    inputs = Inputs(options.input, [*bindings, *loop.ranges])
    given = Given(bindings, loop, inputs.of_graph, options.seed, inputs.of_program)

    def result_of(step: Step) -> Result:
        with reporting("a step", options.source):
            return Result.of(step, judge(step, given, exhaustive=options.exhaustive))

    def outcome_of(step: Step) -> _Outcome:
        row = (result := result_of(step)).to_json()
        return _Outcome(row, section(row, result) if options.html else "", inputs.notes)

    with stopping_at_once():
        with reporting("a step", options.source):
            plan = _plan(options, given)
        with progress("steps", len(plan.steps)) as advance:
            outcomes = for_each_step(plan.steps, outcome_of, advance)
    notes = [each for outcome in outcomes for each in outcome.notes]
    for note in notes[0] if notes and all(notes) else ():
        print(f"note: {note}", file=sys.stderr)
    pairs = zip(plan.steps, outcomes, strict=True)
    shown = [(step, each) for step, each in pairs if not step.lone_dump or "faults" in each.row]
    report = to_json([each.row for _, each in shown], plan.faults)
    print(json.dumps(report, indent=2) if options.json else to_text(report, options.all))
    if options.html:
        _write(options.html, to_html(report, [x.section for _, x in shown], options.source))
    if options.reduce and (changes := [x for x in shown if "counterexample" in x[1].row]):
        step, _ = min(changes, key=lambda change: change[1].row["verdict"] != Verdict.WRONG)
        _write(options.reduce, reduced_test(result_of(step), given))
    elif options.reduce:
        print(f"{options.reduce}: not written, as no input shows a change", file=sys.stderr)
    return _status(report, options.strict)


def _write(path: str, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode(errors="backslashreplace"))


def _status(report: Json, is_strict: bool) -> int:
    verdicts = {each["verdict"] for each in report["steps"]}
    is_unproved = any(x["verdict"] == Verdict.IDENTICAL and not x["proof"] for x in report["steps"])
    is_lax = Verdict.BY_DESIGN in verdicts or is_unproved
    if Verdict.WRONG in verdicts or report["first_graph_faults"] or (is_strict and is_lax):
        return MISMATCH
    return BAD_INPUT if Verdict.UNCHECKED in verdicts else SUCCESS


def _check_targets(options: argparse.Namespace) -> None:
    targets = [each for each in (options.html, options.reduce) if each]
    if len(set(map(os.path.realpath, targets))) < len(targets):
        raise AscendError("it would be written twice; choose another name", options.html)
    dumps = glob.iglob("**/*.json", root_dir=options.source, recursive=True) if targets else ()
    sources = [options.source, options.other or "", *paths_in(options.input, options.bind)]
    check_not_read(targets, [*sources, *(os.path.join(options.source, each) for each in dumps)])
    check_seed(options.seed)


def _plan(options: argparse.Namespace, given: Given) -> Plan:
    if options.source != "-":
        os.stat(options.source)
    if options.arch:
        as_architecture(options.arch)
    is_folder, functions = os.path.isdir(options.source), options.function or [None]
    if is_folder + bool(options.other) + bool(options.passes) != 1:
        raise AscendError("give a graph and -p PIPELINE, or two graphs, or one folder of dumps")
    if len(functions) > 1 + bool(options.other):
        raise AscendError("--function goes once, or once for each of two graphs")
    if options.other:
        paths, contracts = [options.source, options.other], list(map(Contract, options.contract))
        return file_plan(paths, contracts, options.arch, functions, given)
    if options.contract:
        raise AscendError("--contract is for two graphs; each pass has a contract of its own")
    if is_folder:
        return folder_plan(options.source, options.arch, functions[0], given)
    if not (passes := parse_passes(options.passes)):
        raise AscendError("the pipeline has no passes")
    return pipeline_plan(options.source, passes, options.arch, functions[0], given)
