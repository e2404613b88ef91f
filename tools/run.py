"""`ascend-run`: run a graph, and print, save, check or trace its outputs."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from ..formats import extension_of, graph_file, load, loads
from ..formats.files import NEEDS_PROGRAM, check_not_read, read_stream
from ..formats.tensors import StoredTensor, file_format, is_archive, open_tensor, write_tensors
from ..formats.tensors.fractal import read_nz, to_nz
from ..formats.tensors.literals import is_literal, parse_literal
from ..interpreters import Kernel, prepare
from ..interpreters.kernel import ENGINES, ON_UNDEFINED
from ..interpreters.parameters import Parameter
from ..numerics.dtypes import DType, as_dtype
from ..numerics.errors import AscendError
from ..transforms.pipelines import apply_pipeline
from ..validation.compare import check_comparable, compare
from ..validation.compare.comparison import Comparison
from ..validation.compare.criteria import Criterion
from ..validation.printing import format_tensor
from ..validation.runs import Run, Sweep
from ..validation.runs.trace import trace
from .command import (
    MISMATCH,
    SUCCESS,
    Once,
    exit_with,
    new_parser,
    one_of,
    reporting,
    stopping_at_once,
)
from .criterion_options import add_criterion_options, chosen_criterion
from .program_options import add_program_options, program_options
from .run_arguments import (
    assign,
    check_named,
    check_seed,
    listing_unbound,
    measured_arguments,
    own_iterators,
    parse_bindings,
    parse_shapes,
    paths_in,
    split_inputs,
    unused_bindings,
)
from .run_inputs import blame_short_input, bound_run, holds_device_bytes, is_fill, shape_in
from .universe import load as imported

_EPILOG = """Give --input, --output, --expect and --check once per tensor, in the graph's order
or as NAME=FILE. A file is raw .bin, .npy or .safetensors, and one .safetensors can hold them all.
Values can stand in for a file: [[1.5, nan], [-0.0, 0x7bff]], or one number to fill an input.

examples:
  ascend-run output/ --input all.safetensors --output result.safetensors
  ascend-run graph.mlir --bind s0=4 --input 'x=[1, 2.5, -inf, 0x7bff]'
  ascend-run dump.json --bind i=0:3 --input a.bin --input b.bin --output out.bin
  ascend-run asc_graph.py --input x.bin --check y_npu.bin --criterion cann
  ascend-run dump.json -p tile-auto-cast --trace --rank-errors

