"""Our readers as xDSL front ends."""

from __future__ import annotations

from dataclasses import dataclass
from typing import IO, ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.frontend import Frontend

from . import read_unverified
from .files import read_stream


@dataclass(frozen=True)
class GraphFrontend(Frontend):
    """A front end that reads its input as a file with the extension `EXTENSION`."""

    EXTENSION: ClassVar[str]

    arch: int | str | None = None

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        text = read_stream(input, input_name)
        return read_unverified(text, self.EXTENSION, input_name, self.arch, ctx)


def frontend(name: str, extension: str) -> type[Frontend]:
    """Return the class of the front end `name`, which reads files with `extension`."""
    return type("Frontend", (GraphFrontend,), {"name": name, "EXTENSION": extension})
