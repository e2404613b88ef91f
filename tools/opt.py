"""`ascend-opt`: `xdsl-opt`, with `--arch`, `expected-error`, and errors that are one line long."""

from __future__ import annotations

import argparse
import inspect
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline
from xdsl.utils.exceptions import ShrinkException
from xdsl.xdsl_opt_main import xDSLOptMain

from ..dialects import register_dialects, verify
from ..dialects.ascend.attributes import set_architecture
from ..formats import READERS, extension_of, graph_file, read_unverified
from ..formats.files import check_not_read, read_stream, read_text, replacing
from ..numerics.errors import AscendError, Faults
from ..transforms import PASSES
from ..transforms.pipelines import configured, parse_passes, parse_specs
from .command import MISMATCH, SUCCESS, Once, adopt, exit_with, report, reporting
from .diagnostics import expectations_in, mismatches
from .program_options import add_program_options, program_options
from .universe import FRONTENDS, frontends, load

_SEPARATOR = "// -----"
_EXAMPLES = """examples:
  ascend-opt before_autocast.json -p tile-auto-cast,dce
  ascend-opt output/ --stage AutoCast
  ascend-opt asc_graph.py -p 'ascend-lower-to-linalg{math=true}' -o kernel.mlir
  ascend-opt invalid.mlir --split-input-file --verify-diagnostics"""


@dataclass(frozen=True)
class _Chunk:
    """The input, or one part of it under `--split-input-file`, which `read` parses."""

    read: Callable[[], ModuleOp]
    text: str = ""
    first_line: int = 1


