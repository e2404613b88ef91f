"""PyPTO's JSON dumps: those of any pass, and `program.json`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from ...dialects.ascend.attributes import set_architecture
from ...numerics.architectures import DEFAULT_ARCHITECTURE, Architecture
from ...numerics.errors import AscendError
from ...numerics.float_mode import default_float_mode
from .clauses import drop_unheeded
from .failures import why_no_program
from .files import Dump, DumpStep, dump_steps
from .folders import architecture_beside, program_in
from .machine import read_machine
from .program import read_program

__all__ = ["DumpStep", "dump_steps", "module_of", "program_of", "read"]


def read(
    text: str,
    name: str,
    architecture: Architecture | None = None,
    arguments: Sequence[str] | None = None,
    stage: str | None = None,
    machine: bool = False,
) -> ModuleOp:
    """Return the module for the JSON `text`: one body, a whole program, or their `machine` form.

    `name` is the file's path, beside which other dumps are sought. The options are those of `load`.
    """
    if machine and (arguments is not None or stage is not None):
        raise AscendError(
            "the machine form takes no arguments and no stage; give that pass's dump", name
        )
    try:
        return module_of(Dump(text, name), architecture, arguments, stage, machine)
    except RecursionError:
        raise AscendError("it is nested too deeply", name) from None


@default_float_mode()
def module_of(
    dump: Dump,
    architecture: Architecture | None = None,
    arguments: Sequence[str] | None = None,
    stage: str | None = None,
    machine: bool = False,
) -> ModuleOp:
    """Return the module for a dump that is already parsed, as `read` does for text."""
    module = read_machine(dump) if machine else read_program(dump, arguments, stage)
    if architecture := architecture or architecture_beside(dump.path):
        set_architecture(module, architecture)
    for op in module.walk():
        drop_unheeded(op, architecture or DEFAULT_ARCHITECTURE)
    return module


def program_of(folder: str, architecture: Architecture | None = None) -> str:
    """Return the path of a dump folder's `program.json`, or raise an error on why there is none."""
    if (path := program_in(Path(folder))) is None:
        raise why_no_program(Path(folder), architecture or DEFAULT_ARCHITECTURE)
    return str(path)
