"""`ascend-check`: the addresses and the synchronisation of a kernel that pypto has compiled."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from xdsl.dialects.builtin import ModuleOp

from ..dialects.ascend.attributes import architecture_of
from ..dialects.machine.ops import CallOp, LeafOp
from ..dialects.symbols import ARG_PREFIX, Symbols
from ..formats import load, loads
from ..formats.files import check_not_read, read_stream, replacing
from ..formats.pypto.folders import latest_dumps
from ..numerics.errors import AscendError, unknown_name
from ..transforms.machine.check import NOTHING_TO_CHECK, check
from ..validation.machine.page import to_html
from ..validation.machine.report import CLEAN, FAULTY, to_json, to_text
from .command import BAD_INPUT, MISMATCH, SUCCESS, exit_with, new_parser, stopping_at_once
from .run_arguments import parse_bindings, parse_shapes, paths_in, split_inputs
from .run_inputs import looked_into

_EPILOG = """examples:
  ascend-check output/
  ascend-check output/ --input all.safetensors --html memory.html
  ascend-check racy.mlir --json

exit status: 0 clean, 1 a fault was found, 2 bad input or a leaf that cannot be checked"""


def _parser() -> argparse.ArgumentParser:
    parser = new_parser(
        program="ascend-check",
        description="Find races, lost flags and overwritten memory in a compiled PyPTO kernel.",
        epilog=_EPILOG,
    )
    add = parser.add_argument
    add(
        "file",
        metavar="FILE",
        help="a dump folder, program.json, a late dump, or .mlir; - for MLIR",
    )
    add("--arch", help="2201, 3510, ...; by default that which the folder's passes tell, or 2201")
    add("--json", action="store_true", help="print the report as JSON")
    add("--html", metavar="OUT.html", help="draw each memory as address against time")
    sizes = parser.add_argument_group("the sizes of a run; others are taken at their largest")
    add = sizes.add_argument
    many: dict[str, Any] = {"action": "append", "default": []}
    add("--input", **many, metavar="NAME=FILE", help="an argument, or a .safetensors with several")
    add("--shape", **many, metavar="NAME=D0,D1", help="the shape of an argument")
    add("--bind", **many, metavar="NAME=VALUE", help="a size, such as an iterator")
    return parser


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run `ascend-check` on a command line, and exit with its status."""
    options = _parser().parse_args(arguments)
    exit_with(lambda: _check(options))


def _check(options: argparse.Namespace) -> int:
    paths = latest_dumps(options.file) if os.path.isdir(options.file) else [options.file]
    check_not_read([options.html] if options.html else [], [*paths, *paths_in(options.input)])
    module = _joined(paths, options.arch)
    with stopping_at_once():
        report = check(module, _bindings(options, Symbols.of(module.walk())))
    if not (report.counts["leaves"] or report.findings):
        raise AscendError(NOTHING_TO_CHECK, options.file)
    rows = to_json(report, architecture_of(module))
    print(json.dumps(rows, indent=2) if options.json else to_text(rows))
    if options.html:
        page = to_html(report, rows, "stdin" if options.file == "-" else options.file)
        with replacing(options.html) as stream:
            stream.write(page.encode(errors="backslashreplace"))
    return {CLEAN: SUCCESS, FAULTY: MISMATCH}.get(rows["verdict"], BAD_INPUT)


def _joined(paths: Sequence[str], arch: str | None) -> ModuleOp:
    """Return the files as one module. Leaves with the same label are told apart by a number."""
    if paths == ["-"]:
        return loads(read_stream(sys.stdin.buffer, "stdin"), name="stdin", arch=arch)
    first, *others = (load(path, arch=arch, machine=True) for path in paths)
    taken = {op.label for op in first.ops if isinstance(op, LeafOp)}
    for module in others:
        names: dict[str, str] = {}
        for op in module.walk():
            if isinstance(op, LeafOp):
                unique = f"{op.label} ({len(taken)})" if op.label in taken else op.label
                names[op.label] = unique
                op.label = unique
                taken.add(unique)
            elif isinstance(op, CallOp):
                op.subject = names[op.subject]
        first.body.block.add_ops([module.body.block.detach_op(op) for op in list(module.ops)])
    return first


def _bindings(options: argparse.Namespace, symbols: Symbols) -> dict[str, Any]:
    bindings, loop = parse_bindings(options.bind)
    if loop.ranges:
        raise AscendError("--bind takes no range here: program.json tells the loops")
    if unknown := sorted(bindings.keys() - {*symbols.names}):
        raise AscendError(f"--bind gives an {unknown_name('size', unknown[0], symbols.names)}")
    named = {each.partition("=")[0] for each in (*options.input, *options.shape) if "=" in each}
    measured = [name.removeprefix(ARG_PREFIX) for name in symbols.ranks]
    for name in sorted(named.difference(measured)):
        print(f"note: no size depends on '{name}'", file=sys.stderr)
    archives, files = split_inputs(options.input, {*measured, *named})
    if strays := [each for each in archives if not each.lower().endswith(".safetensors")]:
        raise AscendError("--input takes NAME=FILE, or a .safetensors file", strays[0])
    return looked_into(measured, files, parse_shapes(options.shape, named)) | bindings
