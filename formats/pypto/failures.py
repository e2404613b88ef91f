"""Why a compilation stopped. pypto says only that a pass failed, but its dumps may tell more."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ...dialects.ascend.attributes import set_architecture
from ...numerics.architectures import Architecture
from ...numerics.errors import AscendError
from ...transforms.tile.check_buffers import oversized_tiles
from ..files import read_text
from .files import Dump
from .program import read_program

TILING_PASS = "ExpandFunction"


def oversized_tile(folder: Path, architecture: Architecture) -> AscendError | None:
    """The first tile that is too large for its buffer, in the dumps after tiling."""

    def faults() -> Iterator[AscendError]:
        for path in sorted(folder.rglob(f"After_*_{TILING_PASS}_*.json")):
            module = read_program(Dump(read_text(path), str(path)), None, None)
            set_architecture(module, architecture)
            yield from oversized_tiles(module)

    return next(faults(), None)
