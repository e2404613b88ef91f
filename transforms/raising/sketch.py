"""An AscIR graph whose axes are not known yet.

`linalg` matches dimensions anew in each op, and AscIR puts all tensors on one list of axes. So ops
are first noted as nodes on loops, loops that must be one axis are merged, and then the graph is
built with each tensor on all the axes of its nest, in one order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from xdsl.builder import Builder
from xdsl.dialects.builtin import LocationAttr, UnknownLoc
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects.ascend.sizes import Size
from ...dialects.ascir.axes import Axis
from ...dialects.ascir.graph import OutputOp
from ...dialects.ascir.layout import BroadcastOp
from ...dialects.ascir.types import BufferType, TensorType, tensor, tensor_of
from ...numerics.dtypes import DType


class Loop:
    """Loops that have been merged share a `root`."""

    def __init__(self, size: Size) -> None:
        self.size, self._parent = size, self
        self.apart: set[Loop] = set()
        """The roots that lie in one nest with this one, and so need axes of their own."""

    @property
    def root(self) -> Loop:
        loop = self
        while loop._parent is not loop:
            loop._parent = loop._parent._parent
            loop = loop._parent
        return loop

    def merge(self, other: Loop) -> bool:
        """Make `other` this loop, unless they must stay apart."""
        kept, gone = self.root, other.root
        if gone is not kept and gone not in kept.apart:
            gone._parent = kept
            for neighbour in gone.apart:
                neighbour.apart.remove(gone)
                neighbour.apart.add(kept)
            kept.apart |= gone.apart
        return other.root is kept


Extents = Mapping[Loop, Size]


@dataclass(eq=False)
class SketchOp:
    """A buffer, or a tensor with `extents` on some loops and extent 1 on all others."""

    build: Callable[..., Operation | SSAValue]
    """Takes the `Site`, then the values of `operands`."""
    operands: Sequence[SketchOp]
    dtype: DType
    extents: Extents = field(default_factory=dict)
    location: LocationAttr = field(default_factory=UnknownLoc)
    name: str | None = None
    constant: int | float | None = None


@dataclass
class Site:
    """Where a node is built: on `loops`, the roots of its nest in order."""

    builder: Builder
    node: SketchOp
    loops: Sequence[Loop]
    axes: Mapping[Loop, int]

    def emit(self, op: Operation) -> SSAValue:
        op.location = self.node.location
        return self.builder.insert(op).results[0]

    def listed(self, by_loop: Mapping[Loop, Any], default: Any) -> list[Any]:
        found = {loop.root: value for loop, value in by_loop.items()}
        return [found.get(loop, default) for loop in self.loops]

    def dims(self, loops: Iterable[Loop]) -> list[int]:
        return sorted(self.loops.index(loop.root) for loop in loops)

    def type(self, dtype: DType | None = None, extents: Extents | None = None) -> TensorType:
        shape = self.listed(self.node.extents if extents is None else extents, 1)
        return tensor(dtype or self.node.dtype, shape, [self.axes[loop] for loop in self.loops])

    def spread(self, x: SSAValue, extents: Extents | None = None) -> SSAValue:
        type_ = self.type(tensor_of(x).dtype, extents)
        return x if x.type == type_ else self.emit(BroadcastOp(x, type=type_))


class Sketch:
    def __init__(self) -> None:
        self.block = Block()
        self.origin: Operation | None = None
        """The op that is being raised."""
        self._nodes: list[SketchOp] = []
        self._nests: list[list[Loop]] = []

    def nest(self, sizes: Iterable[Size]) -> list[Loop]:
        loops = list(map(Loop, sizes))
        for loop in loops:
            loop.apart = set(loops) - {loop}
        self._nests.append(loops)
        return loops

    def add(
        self,
        build: Callable[..., Operation | SSAValue],
        operands: Sequence[SketchOp],
        dtype: DType,
        extents: Extents | None = None,
    ) -> SketchOp:
        self._nodes.append(node := SketchOp(build, operands, dtype, extents or {}))
        if self.origin is not None:
            node.location = self.origin.location
        return node

    def argument(self, dtype: DType) -> tuple[SketchOp, SSAValue]:
        value = self.block.insert_arg(BufferType(dtype), len(self.block.args))
        return self.add(lambda site: value, [], dtype), value

    def finish(self, outputs: Sequence[SketchOp]) -> list[Axis]:
        """Build what `outputs` need into `block`."""
        needed = set(outputs)
        for node in reversed(self._nodes):
            if node in needed:
                needed.update(node.operands)
        nodes = [node for node in self._nodes if node in needed]
        groups = self._groups({loop.root for node in nodes for loop in node.extents})
        axes = {loop: number for number, loop in enumerate(chain(*groups))}
        group_of = {loop: group for group in groups for loop in group}

        builder = Builder(InsertPoint.at_end(self.block))
        values: dict[SketchOp, SSAValue] = {}
        lies_on: dict[SketchOp, Sequence[Loop]] = {}
        for node in nodes:
            tensors = (x for x in node.operands if isinstance(values[x].type, TensorType))
            candidates = (
                *(group_of[loop.root] for loop in node.extents),
                *map(lies_on.get, tensors),
            )
            lies_on[node] = next(filter(None, candidates), ())
            site = Site(builder, node, lies_on[node], axes)
            built = node.build(site, *(values[each] for each in node.operands))
            values[node] = value = site.emit(built) if isinstance(built, Operation) else built
            value.name_hint = value.name_hint or node.name
        builder.insert(OutputOp(*(values[each] for each in outputs)))
        return [Axis(f"z{number}", loop.size) for loop, number in axes.items()]

    def _groups(self, used: set[Loop]) -> list[list[Loop]]:
        """The loops that nests connect. The deepest nest, and then the last, decides the order."""
        nests = [[loop.root for loop in nest if loop.root in used] for nest in self._nests]
        group_of: dict[Loop, list[Loop]] = {}
        for nest in sorted(nests, key=len)[::-1]:
            known = {id(group_of[loop]): group_of[loop] for loop in nest if loop in group_of}
            group, *others = known.values() or [[]]
            group += (loop for other in others for loop in other)
            for before, loop in zip([None, *nest], nest, strict=False):
                if loop not in group:
                    group.insert(0 if before is None else group.index(before) + 1, loop)
            group_of.update(dict.fromkeys(group, group))
        in_order = (group_of[loop] for nest in nests for loop in nest)
        return list({id(group): group for group in in_order}.values())
