"""A dump of either kind. Upstream names them all `.txt`, so the content decides."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp

from ...numerics.architectures import Architecture
from . import graph_def, text_dump
from .builder import build
from .records import in_file


def read(text: str, name: str, architecture: Architecture | None) -> ModuleOp:
    """Return the module in a text dump or a protobuf dump. `name` is the file's, for errors."""
    with in_file(name):
        is_text = text_dump.is_text_dump(text)
        graphs = text_dump.read_graphs(text) if is_text else [graph_def.read_graph(text)]
        return build(graphs, name, architecture)
