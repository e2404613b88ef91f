"""The user's own graphs and lit tests, as graphs to start from."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp

from ...dialects.ascend.functions import ENTRY_KEY, callee_name, functions_in
from ...formats import extension_of, load
from ...formats.files import read_text
from ...numerics.errors import AscendError
from .edits import sweep, unused_ops
from .graphs import Generator

_SEPARATOR = "// -----"
_ARCHITECTURE_OPTION = re.compile(r"RUN:.*--arch[= ](\w+)")


def read_seeds(
    generator: Generator, path: str | os.PathLike[str], dialect: str, architecture: str | None
) -> list[str]:
    """The text of each graph of `dialect` in a file. It is an error if there is none.

    A lit test may have several parts and several functions. Those that do not load are left out,
    since it may expect an error of them. Each `--arch` in its `RUN` lines gives one more copy.
    """
    name, modules, errors = os.fspath(path), list[ModuleOp](), list[AscendError]()
    if os.path.isfile(name) and extension_of(name) in (None, "", "mlir"):
        text = read_text(name)
        named = [architecture] if architecture else [None, *_ARCHITECTURE_OPTION.findall(text)]
        for chip in dict.fromkeys(named):
            lines_before = ""
            for part in text.split(_SEPARATOR):
                try:
                    modules.append(generator.read(lines_before + part, name, chip))
                except AscendError as error:
                    errors.append(error)
                lines_before += "\n" * part.count("\n")
    else:
        modules.append(load(name, arch=architecture))
    graphs = (graph for module in modules for graph in _entry_points(module))
    kinds = set(generator.catalogue.kinds)
    texts = [str(x) for x in graphs if not kinds.isdisjoint(map(type, x.walk()))]
    if not texts:
        raise errors[0] if errors else AscendError(f"it holds no {dialect} graph", name)
    return list(dict.fromkeys(texts))


def _entry_points(module: ModuleOp) -> Iterator[ModuleOp]:
    """For each function that nothing calls, a module with it and with what it calls."""
    called = {callee_name(op) for op in module.walk()}
    for name in (each for each in functions_in(module) if each not in called):
        copy = module.clone()
        copy.attributes.pop(ENTRY_KEY, None)
        sweep(copy, functions_in(copy)[name], unused_ops(copy))
        yield copy
