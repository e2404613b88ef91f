"""The semantics of a scheduled `ascir` graph, which runs block by block and tile by tile."""

from . import loops

__all__ = ["loops"]
