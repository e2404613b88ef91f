"""What each op computes, written once in terms of a `Backend`.

The numpy interpreter runs these definitions on arrays, and the lowering runs them on SSA values.
"""

from . import (
    ascend_operators,
    ascir_core,
    ascir_cube,
    ascir_scheduled,
    ascir_vector,
    tile_core,
    tile_create,
    tile_elementwise,
    tile_index,
    tile_layout,
    tile_matmul,
    tile_quant,
    tile_reduce,
    tile_sort,
    tile_views,
)
from .backend import Backend
from .meaning import has_meaning, meaning

__all__ = [
    "Backend",
    "ascend_operators",
    "ascir_core",
    "ascir_cube",
    "ascir_scheduled",
    "ascir_vector",
    "has_meaning",
    "meaning",
    "tile_core",
    "tile_create",
    "tile_elementwise",
    "tile_index",
    "tile_layout",
    "tile_matmul",
    "tile_quant",
    "tile_reduce",
    "tile_sort",
    "tile_views",
]
