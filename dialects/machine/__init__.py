"""The `machine` dialect: a compiled kernel as the chip sees it, with addresses, pipes and flags."""

from xdsl.ir import Dialect

from ..ascend.base import ops_in
from . import ops

Machine = Dialect("machine", ops_in(ops))
