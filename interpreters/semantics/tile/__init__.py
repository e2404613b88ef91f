"""The semantics of `tile`, a module for each family. Importing one registers it."""

from . import create, elementwise, index, layout, matmul, pointwise, quant, reduce, sort, views

__all__ = [
    "create",
    "elementwise",
    "index",
    "layout",
    "matmul",
    "pointwise",
    "quant",
    "reduce",
    "sort",
    "views",
]
