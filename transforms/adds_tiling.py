"""The host's tiling of the Adds operator, written onto the op."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ..dialects.ascend.attributes import architecture_of
from ..dialects.ascend.locations import errors_at
from ..dialects.ascend.operators import AddsOp
from ..dialects.ascend.types import dtype_in
from ..numerics.adds_tiling import tile_adds
from ..numerics.errors import AscendError
from .base import AscendPass


@dataclass(frozen=True)
class TileAdds(AscendPass):
    """Give each `ascend.adds` the key, blocks and passes that the host would compute.

    `cores` and `ub-bytes` describe the chip, and default to those of the architecture.
    """

    name = "ascend-tile-adds"
    cores: int | None = None
    ub_bytes: int | None = None

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for nested in op.walk():
            if isinstance(nested, AddsOp):
                with errors_at(nested):
                    self._tile(nested)

    def _tile(self, op: AddsOp) -> None:
        if op.elements is None:
            raise AscendError("needs a static shape to be tiled")
        arch = architecture_of(op)
        cores = arch.vector_cores if self.cores is None else self.cores
        ub_bytes = arch.ub_bytes if self.ub_bytes is None else self.ub_bytes
        op.set_tiling(tile_adds(dtype_in(op.x), op.elements, cores, ub_bytes))
