"""The `tile` dialect: the graphs of the tile framework, PyPTO."""

from xdsl.ir import Dialect

from ..ascend.base import ops_in
from . import (
    cast,
    create,
    elementwise,
    index,
    layout,
    logic,
    lowered,
    matmul,
    opaque,
    quant,
    reduce,
    scalar,
    sort,
    unary,
    views,
)

Tile = Dialect(
    "tile",
    [
        *ops_in(
            views,
            create,
            index,
            layout,
            matmul,
            quant,
            reduce,
            sort,
            cast,
            elementwise,
            logic,
            scalar,
            unary,
            lowered,
            opaque,
        ),
        *lowered.OPS,
        *opaque.OPS,
    ],
)
