"""What each op computes, written once in terms of a `Backend`.

The numpy interpreter runs these definitions on arrays, and the lowering runs them on SSA values.
"""

from . import ascir, operators, scheduled, tile
from .backend import Backend
from .meaning import has_meaning, meaning

__all__ = ["Backend", "ascir", "has_meaning", "meaning", "operators", "scheduled", "tile"]
