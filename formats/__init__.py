"""Readers and writers of outside files: compiler dumps, scripts, tensors and DOT."""

from __future__ import annotations

import os
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnknownLoc

from ..dialects import verify
from ..dialects.ascend.attributes import set_architecture
from ..dialects.ascend.places import location
from ..numerics.architectures import as_architecture
from ..numerics.errors import AscendError
from ..numerics.float_mode import default_float_mode
from .files import read_text
from .mlir import parse

READERS: dict[str, str] = {
    "json": "pypto",
    "py": "ascir.script",
    **dict.fromkeys(("txt", "pbtxt", "prototxt"), "ascir.dump"),
}
"""By file extension, the module whose `read(text, name, architecture)` returns a `ModuleOp`."""


def load(
    path: str | os.PathLike[str], *, arch: str | int | None = None, context: Context | None = None
) -> ModuleOp:
    """The verified module in a `.mlir` file, a PyPTO `.json` dump, or an AscIR `.py` or `.txt`.

    `arch` replaces the architecture that the file names, which is 2201 if it names none.
    """
    name = os.fspath(path)
    return loads(
        read_text(path), extension_of(name) or "mlir", name=name, arch=arch, context=context
    )


def loads(
    text: str,
    extension: str = "mlir",
    *,
    name: str = "<text>",
    arch: str | int | None = None,
    context: Context | None = None,
) -> ModuleOp:
    """`load`, for text."""
    module = read_unverified(text, extension, name, arch, context)
    verify(module)
    return module


@default_float_mode()
def read_unverified(
    text: str,
    extension: str,
    name: str,
    arch: str | int | None = None,
    context: Context | None = None,
    *,
    first_line: int = 1,
    implicit_module: bool = True,
) -> ModuleOp:
    extension = extension.removeprefix(".").lower()
    architecture = None if arch is None else as_architecture(arch)
    if extension == "mlir":
        module = parse(text, name, context, first_line=first_line, implicit_module=implicit_module)
    elif extension in READERS:
        module = import_module(f".{READERS[extension]}", __name__).read(text, name, architecture)
    else:
        known = ", ".join(f".{each}" for each in ("mlir", *READERS))
        raise AscendError(f"cannot read a graph from a '.{extension}' file; use {known}", name)
    if architecture is not None:
        set_architecture(module, architecture)
    if isinstance(module.location, UnknownLoc):
        module.location = location(name)
    return module


def extension_of(name: str) -> str:
    return os.path.splitext(name)[1].removeprefix(".").lower()
