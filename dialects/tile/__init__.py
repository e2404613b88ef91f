"""The `tile` dialect: the graphs of the tile framework, PyPTO."""

from xdsl.ir import Dialect

from ..ascend.base import ops_in
from . import cast, elementwise, logic, scalar, unary, views

Tile = Dialect("tile", ops_in(views, cast, elementwise, logic, scalar, unary))
