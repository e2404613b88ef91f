"""Readers and writers of outside files: compiler dumps, scripts, tensors and DOT."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnknownLoc

from ..dialects import verify
from ..dialects.ascend.attributes import set_architecture
from ..dialects.ascend.locations import location
from ..numerics.architectures import as_architecture
from ..numerics.errors import AscendError
from ..numerics.float_mode import default_float_mode
from .files import NEEDS_PROGRAM, read_text
from .mlir import parse

READERS: dict[str, str] = {
    "json": "pypto",
    "py": "ascir.script",
    **dict.fromkeys(("txt", "pbtxt", "prototxt"), "ascir.dump"),
}
"""By file extension, the module whose `read(text, name, architecture)` returns a `ModuleOp`."""


def load(
    path: str | os.PathLike[str],
    *,
    arch: str | int | None = None,
    context: Context | None = None,
    arguments: Sequence[str] | None = None,
    stage: str | None = None,
    machine: bool = False,
) -> ModuleOp:
    """Read and verify a `.mlir` file, a PyPTO dump or folder, or an AscIR `.py` or `.txt`.

    Returns the module. `arch` replaces the architecture that the file names, which is 2201 if it
    names none. For a whole PyPTO program, `arguments` names the kernel's tensor arguments in order,
    and `stage` is the pass after which its bodies are taken. `machine` gives a late dump's
    addresses, pipes and flags, in the place of its values.
    """
    name = graph_file(os.fspath(path), arch)
    text, extension = read_text(name), extension_of(name) or "mlir"
    module = read_unverified(
        text, extension, name, arch, context, arguments=arguments, stage=stage, machine=machine
    )
    verify(module)
    return module


def graph_file(path: str, arch: str | int | None = None) -> str:
    """Return `path`, or the `program.json` that it stands for if it is a folder."""
    if not os.path.isdir(path):
        return path
    architecture = None if arch is None else as_architecture(arch)
    return import_module(".pypto", __name__).program_of(path, architecture)


def loads(
    text: str,
    extension: str = "mlir",
    *,
    name: str = "<text>",
    arch: str | int | None = None,
    context: Context | None = None,
) -> ModuleOp:
    """Return the verified module in `text`, which is read as a file with `extension` would be."""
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
    arguments: Sequence[str] | None = None,
    stage: str | None = None,
    machine: bool = False,
) -> ModuleOp:
    """Return the module in `text` without verifying it. The options are those of `load`.

    `first_line` is the line of the file `name` on which `.mlir` text starts.
    """
    extension = extension.removeprefix(".").lower()
    architecture = None if arch is None else as_architecture(arch)
    if extension == "json":
        reader = import_module(f".{READERS[extension]}", __name__)
        module = reader.read(text, name, architecture, arguments, stage, machine)
    elif arguments is not None or stage is not None:
        raise AscendError(NEEDS_PROGRAM, name)
    elif extension == "mlir":
        module = parse(text, name, context, first_line=first_line, implicit_module=implicit_module)
    elif extension in READERS:
        module = import_module(f".{READERS[extension]}", __name__).read(text, name, architecture)
    else:
        known = ", ".join(f".{suffix}" for suffix in ("mlir", *READERS))
        raise AscendError(f"cannot read a graph from a '.{extension}' file; use {known}", name)
    if architecture is not None:
        set_architecture(module, architecture)
    if isinstance(module.location, UnknownLoc):
        module.location = location(name)
    return module


def extension_of(name: str) -> str:
    """Return the extension of a file's name, in lower case and without the dot."""
    return os.path.splitext(name)[1].removeprefix(".").lower()
