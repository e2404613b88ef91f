"""The semantics of `ascir`, with a module for each family. Importing one registers it."""

from . import cube, indexing, layout, memory, pointwise, reduce, vector_func

__all__ = ["cube", "indexing", "layout", "memory", "pointwise", "reduce", "vector_func"]
