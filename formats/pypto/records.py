"""A dumped function as upstream holds it: tensors, and ops that read and write them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ...dialects.ascend.sizes import Shape, Size, apply, symbol
from ...dialects.tile import Tile
from ...dialects.tile.base import TileOp
from ...dialects.tile.opaque import UnknownOp
from ...dialects.tile.views import Memory
from ...numerics.dtypes import DType


@dataclass(eq=False)
class Tensor:
    """A window on a raw tensor. Several ops may write it."""

    magic: int
    dtype: DType
    shape: tuple[int | None, ...]
    """Without the padding that upstream adds to align a buffer."""
    origin: Shape
    """Where the window starts."""
    valid: Shape | None
    memory: Memory | None
    raw: int
    raw_shape: tuple[int | None, ...]
    storage: int
    """The raw tensor whose bytes `raw` shares, which is most often itself."""
    symbol: str

    def __str__(self) -> str:
        return f"%{self.magic}"

    def outer_extent(self, axis: int) -> Size:
        """A dynamic extent, as that of the kernel's argument which the user binds."""
        return apply("dim", symbol(f"ARG_{self.symbol or self.magic}"), axis)

    def relative(self, offsets: Shape) -> Shape:
        """`offsets`, which count from the raw tensor's origin, as they count from ours."""
        moved = tuple(a - b for a, b in zip(offsets, self.origin, strict=False))
        is_outside = any(isinstance(each, int) and each < 0 for each in moved)
        return offsets if is_outside or len(offsets) != len(self.origin) else moved


@dataclass
class Placement:
    """Which block a view, an assemble or a move concerns."""

    offsets: Shape
    valid: Shape | None = None
    memory: Memory | None = None
    writes: bool = False
    shape: Shape | None = None
    parameter: int | None = None
    """In a leaf, the index of one of the parameters that describe the tensor it reaches out to."""


@dataclass(eq=False)
class DumpedOp:
    opcode: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    name: str
    place: str
    attributes: dict[str, Any] = field(default_factory=dict)
    placement: Placement | None = None
    file: str = ""
    line: int = 0
    vec: Sequence[int] = ()
    cube: Sequence[int] = ()
    callee: str = ""
    """The hash of the function that a CALL runs."""
    arguments: list[list[Size]] = field(default_factory=list)
    """A CALL's parameters: a list for each of its operands and results, and then others."""

    @property
    def kind(self) -> type[TileOp]:
        return _ops_by_opcode().get(self.opcode, UnknownOp)

    def helper(self, opcode: str, source: Tensor, target: Tensor, placement: Placement) -> DumpedOp:
        """An op that spells out a part of what this one does."""
        return DumpedOp(
            opcode,
            [source],
            [target],
            f"{opcode.lower()} of {self.name}",
            self.place,
            placement=placement,
            file=self.file,
            line=self.line,
        )


@dataclass
class Function:
    name: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    nodes: list[DumpedOp]
    place: str

    def tensors(self) -> list[Tensor]:
        used = (each for node in self.nodes for each in (*node.inputs, *node.outputs))
        return list(dict.fromkeys((*self.inputs, *used, *self.outputs)))

    def writers(self) -> dict[Tensor, list[DumpedOp]]:
        found: dict[Tensor, list[DumpedOp]] = {}
        for node in self.nodes:
            for tensor in dict.fromkeys(node.outputs):
                found.setdefault(tensor, []).append(node)
        return found


@cache
def _ops_by_opcode() -> dict[str, type[TileOp]]:
    return {op.upstream_name(): op for op in Tile.operations if issubclass(op, TileOp)}
