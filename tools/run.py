"""`ascend-run`: run a graph, and print, save or check its outputs."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from ..formats import load
from ..formats.tensors import read_tensor, write_tensors
from ..interpreters import prepare
from ..interpreters.kernel import ENGINES
from ..transforms.pipelines import apply_pipeline
from ..validation.printing import format_tensor
from .command import SUCCESS, exit_with


def _run(args: argparse.Namespace) -> int:
    module = apply_pipeline(load(args.file, arch=args.arch), args.passes)
    bindings = {name: int(value) for name, value in (each.split("=") for each in args.bind)}
    kernel = prepare(module, engine=args.engine, bindings=bindings, function=args.function)
    inputs = [
        read_tensor(path, each.dtype) for path, each in zip(args.input, kernel.inputs, strict=True)
    ]
    results = zip(kernel.outputs, kernel.run(inputs), strict=True)
    if args.output:
        write_tensors(
            [(path, each.name, x) for path, (each, x) in zip(args.output, results, strict=True)]
        )
    else:
        print("\n".join(format_tensor(each.name, x) for each, x in results))
    return SUCCESS


def main(args: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Run a graph.")
    parser.add_argument("file")
    parser.add_argument("-p", "--passes", default="")
    parser.add_argument("--arch")
    parser.add_argument("--function")
    parser.add_argument("--engine", choices=ENGINES, default="auto")
    for name in ("--bind", "--input", "--output"):
        parser.add_argument(name, action="append", default=[])
    exit_with(lambda: _run(parser.parse_args(args)))
