"""AutoCast's post-check."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.locations import OpError
from ...dialects.ascend.types import dtype_in
from ...dialects.tile.base import TileOp
from ..base import report
from .dtype_support import ReleasePass


@dataclass(frozen=True)
class CheckDtypes(ReleasePass):
    """Reports each op that reads or writes a 16-bit float that the architecture lacks for it."""

    name = "tile-check-dtypes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        report(
            fault
            for nested in op.walk()
            if isinstance(nested, TileOp)
            for fault in self._faults(nested)
        )

    def _faults(self, op: TileOp) -> Iterator[OpError]:
        for dtype in self.lacking(op):
            sides = (("reads", op.tensors), ("writes", op.results))
            if verbs := [verb for verb, values in sides if dtype in map(dtype_in, values)]:
                yield OpError(
                    op,
                    f"{' and '.join(verbs)} {dtype}, which it lacks on architecture "
                    f"{architecture_of(op).name} in release {self.release}; run tile-auto-cast",
                )
