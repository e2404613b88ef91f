"""The `ascir` dialect: the graphs of autofuse."""

from xdsl.ir import Dialect

from ..ascend.base import ops_in
from . import cast, elementwise, graph, layout, memory, reduce
from .axes import AxesAttr
from .types import BufferType, TensorType

Ascir = Dialect(
    "ascir",
    ops_in(graph, memory, layout, cast, elementwise, reduce),
    [BufferType, TensorType, AxesAttr],
)
