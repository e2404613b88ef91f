"""Element functions as the JIT traces them."""

from functools import lru_cache

from xdsl.dialects import arith, builtin
from xdsl.dialects.func import FuncOp
from xdsl.irdl import irdl_op_definition

from ...numerics.typed_element import Element
from ..tracer.elements import trace
from ..tracer.scalars import EXACT_OPS


@irdl_op_definition
class _ScaleOp(arith.FloatingPointLikeBinaryOperation):
    name = "jit.times_power_of_two"


# These stay one op, since some CPUs have an instruction for them.
_WHOLE_OPS = {
    **EXACT_OPS,
    "nearest_bf16": lambda x: arith.TruncFOp(x, builtin.bf16),
    "times_power_of_two": _ScaleOp,
}


@lru_cache(maxsize=4096)
def cached_trace(element: Element, *, in_steps: bool = False) -> FuncOp:
    """The same function for equal elements. It must not be changed, or put in a module."""
    return trace(element, EXACT_OPS if in_steps else _WHOLE_OPS)
