"""The `ascir` dialect: the graphs of autofuse."""

from xdsl.ir import Dialect

from ..ascend.base import ops_in
from . import (
    cast,
    convolution,
    cube,
    elementwise,
    graph,
    indexing,
    layout,
    logic,
    memory,
    opaque,
    reduce,
    special,
    tables,
    transcendental,
)
from .axes import AxesAttr
from .reduce_params import ReduceParamsAttr
from .schedule import ScheduleAttr
from .types import BufferType, TensorType

Ascir = Dialect(
    "ascir",
    ops_in(
        graph,
        memory,
        tables,
        layout,
        cast,
        elementwise,
        convolution,
        cube,
        indexing,
        logic,
        opaque,
        special,
        transcendental,
        reduce,
    ),
    [BufferType, TensorType, AxesAttr, ScheduleAttr, ReduceParamsAttr],
)
