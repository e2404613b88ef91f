"""The `xdsl.universe` plug-in. Every xDSL tool loads this module, so it imports next to nothing."""

from xdsl.universe import Universe
from xdsl.utils.target import Target

from ..dialects import all_dialects
from ..transforms import all_passes


def script_target() -> type[Target]:
    from ..formats.ascir.writer import ScriptTarget

    return ScriptTarget


def dot_target() -> type[Target]:
    from ..formats.dot import DotTarget

    return DotTarget


UNIVERSE = Universe(
    all_dialects=all_dialects(),
    all_passes=all_passes(),
    all_targets={"ascir-script": script_target, "ascend-dot": dot_target},
)
