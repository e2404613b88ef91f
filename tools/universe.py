"""The `xdsl.universe` plug-in. Every xDSL tool loads this module, so it imports next to nothing."""

from collections.abc import Callable
from functools import cached_property, partial
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from xdsl.universe import Universe

from ..transforms import all_passes

TARGETS = {
    "ascend-dot": "formats.dot:DotTarget",
    "ascend-hfusion": "formats.hfusion:HFusionTarget",
    "ascir-script": "formats.ascir.writer:ScriptTarget",
}
FRONTENDS = {"ascir-dump": "txt", "ascir-script": "py", "pypto": "json"}
"""Names for `-f`, each with an extension of the files that it reads."""
EXTENSIONS = ("json", "py", "txt", "pbtxt", "prototxt")
_DIALECTS = ("ascend", "ascir", "machine", "tile")


def load(path: str) -> Any:
    """Import and return what `module:name` names, where the module is relative to our package."""
    module, _, name = path.partition(":")
    return getattr(import_module(f"..{module}", __package__), name)


def _frontend(name: str, extension: str) -> Any:
    return load("formats.frontends:frontend")(name, extension)


def frontends(extensions: dict[str, str]) -> dict[str, Callable[[], Any]]:
    """Return a loader for each front end, given the extension that each one reads."""
    return {name: partial(_frontend, name, extension) for name, extension in extensions.items()}


class _Universe(Universe):
    def __init__(self) -> None:
        self.all_dialects = {x: partial(load, f"dialects.{x}:{x.title()}") for x in _DIALECTS}
        self.all_passes = all_passes()
        self.all_targets = {name: partial(load, path) for name, path in TARGETS.items()}

    @cached_property
    def all_frontends(self) -> dict[str, Callable[[], Any]]:  # pyright: ignore[reportIncompatibleVariableOverride]
        """Our front ends, with `json`, `py` and the like only where no other plug-in has them.

        xDSL finds a front end by the file's extension, and stops if two plug-ins share a name.
        """
        others = (entry.load() for entry in entry_points(group="xdsl.universe"))
        taken = {name for other in others for name in vars(other).get("all_frontends", ())}
        return frontends(
            FRONTENDS | {extension: extension for extension in EXTENSIONS if extension not in taken}
        )


UNIVERSE = _Universe()
