"""PyPTO's JSON dumps: those of any pass, and `program.json`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from ...numerics.architectures import DEFAULT_ARCHITECTURE, Architecture
from ...numerics.errors import AscendError
from .clauses import drop_unheeded
from .failures import why_no_program
from .files import Dump, DumpStep, dump_steps
from .folders import program_in
from .program import read_program

__all__ = ["DumpStep", "dump_steps", "program_of", "read"]


def read(
    text: str,
    name: str,
    architecture: Architecture | None = None,
    arguments: Sequence[str] | None = None,
    stage: str | None = None,
) -> ModuleOp:
    """The dump's function, or a whole program as one. Dumps do not record the architecture."""
    try:
        module = read_program(Dump(text, name), arguments, stage)
    except RecursionError:
        raise AscendError("it is nested too deeply", name) from None
    for op in module.walk():
        drop_unheeded(op, architecture or DEFAULT_ARCHITECTURE)
    return module


def program_of(folder: str, architecture: Architecture | None = None) -> str:
    """The path of the `program.json` in a dump folder."""
    if (path := program_in(Path(folder))) is None:
        raise why_no_program(Path(folder), architecture or DEFAULT_ARCHITECTURE)
    return str(path)
