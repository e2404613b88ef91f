"""`ascend-opt`: `xdsl-opt`, with our readers, `--arch`, and errors that are one line long."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline
from xdsl.utils.exceptions import DiagnosticException
from xdsl.utils.target import Target
from xdsl.xdsl_opt_main import xDSLOptMain

from ..dialects import verify
from ..formats import extension_of, read_unverified
from ..formats.files import decode_text, read_text, replacing
from ..numerics.errors import AscendError
from ..transforms.pipelines import parse_passes
from .command import SUCCESS, exit_with

_SEPARATOR = "// -----"


def _short_dot_target() -> type[Target]:
    from ..formats.dot import ShortDotTarget

    return ShortDotTarget


class AscendOptMain(xDSLOptMain):
    def register_all_arguments(self, arg_parser: argparse.ArgumentParser) -> None:
        super().register_all_arguments(arg_parser)
        arg_parser.add_argument("--arch", help="2201, 3510, ...; replaces the one in the file")
        arg_parser.epilog = "example: ascend-opt before_autocast.json -p tile-auto-cast,dce"

    def register_all_targets(self) -> None:
        super().register_all_targets()
        self.available_targets["dot"] = _short_dot_target

    def setup_pipeline(self) -> None:
        passes = parse_passes(self.args.passes, self.available_passes)
        self.pipeline = PassPipeline(tuple(passes))

    def run(self) -> None:
        text = f"{_SEPARATOR}\n".join(self._process(*chunk) for chunk in self._chunks())
        if self.args.output_file in (None, "-"):
            sys.stdout.write(text)
        else:
            with replacing(self.args.output_file) as stream:
                stream.write(text.encode())

    def _chunks(self) -> Iterator[tuple[str, int]]:
        path = self.args.input_file
        text = (
            decode_text(sys.stdin.buffer.read(), "stdin")
            if path in (None, "-")
            else read_text(path)
        )
        first_line = 1
        for chunk in text.split(_SEPARATOR) if self.args.split_input_file else [text]:
            yield chunk, first_line
            first_line += chunk.count("\n")

    def _process(self, text: str, first_line: int) -> str:
        try:
            module = self._read(text, first_line)
            self._verify(module)
            for each in self.pipeline.passes:
                self._apply(each, module)
            return self.output_resulting_program(module)
        except (AscendError, DiagnosticException) as error:
            if not (self.args.verify_diagnostics or self.args.parsing_diagnostics):
                raise AscendError(
                    getattr(error, "cause", str(error)), getattr(error, "place", None)
                ) from None
            return f"{error}\n"

    def _read(self, text: str, first_line: int) -> ModuleOp:
        name = self.get_input_name()
        return read_unverified(
            text,
            self.args.frontend or extension_of(name) or "mlir",
            name,
            self.args.arch,
            self.ctx,
            first_line=first_line,
            implicit_module=not self.args.no_implicit_module,
        )

    def _verify(self, module: ModuleOp) -> None:
        if not self.args.disable_verify:
            verify(module)

    def _apply(self, module_pass: ModulePass, module: ModuleOp) -> None:
        start = time.perf_counter()
        module_pass.apply(self.ctx, module)
        if self.args.time_passes:
            print(f"Pass {module_pass.name} took {time.perf_counter() - start} seconds")
        self._verify(module)
        if self.args.print_between_passes and module_pass is not self.pipeline.passes[-1]:
            print(f"IR after {module_pass.name}:\n{module}\n")


def main(args: Sequence[str] | None = None) -> None:
    def command() -> int:
        AscendOptMain("Read, transform and print Ascend graphs.", args).run()
        return SUCCESS

    exit_with(command)
