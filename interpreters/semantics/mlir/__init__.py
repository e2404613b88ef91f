"""The semantics of MLIR's own dialects. `on_demand.py` has those that few graphs need."""

from . import arithmetic, tensors

__all__ = ["arithmetic", "tensors"]