exit status: 0 success, 1 a comparison failed or the program is at fault, 2 bad input"""


def _parser() -> argparse.ArgumentParser:
    parser = new_parser(
        program="ascend-run",
        description="Run a graph, and print, save, check or trace its outputs.",
        epilog=_EPILOG,
    )
    add = parser.add_argument
    add("file", metavar="FILE", help=".mlir, PyPTO .json or folder, AscIR .py or .txt; - for MLIR")
    add("-p", "--passes", action=Once, default="", metavar="PIPELINE", help="passes to apply first")
    add("--arch", help="2201, 3510, ...; replaces the one in the file")
    add("--function", metavar="NAME", help="the graph to run, if there are several")
    add("--engine", default="auto", metavar="|".join(ENGINES))
    many: dict[str, Any] = {"action": "append", "default": [], "metavar": "FILE"}
    bind_help = "a size, a list or a tensor file; BEGIN:END[:STEP] runs a loop body once per value"
    add("--bind", action="append", default=[], metavar="NAME=VALUE", help=bind_help)
    add("--input", **many, help="an input, or 'random', as all are without this option")
    shape_help = "the dynamic extents of an input or an output, where no file tells them"
    add("--shape", action="append", default=[], metavar="NAME=D0,D1", help=shape_help)
    undefined_help = "if an output depends on padding or on memory that nothing wrote"
    add("--undefined", **one_of("treatment", ON_UNDEFINED), default="error", help=undefined_help)
    add("--seed", type=int, default=0, metavar="N", help="for random inputs")
    add("--output", **many, help="save an output")
    add("--bits", action="store_true", help="print encodings in hexadecimal")
    add("--whole", action="store_true", help="print large tensors in full")
    add("--json", action="store_true", help="print comparisons and the trace as JSON")
    add("--no-check", action="store_true", help="run a program that has a race or a wrong address")
    add_program_options(parser)

    add = parser.add_argument_group("checking").add_argument
    add("--expect", **many, help="a golden result: judge the graph's output by it")
    add("--golden-dtype", metavar="T", help="that of raw --expect files, if it is wider")
    add("--check", **many, help="a kernel's result: judge it by the graph's output")
    reference_help = "how --check runs the graph (default: f64 for CANN's criteria and the ratios)"
    add("--reference", **one_of("reference", ("graph", "f64")), help=reference_help)
    add_criterion_options(parser)

    add = parser.add_argument_group("tracing").add_argument
    add(
        "--trace", action="store_true", help="each value's range, NaNs, overflows and integer wraps"
    )
    add("--trace-values", action="store_true", help="print every intermediate")
    add("--trace-file", metavar="FILE", help="save every intermediate in a .safetensors file")
    add("--rank-errors", action="store_true", help="the ops that add most error against f64")
    return parser


def run(arguments: Sequence[str] | None = None) -> int:
    """Run `ascend-run` on a command line, and return its status. Bad input raises `AscendError`."""
    options = _parser().parse_args(arguments)
    criterion = chosen_criterion(options)
    _check_options(options, criterion)
    job, sources = _prepare(options)
    _check_machine(options, job)
    outputs = job.kernel.outputs
    saved = assign("--output", options.output, outputs)
    with listing_unbound(job.kernel, job.loop):
        try:
            with stopping_at_once():
                results = job.outputs()
        except AscendError:
            blame_short_input(job, sources)
            raise
    with stopping_at_once():
        comparisons = dict(_comparisons(options, criterion, job, results))
    targets = [_target(path, outputs[n], results[n]) for n, path in saved.items()]
    passed = all(each.passed for each in comparisons.values())
    report = {"passed": passed, "outputs": {n: each.to_json() for n, each in comparisons.items()}}
    sections: list[str] = []

    def show(name: str, array: np.ndarray) -> str:
        return format_tensor(name, array, bits=options.bits, whole=options.whole)

    if _wants_trace(options):
        keep_values = bool(options.trace_values or options.trace_file)
        with stopping_at_once():
            traced = trace(job, keep_values=keep_values, against_f64=options.rank_errors)
        report["trace"] = traced.to_json()
        if options.trace_file:
            targets += [(options.trace_file, *each) for each in traced.values.items()]
        if options.trace_values:
            sections.append("\n".join(show(*each) for each in traced.values.items()))
        if options.trace:
            sections.append(traced.table())
        if options.rank_errors:
            sections.append(traced.ranking())
    if comparisons:
        sections.append("\n".join(f"{name}: {each}" for name, each in comparisons.items()))
    elif not (targets or sections):
        sections.append("\n".join(map(show, (each.name for each in outputs), results)))
    write_tensors(targets, paths_in(options.input, options.expect, options.check, options.bind))
    if options.json or sections:
        print(json.dumps(report, indent=2) if options.json else "\n\n".join(sections))
    if not passed and outputs and job.inputs and not options.input:
        print("note: there was no --input, so the inputs were random", file=sys.stderr)
    return SUCCESS if passed else MISMATCH


def _target(path: str, output: Parameter, result: np.ndarray) -> tuple[str, str, np.ndarray]:
    return path, output.name, to_nz(result) if holds_device_bytes(output, path) else result


def _check_machine(options: argparse.Namespace, job: Run) -> None:
    """Refuse a final program that has a race or a wrong address, since its values would mislead."""
    path = graph_file(options.file, options.arch)
    is_pass_dump = os.path.basename(path).startswith(("Before_", "After_"))
    if options.no_check or options.stage or extension_of(path) != "json" or is_pass_dump:
        return
    guard_of = imported("validation.machine:guard_of")  # Other runs start faster without it.
    guard = guard_of(path, options.arch, "--no-check gives the values of its graph regardless")
    arrays = dict(zip((each.name for each in job.kernel.inputs), job.inputs, strict=True))
    for note in guard.require_sound(arrays, job.kernel.bindings):
        print(f"note: {note}", file=sys.stderr)


def _wants_trace(options: argparse.Namespace) -> bool:
    return any((options.trace, options.trace_values, options.trace_file, options.rank_errors))


def _check_options(options: argparse.Namespace, criterion: Criterion) -> None:
    if options.expect and options.check:
        raise AscendError("give --expect or --check, not both")
    if options.reference and not options.check:
        raise AscendError("--reference says how --check runs the graph, and there is no --check")
    if options.golden_dtype and not options.expect:
        raise AscendError("--golden-dtype is the dtype of --expect, and there is no --expect")
    if options.json and options.trace_values:
        raise AscendError("--json cannot print --trace-values; save them with --trace-file")
    prints_outputs = not (
        options.output or options.expect or options.check or _wants_trace(options)
    )
    if (options.bits or options.whole) and not (prints_outputs or options.trace_values):
        raise AscendError("--bits and --whole are for printed tensors, and none is printed")
    written = paths_in(options.output, [options.trace_file or ""])
    check_not_read(
        written, [graph_file(options.file, options.arch), *paths_in(options.expect, options.check)]
    )
    if (options.criterion or criterion.name != "bits") and not (options.expect or options.check):
        raise AscendError("a criterion needs something to compare: --expect or --check")
    if options.json and not (options.expect or options.check or _wants_trace(options)):
        raise AscendError("--json needs something to report: --expect, --check or a trace")
    if criterion.needs_benchmark and (options.expect or options.reference == "graph"):
        raise AscendError(f"criterion '{criterion.name}' needs --check, with the f64 reference")
    if options.trace_file and not is_archive(options.trace_file):
        raise AscendError("--trace-file must be a .safetensors file", options.trace_file)
    check_seed(options.seed)


def _prepare(options: argparse.Namespace) -> tuple[Run, dict[int, str]]:
    """Return the run, and what the user gave for each input, by its position."""
    bindings, loop = parse_bindings(options.bind)
    if options.file == "-":
        if options.arguments or options.stage:
            raise AscendError(NEEDS_PROGRAM, "stdin")
        module = loads(read_stream(sys.stdin.buffer, "stdin"), name="stdin", arch=options.arch)
    else:
        module = load(options.file, arch=options.arch, **program_options(options))
    with reporting("the pipeline", options.file):
        module = apply_pipeline(module, options.passes)
    settings = {name: getattr(options, name) for name in ("engine", "function", "undefined")}
    kernel = prepare(module, bindings=bindings, **settings)
    integers = {x.name for x in kernel.inputs if x.shape == () and x.dtype.is_integer}
    if swept := sorted(integers & loop.ranges.keys()):
        raise AscendError(f"'{swept[0]}' is an argument, so --bind takes no range for it")
    arguments = {name: x for name, x in bindings.items() if name in integers and type(x) is int}
    sizes = [name for name in (*bindings, *loop.ranges) if name not in arguments]
    for note in unused_bindings(kernel, sizes):
        print(f"note: {note}", file=sys.stderr)
    loop = Sweep({name: x for name, x in loop.ranges.items() if name not in own_iterators(kernel)})
    names, measured = [each.name for each in kernel.inputs], measured_arguments(kernel)
    others = {*measured, *(x for x in options.arguments or () if "=" not in x)}.difference(names)
    given, files = split_inputs(options.input, others)
    check_named(kernel, given)
    given += (f"{name}={value}" for name, value in arguments.items())
    sources = assign("--input", given, kernel.inputs, complete=bool(options.input))
    shapes = _golden_shapes(options, kernel) | parse_shapes(options.shape, {*names, *others})
    with listing_unbound(kernel, loop):
        return bound_run(kernel, loop, sources, files, shapes, options.seed), sources


def _golden_shapes(options: argparse.Namespace, kernel: Kernel) -> dict[str, tuple[int, ...]]:
    """Return the shapes that the files to compare with give to outputs with dynamic extents."""
    open_ended = {x.name for x in kernel.inputs if x.is_optional and None in (x.shape or ())}
    option = "--expect" if options.expect else "--check"
    files = assign(option, options.expect or options.check, kernel.outputs) if open_ended else {}
    dtype = options.golden_dtype and as_dtype(options.golden_dtype)
    return {
        output.name: shape_in(replace(output, dtype=dtype or output.dtype), text)
        for n, text in files.items()
        if (output := kernel.outputs[n]).name in open_ended and not is_fill(text)
    }


def _comparisons(
    options: argparse.Namespace, criterion: Criterion, job: Run, results: list[np.ndarray]
) -> Iterator[tuple[str, Comparison]]:
    outputs = job.kernel.outputs
    golden_dtype = options.golden_dtype and as_dtype(options.golden_dtype)
    for n, text in assign("--expect", options.expect, outputs).items():
        golden = _counterpart(text, outputs[n], results[n], golden_dtype or outputs[n].dtype)
        if golden_dtype and isinstance(golden, StoredTensor):
            golden.require(golden_dtype)
        yield outputs[n].name, compare(results[n], golden, criterion)
    if not options.check:
        return
    is_wide = options.reference == "f64" if options.reference else criterion.wants_wide_golden
    goldens = job.wide_outputs() if is_wide else results
    for n, text in assign("--check", options.check, outputs).items():
        actual = _counterpart(text, outputs[n], results[n], outputs[n].dtype)
        golden = goldens[n] if outputs[n].dtype.is_float else results[n]
        benchmark = results[n] if criterion.needs_benchmark else None
        outcome = compare(actual, golden, criterion, benchmark=benchmark)
        if not outcome.passed and golden is not results[n] and benchmark is None:
            outcome.notes.extend(_blame_the_graph(actual, results[n], golden, criterion))
        yield outputs[n].name, outcome


def _blame_the_graph(
    actual: np.ndarray | StoredTensor, result: np.ndarray, golden: np.ndarray, criterion: Criterion
) -> Iterator[str]:
    """Yield notes if the graph itself fails against f64, as any faithful kernel then must."""
    if not compare(result, golden, criterion).passed:
        yield "the graph fails too in its own dtypes; --rank-errors shows where it loses"
        if compare(actual, result, "bits").passed:
            yield "the file has exactly the graph's bits, so it passes under --reference graph"


def _counterpart(
    text: str, output: Parameter, result: np.ndarray, dtype: DType
) -> np.ndarray | StoredTensor:
    """Return the tensor that the user gave for an output. For AscIR it may have any shape."""
    if is_literal(text):
        array = parse_literal(text, dtype)
        return array if array.ndim else np.broadcast_to(array, result.shape)
    try:
        if holds_device_bytes(output, text):
            return read_nz(text, dtype, result.shape)
        is_free = output.shape is None and file_format(text) != "raw"
        tensor = open_tensor(text, dtype, None if is_free else result.shape, output.name)
        check_comparable(result, tensor, "file")
        return tensor
    except AscendError as error:
        cause = f"{error.cause} (for output '{output.name}')"
        raise AscendError(cause, error.place or text) from None


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run `ascend-run` on a command line, and exit with its status."""
    exit_with(lambda: run(arguments))
