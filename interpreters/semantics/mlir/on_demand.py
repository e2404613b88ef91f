"""The semantics that are imported only for a function that needs them.

Declaring the ops of `linalg`, `math` and `affine` takes a tenth of a command's start-up.
"""

from xdsl.dialects import math

from ....dialects.mlir import math as more_math
from . import generated, structured
from .arithmetic import register_arithmetic

__all__ = ["generated", "structured"]

register_arithmetic([*math.Math.operations, *more_math.OPS])
