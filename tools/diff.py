"""`ascend-diff`: which pass changed the values, and was it entitled to?"""

from __future__ import annotations

import argparse
import glob
import json
import os
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, NoReturn

import numpy as np

from ..formats import load
from ..formats.files import check_not_read, replacing
from ..numerics.architectures import as_architecture
from ..numerics.errors import AscendError, unknown_name
from ..transforms.base import Contract
from ..transforms.pipelines import parse_passes
from ..validation.diff.finding import Verdict
from ..validation.diff.graphs import Graph
from ..validation.diff.judge import judge
from ..validation.diff.page import section, to_html
from ..validation.diff.report import Json, Result, to_json, to_text
from ..validation.diff.runner import for_each_step
from ..validation.diff.settings import Given
from ..validation.diff.shrinking import reduced_test
from ..validation.diff.steps import Plan, Step, file_plan, folder_plan, pipeline_plan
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
from .run_arguments import (
    assign,
    check_seed,
    is_archive,
    parse_bindings,
    paths_in,
    split_inputs,
    unused_bindings,
)
from .run_inputs import RANDOM, is_fill, looked_into, read_input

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


def _diff(options: argparse.Namespace) -> int:
    _check_targets(options)
    unused = list[list[str]]()
    given = _given(options, unused)
    results: dict[int, Result] = {}

    def work(step: Step) -> _Outcome:
        with reporting("a step", options.source):
            result = Result.of(step, judge(step, given, exhaustive=options.exhaustive))
            row = result.to_json()
            if options.reduce and result.evidence:
                results[id(step)] = result
            return _Outcome(row, section(row, result) if options.html else "", unused[:])

    with stopping_at_once():
        with reporting("a step", options.source):
            plan = _plan(options, given)
            steps = list(plan.steps)
        with _progress(len(steps)) as advance:
            done = for_each_step(steps, work, advance)
    # A step that looks at a lone dump is reported only for a fault.
    kept = [n for n, x in enumerate(steps) if not x.lone_dump or "faults" in done[n].row]
    notes = [*unused, *(each for outcome in done for each in outcome.unused)]
    for note in notes[0] if notes and all(notes) else ():
        print(f"note: {note}", file=sys.stderr)
    report = to_json([done[n].row for n in kept], plan.faults)
    print(json.dumps(report, indent=2) if options.json else to_text(report, options.all))
    texts: dict[str, str] = {}
    if options.html:
        texts[options.html] = to_html(report, [done[n].section for n in kept], options.source)
    if options.reduce and (changes := [n for n in kept if "counterexample" in done[n].row]):
        step = steps[min(changes, key=lambda n: done[n].row["verdict"] != Verdict.WRONG)]
        if id(step) not in results:  # A worker has judged it.
            work(step)
        texts[options.reduce] = reduced_test(results[id(step)], given)
    elif options.reduce:
        print(f"{options.reduce}: not written, as no values differ", file=sys.stderr)
    for path, text in texts.items():
        with replacing(path) as stream:
            stream.write(text.encode(errors="backslashreplace"))
    return _status(report, options.strict)


class _Outcome(NamedTuple):
    """What a worker sends back of a step."""

    row: Json
    section: str
    unused: list[list[str]]


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], object]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=" steps", leave=False) as bar:
        yield bar.update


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
        return file_plan(paths, contracts, options.arch, [functions[0], functions[-1]], given)
    if options.contract:
        raise AscendError("--contract is for two graphs; each pass has a contract of its own")
    if is_folder:
        return folder_plan(options.source, options.arch, functions[0], given)
    if not (passes := parse_passes(options.passes)):
        raise AscendError("the pipeline has no passes")
    module = load(options.source, arch=options.arch)
    return pipeline_plan(module, passes, functions[0], given, options.source)


def _given(options: argparse.Namespace, unused: list[list[str]]) -> Given:
    """For each graph that is checked, `unused` gets notes on the bindings that it ignores."""
    bindings, loop = parse_bindings(options.bind)
    known: dict[tuple[object, ...], dict[int, np.ndarray]] = {}
    of_program: set[str] = set()

    def arguments(names: Collection[str], measured: Collection[str]) -> dict[str, np.ndarray]:
        others, files = split_inputs(options.input, names)
        if by_position := [each for each in others if not is_archive(each)]:
            if "=" in (first := by_position[0]) and not os.path.exists(first):
                raise AscendError(unknown_name("argument", first.partition("=")[0], sorted(names)))
            if measured:
                raise AscendError("name each input of this kernel, as in --input NAME=FILE")
            return {}
        of_program.update(names)
        tensors = {
            name: text for name, text in files.items() if text != RANDOM and not is_fill(text)
        }
        return looked_into(list(measured), tensors, {})

    def inputs(graph: Graph) -> dict[int, np.ndarray]:
        parameters = graph.kernel.inputs
        if (key := tuple(parameters)) not in known:
            unused.append(unused_bindings(graph.kernel, [*bindings, *loop.ranges]))
            if of_program:  # A body takes only some of the kernel's arguments.
                files = split_inputs(options.input, of_program)[1]
                sources = {n: files[x.name] for n, x in enumerate(parameters) if x.name in files}
            else:
                sources = assign("--input", options.input, parameters, complete=False)
            arrays = {n: read_input(parameters[n], text) for n, text in sources.items()}
            known[key] = {n: x for n, x in arrays.items() if x is not None}
        return known[key]

    return Given(bindings, loop, inputs, options.seed, arguments)
