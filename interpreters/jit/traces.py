"""Element functions as the JIT traces them."""

from functools import lru_cache, partial
from typing import Any

from xdsl.dialects import arith, builtin
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, prop_def, result_def

from ...numerics.casts import hifloat8
from ...numerics.typed_element import Element
from ..tracer.elements import trace
from ..tracer.scalars import EXACT_OPS


@irdl_op_definition
class _ScaleOp(arith.FloatingPointLikeBinaryOperation):
    name = "jit.times_power_of_two"


@irdl_op_definition
class LookUpOp(IRDLOperation):
    """A call of the function that has this name in `TABLES`."""

    name = "jit.look_up"
    index = operand_def(builtin.i16)
    function = prop_def(builtin.StringAttr)
    result = result_def(builtin.i16)

    def __init__(self, function: str, index: SSAValue) -> None:
        properties = {"function": builtin.StringAttr(function)}
        super().__init__(operands=[index], properties=properties, result_types=[builtin.i16])


TABLES: dict[str, Any] = {function.__name__: function for function in hifloat8.TABULATED}
# These stay one op, since some CPUs have an instruction for them.
_WHOLE_OPS = {
    **EXACT_OPS,
    "nearest_bf16": lambda x: arith.TruncFOp(x, builtin.bf16),
    "times_power_of_two": _ScaleOp,
    **{name: partial(LookUpOp, name) for name in TABLES},
}


@lru_cache(maxsize=4096)
def cached_trace(element: Element, *, in_steps: bool = False) -> FuncOp:
    """Return `element` as a function of `arith` ops, which must not be changed or put in a module.

    With `in_steps`, the steps that some CPUs do in one instruction are written out too.
    """
    return trace(element, EXACT_OPS if in_steps else _WHOLE_OPS)
