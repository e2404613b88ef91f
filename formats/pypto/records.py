"""A dumped function as upstream holds it: tensors, and ops that read and write them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ...dialects.ascend.sizes import Expr, Shape, Size, apply, symbol
from ...dialects.tile import Tile
from ...dialects.tile.base import TileOp
from ...dialects.tile.lowered import Marker
from ...dialects.tile.opaque import UnknownOp
from ...dialects.tile.views import Memory
from ...numerics.dtypes import DType
from .expressions import CallArguments
from .fields import Fields

UPDATED_OPERAND = {"INDEX_PUT": 0, "INDEX_ADD": 0, "INDEX_OUTCAST": 2}
"""The ops whose tiles each update one operand in place, and so share their result."""
STACK = 0x3F000000
"""The raw tensor of every spill."""
_MADE_UP_NAMES = ("View_", "INCAST_", "OUTCAST_", "TENSOR_", "Assemble_", "WorkspaceGm")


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
    fields: Fields
    is_nz: bool = False

    def __str__(self) -> str:
        return f"%{self.magic}"

    @property
    def name_hint(self) -> str:
        """The name of its value in the IR, unless that gets a better one."""
        return f"t{abs(self.magic)}"

    @property
    def given_name(self) -> str:
        """The name that the kernel's author gave it, if any."""
        return "" if self.symbol.startswith(_MADE_UP_NAMES) else self.symbol

    @property
    def holds_size(self) -> bool:
        """Whether pypto made it, to hold an element that an expression reads."""
        return self.symbol.endswith("_TensorExtract")

    @property
    def is_spilled(self) -> bool:
        """Whether it lies on the core's stack in global memory, for want of room on the chip."""
        return self.raw == STACK

    @property
    def is_window(self) -> bool:
        """Whether it is only a part of its raw tensor."""
        pairs = zip(self.shape, self.raw_shape, strict=False)
        return any(own is not None and raw is not None and own < raw for own, raw in pairs)

    def extents(self) -> Shape:
        """Return its shape, with an expression for each dynamic extent."""
        return tuple(map(self._extent, range(len(self.shape))))

    def _extent(self, axis: int) -> Size:
        if (static := self.shape[axis]) is not None:
            return static
        return self.valid[axis] if self.valid else self.outer_extent(axis)

    def outer_extent(self, axis: int) -> Size:
        """Return a dynamic extent as that of the kernel's argument, which the user binds."""
        return apply("dim", symbol(f"ARG_{self.symbol or self.magic}"), axis)

    def relative(self, offsets: Shape) -> Shape:
        """Return offsets from the raw tensor's origin as offsets from this window's.

        Offsets that would lie before the window count from it already, as those of a new move do.
        """
        moved = tuple(a - b for a, b in zip(offsets, self.origin, strict=False))
        is_outside = any(isinstance(each, int) and each < 0 for each in moved)
        is_outside |= not any(offsets) and any(self.origin)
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
    """One op of a dump. Its `kind` is the class of our op for it."""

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
    arguments: CallArguments | None = None
    scratch: list[Tensor] = field(default_factory=list)
    """The work space that follows its results."""
    fields: Fields = field(default_factory=lambda: Fields({}, ""))

    def __post_init__(self) -> None:
        self.kind: type[TileOp] = _ops_by_opcode().get(self.opcode, UnknownOp)

    @property
    def is_atomic(self) -> bool:
        """Whether it combines what it writes with what is there."""
        return self.opcode == "ATOMIC_RMW" or bool(self.attributes.get("op_attr_atomic_add"))

    @property
    def size_given(self) -> int | None:
        """The number by which expressions know its result, if they read that as a size."""
        is_mark = self.opcode == "ADDS" and self.outputs
        number = self.attributes.get("op_emuop_GetTensorData_index") if is_mark else None
        return number if isinstance(number, int) else None

    def helper(self, opcode: str, source: Tensor, target: Tensor, placement: Placement) -> DumpedOp:
        """Return a new op that spells out a part of what this one does."""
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


@dataclass(eq=False)
class Function:
    """One function of a dump. Its `inputs` are the incasts, and its `outputs` the outcasts."""

    name: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    nodes: list[DumpedOp]
    place: str
    slots: defaultdict[Tensor, list[int]] = field(default_factory=lambda: defaultdict(list))
    """The slots of each incast and outcast, through which bodies pass tensors to each other."""

    def sizes(self) -> Iterator[Size]:
        """Yield every offset, valid extent and dynamic scalar in the function."""
        for tensor in self.tensors():
            yield from (*tensor.origin, *(tensor.valid or ()))
        for node in self.nodes:
            if node.placement:
                yield from (*node.placement.offsets, *(node.placement.valid or ()))
            if isinstance(scalar := node.attributes.get("DYN_SCALAR"), Expr):
                yield scalar

    def tensors(self) -> list[Tensor]:
        """Return each tensor once: the inputs, those that the ops use, and the outputs."""
        used = (each for node in self.nodes for each in (*node.inputs, *node.outputs))
        return list(dict.fromkeys((*self.inputs, *used, *self.outputs)))

    def writers(self) -> dict[Tensor, list[DumpedOp]]:
        """Return the ops that write each tensor, in their order."""
        found: dict[Tensor, list[DumpedOp]] = {}
        for node in self.nodes:
            for tensor in dict.fromkeys(node.outputs):
                found.setdefault(tensor, []).append(node)
        return found


@cache
def is_marker(opcode: str) -> bool:
    """Return whether the op only reserves memory or orders pipes."""
    return issubclass(_ops_by_opcode().get(opcode.removeprefix("TILE_"), UnknownOp), Marker)


@cache
def _ops_by_opcode() -> dict[str, type[TileOp]]:
    return {op.upstream_name(): op for op in Tile.operations if issubclass(op, TileOp)}
