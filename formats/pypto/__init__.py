"""PyPTO's JSON dumps: those of any pass, and `program.json`."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp

from ...numerics.architectures import DEFAULT_ARCHITECTURE, Architecture
from ...numerics.errors import AscendError
from .clauses import drop_unheeded
from .files import Dump, DumpStep, dump_steps
from .program import read_program

__all__ = ["DumpStep", "dump_steps", "read"]


def read(text: str, name: str, architecture: Architecture | None = None) -> ModuleOp:
    """A `func.func` for each function of the dump. Dumps do not record the architecture."""
    try:
        module = read_program(Dump(text, name))
    except RecursionError:
        raise AscendError("it is nested too deeply", name) from None
    for op in module.walk():
        drop_unheeded(op, architecture or DEFAULT_ARCHITECTURE)
    return module
