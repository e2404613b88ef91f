"""Why a compilation stopped. pypto says only that a pass failed, but its dumps may tell more."""

from __future__ import annotations

from itertools import chain
from pathlib import Path

from ...dialects.ascend.attributes import set_architecture
from ...numerics.architectures import Architecture
from ...numerics.errors import AscendError
from ...transforms.tile.check_buffers import crowded_ops, oversized_tiles
from ..files import read_text
from .files import Dump
from .folders import PROGRAM
from .program import read_program

TILING_PASS = "ExpandFunction"


def oversized_tile(folder: Path, architecture: Architecture) -> AscendError | None:
    """Return an error for the first tile in a folder's dumps that is too large for its buffer."""
    paths = sorted(folder.rglob(f"After_*_{TILING_PASS}_*.json"))
    modules = [read_program(Dump(read_text(path), str(path)), None, None) for path in paths]
    for module in modules:
        set_architecture(module, architecture)
    faults = chain(*map(oversized_tiles, modules), *map(crowded_ops, modules))
    if fault := next(faults, None):
        return AscendError(f"pypto cannot compile the kernel: {fault.cause}", fault.place)
    return None


def why_no_program(folder: Path, architecture: Architecture) -> AscendError:
    """Return the error for a folder without a program, with the cause if its dumps show one."""
    cause = f"it holds no {PROGRAM}, which has the loops and branches; give one body's dump"
    return oversized_tile(folder, architecture) or AscendError(cause, str(folder))
