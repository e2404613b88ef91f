"""The meaning of a scheduled `ascir` graph, which runs tile by tile."""

from . import graph

__all__ = ["graph"]