class AscendOptMain(xDSLOptMain):
    """xDSL's driver, with our readers and targets, and with errors in the place of tracebacks."""

    version_format = "ascend-opt, on xdsl {xdsl_version}"

    def register_all_arguments(self, arg_parser: argparse.ArgumentParser) -> None:
        super().register_all_arguments(arg_parser)
        arg_parser.add_argument("--arch", help="2201, 3510, ...; replaces the one in the file")
        machine_help = "read a late PyPTO dump's addresses, pipes and flags, and not its values"
        arg_parser.add_argument("--machine", action="store_true", help=machine_help)
        add_program_options(arg_parser)
        adopt(arg_parser, _epilog())
        actions = {action.dest: action for action in arg_parser._actions}  # pyright: ignore[reportPrivateUsage]
        actions["target"].type = partial(_checked, "target", self.available_targets)
        actions["frontend"].type = partial(_checked, "frontend", self.available_frontends)
        actions["passes"].__class__ = Once
        actions["passes"].help = "A pipeline: the passes below, xDSL's (cse, dce...) or plug-ins'"
        actions["verify_diagnostics"].help = "Check the errors against expected-error comments"

    def register_all_dialects(self) -> None:
        register_dialects(self.ctx)

    def register_all_frontends(self) -> None:
        super().register_all_frontends()
        self.available_frontends.update(frontends({reader: reader for reader in READERS}))

    def register_all_targets(self) -> None:
        super().register_all_targets()
        self.available_targets["dot"] = partial(load, "formats.dot:ShortDotTarget")

    def setup_pipeline(self) -> None:
        args = self.args
        is_styled = args.print_op_generic or args.print_debuginfo or args.syntax_highlight
        if is_styled and args.target.partition("{")[0].startswith(("ascend-", "ascir-", "dot")):
            raise AscendError(f"the target '{args.target}' takes no option for printing MLIR")
        self.pipeline = PassPipeline(tuple(parse_passes(self.args.passes, self.available_passes)))

    def run(self) -> None:
        if status := self.status():
            sys.exit(status)

    def status(self) -> int:
        """Run, and return the exit status."""
        self._mismatches: list[AscendError] = []
        try:
            text = f"{_SEPARATOR}\n".join(map(self._output_of, self._chunks()))
        except ShrinkException as error:
            if not self.args.shrink:
                raise AscendError(f"a pass asks for shrinking; add --shrink. {error}") from None
            print("Success, can shrink")
            return SUCCESS
        if self.args.output_file in (None, "-"):
            sys.stdout.write(text)
        else:
            self._check_output()
            with replacing(self.args.output_file) as stream:
                stream.write(text.encode())
        for mismatch in self._mismatches:
            report(mismatch.cause, mismatch.place)
        if self.args.shrink:
            print("Failure, can't shrink")
        return MISMATCH if self._mismatches or self.args.shrink else SUCCESS

    def _check_output(self) -> None:
        """Only `.mlir` text may take the place of the `.mlir` text that it was made from."""
        name, args = self.get_input_name(), self.args
        is_mlir = (args.frontend or extension_of(name) or "mlir") == args.target == "mlir"
        if not is_mlir or args.verify_diagnostics or args.parsing_diagnostics:
            check_not_read([args.output_file], [name])

    def get_input_name(self) -> str:
        path = self.args.input_file
        return "stdin" if path in (None, "-") else graph_file(path, self.args.arch)

    def _chunks(self) -> Iterator[_Chunk]:
        name, is_piped = self.get_input_name(), self.args.input_file in (None, "-")
        spec = parse_specs(self.args.frontend)[0] if self.args.frontend else None
        kind = spec.name if spec else extension_of(name) or "mlir"
        if kind in self.available_frontends and kind not in ("mlir", *READERS, *FRONTENDS):
            self.args.input_file = None if is_piped else name
            for stream, offset in self.prepare_input()[0]:
                yield _Chunk(partial(self._read_foreign, stream, kind, offset))
            return
        options = vars(configured(spec, self.available_frontends, "frontend")) if spec else {}
        if self.args.arch and options.get("arch") not in (None, self.args.arch):
            raise AscendError("--arch and the front end's option name different architectures")
        read = partial(
            read_unverified,
            extension=FRONTENDS.get(kind, kind),
            name=name,
            arch=self.args.arch or options.get("arch"),
            context=self.ctx,
            implicit_module=not (self.args.no_implicit_module or options.get("no_implicit_module")),
            machine=self.args.machine
            or any(x.name == "ascend-check" for x in self.pipeline.passes),
            **program_options(self.args),
        )
        text = read_stream(sys.stdin.buffer, name) if is_piped else read_text(name)
        first_line = 1
        for chunk in text.split(_SEPARATOR) if self.args.split_input_file else [text]:
            yield _Chunk(partial(read, chunk, first_line=first_line), chunk, first_line)
            first_line += chunk.count("\n")

    def _read_foreign(self, stream: Any, extension: str, offset: int) -> ModuleOp:
        with self._reporting(f"the front end for .{extension}"), stream:
            module = self.parse_chunk(stream, extension, offset) or ModuleOp([])
        if self.args.arch:
            set_architecture(module, self.args.arch)
        return module

    def _output_of(self, chunk: _Chunk) -> str:
        module, output, errors = None, "", []
        try:
            module = chunk.read()
            output = self._process(module)
        except AscendError as error:
            if module is None and self.args.parsing_diagnostics:
                return f"{error}\n"
            if not self.args.verify_diagnostics:
                raise
            errors = error.faults if isinstance(error, Faults) else [error]
        if self.args.verify_diagnostics:
            name = self.get_input_name()
            expected = list(expectations_in(chunk.text, name, chunk.first_line))
            self._mismatches += mismatches(expected, errors, name)
        return output

    def _process(self, module: ModuleOp) -> str:
        self._verify(module)
        passes = self.pipeline.passes
        for number, module_pass in enumerate(passes, 1):
            self._apply(module_pass, module)
            if self.args.print_between_passes and number < len(passes):
                print(f"IR after {module_pass.name}:\n{module}\n")
        with self._reporting(f"the target '{self.args.target}'"):
            return self.output_resulting_program(module)

    def _verify(self, module: ModuleOp) -> None:
        if not self.args.disable_verify:
            with self._reporting("the verifier"):
                verify(module)

    def _apply(self, module_pass: ModulePass, module: ModuleOp) -> None:
        start = time.perf_counter()
        with self._reporting(f"the pass '{module_pass.name}'"):
            module_pass.apply(self.ctx, module)
        if self.args.time_passes:
            print(f"Pass {module_pass.name} took {time.perf_counter() - start} seconds")
        self._verify(module)

    def _reporting(self, step: str) -> AbstractContextManager[None]:
        return reporting(step, self.get_input_name())


def _epilog() -> str:
    names = textwrap.wrap(", ".join(PASSES), 90, break_on_hyphens=False)
    return "\n  ".join(["passes:", *names]) + f"\n\n{_EXAMPLES}"


def _checked(what: str, available: Mapping[str, Any], text: str) -> str:
    """Return `text`, after checking that it names one of `available` with valid options."""
    try:
        if len(specs := parse_specs(text)) != 1:
            raise AscendError(f"give one {what}, not '{text}'")
        entry = available.get(specs[0].name)
        if entry is None or not inspect.signature(entry).parameters:  # Else a plain function.
            configured(specs[0], available, what)
    except AscendError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text


def main(args: Sequence[str] | None = None) -> None:
    """Run `ascend-opt` on `args` or the command line, and exit with its status."""
    exit_with(lambda: AscendOptMain("Read, transform and print Ascend graphs.", args).status())
