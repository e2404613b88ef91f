"""What each op computes, written once in terms of a `Backend`. Importing a module registers it."""

from . import ascir, control_flow, mlir, operators, scheduled, tile

__all__ = ["ascir", "control_flow", "mlir", "operators", "scheduled", "tile"]
