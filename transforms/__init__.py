"""Pattern rewrites, analyses and lowerings."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from xdsl.passes import ModulePass

PASSES: dict[str, str] = {
    "ascend-tile-adds": "adds_tiling:TileAdds",
}
"""Each pass by name, as `module:class`. A module is imported when its pass is asked for."""


def _load(path: str) -> type[ModulePass]:
    module, _, name = path.partition(":")
    return getattr(import_module(f".{module}", __name__), name)


def all_passes() -> dict[str, Callable[[], type[ModulePass]]]:
    return {name: partial(_load, path) for name, path in PASSES.items()}
