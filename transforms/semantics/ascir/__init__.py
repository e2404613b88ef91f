"""The meanings of `ascir`, a module for each family. Importing one registers it."""

from . import calls, cube, indexing, layout, memory, pointwise, reduce

__all__ = ["calls", "cube", "indexing", "layout", "memory", "pointwise", "reduce"]
