"""The `xdsl.universe` plug-in. Every xDSL tool loads this module, so it imports next to nothing."""

from xdsl.universe import Universe

from ..dialects import all_dialects
from ..transforms import all_passes

UNIVERSE = Universe(all_dialects=all_dialects(), all_passes=all_passes())
