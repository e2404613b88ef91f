"""The `ascend` dialect: what `ascir` and `tile` share, and Ascend's own operators."""

from xdsl.ir import Dialect

from .attributes import NumberAttr, SizeAttr, SizesAttr
from .operators import AddsOp, CastOp
from .types import E1M2Type, HiFloat8Type

Ascend = Dialect(
    "ascend",
    [CastOp, AddsOp],
    [HiFloat8Type, E1M2Type, SizeAttr, SizesAttr, NumberAttr],
)
