"""When `licm` may run a pure op ahead of its loop."""

from __future__ import annotations

from typing import Any

from xdsl.dialects import scf
from xdsl.traits import Pure

from ..ascend.loops import trip_count


class PureIfReached(Pure):
    """The op has no effects, but fails on some values, such as an index that is out of range.

    A loop of no steps may be all that keeps those from it. So it leaves only a loop that is sure
    to run, unless its `never_fails` is true.
    """

    @classmethod
    def is_speculatable(cls, op: Any) -> bool:  # pyright: ignore[reportIncompatibleMethodOverride]
        loop = op.parent_op()
        return op.never_fails or (isinstance(loop, scf.ForOp) and bool(trip_count(loop)))
