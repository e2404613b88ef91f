"""An AscIR graph whose axes are not known yet.

A backend matches dimensions anew in each op, and AscIR puts all tensors on one list of axes. So ops
are first noted as nodes on loops, loops that must be one axis are merged, and then the graph is
built with each tensor on all the axes of its nest, in one order.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from xdsl.builder import Builder
from xdsl.dialects.builtin import LocationAttr, UnknownLoc
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint
from xdsl.utils.disjoint_set import DisjointSet

from ...dialects.ascend.sizes import Shape, Size, evaluate, symbols_in
from ...dialects.ascir.axes import Axis
from ...dialects.ascir.graph import OutputOp
from ...dialects.ascir.layout import BroadcastOp
from ...dialects.ascir.types import BufferType, TensorType, tensor, tensor_of
from ...numerics.dtypes import DType
from ...numerics.errors import AscendError


class Loop:
    """A loop of the sketch, in a union-find structure: merged loops share a `root`."""

    def __init__(self) -> None:
        self._parent = self
        self.apart: set[Loop] = set()
        """The roots that lie in one nest with this one, and so need axes of their own."""

    @property
    def root(self) -> Loop:
        loop = self
        while loop._parent is not loop:
            loop._parent = loop._parent._parent
            loop = loop._parent
        return loop

    def may_merge(self, other: Loop) -> bool:
        """Return whether the two loops may become one axis, as no nest has both."""
        return other.root not in self.root.apart

    def merge(self, other: Loop) -> bool:
        """Merge `other` into this loop unless they must stay apart. Return whether they are one."""
        kept, gone = self.root, other.root
        if gone is not kept and kept.may_merge(gone):
            gone._parent = kept
            for neighbour in gone.apart:
                neighbour.apart.remove(gone)
                neighbour.apart.add(kept)
            kept.apart |= gone.apart
        return other.root is kept


Extents = Mapping[Loop, Size]


class Loaded(NamedTuple):
    """Which elements a load has. The loops are in the order of their strides, longest first."""

    buffer: SketchOp
    offset: Size
    extents: Shape
    strides: Shape
    loops: Sequence[Loop]


@dataclass(eq=False)
class SketchOp:
    """A buffer, or a tensor with `extents` on some loops and extent 1 on all others."""

    build: Callable[..., Operation | SSAValue]
    """Makes its op or its value, given the `Site` and then the values of `operands`."""
    operands: Sequence[SketchOp]
    dtype: DType
    extents: Extents = field(default_factory=dict)
    location: LocationAttr = field(default_factory=UnknownLoc)
    name: str | None = None
    constant: Any = None
    """Its number, if it is a scalar constant."""
    order: Sequence[Loop] = ()
    """Its loops as they were when it was computed, before any transpose."""
    is_buffer: bool = False
    kind: Any = None
    """The class of its op, where a later op may want to know it."""
    is_mask: bool = False
    """Whether it is a u8 of zeros and ones."""
    is_non_negative: bool = False
    """Whether no element is negative, or -0."""
    is_product: bool = False
    """Whether it is a matrix product in f32, of which no element is -0."""
    loaded: Loaded | None = None


@dataclass
class Site:
    """Where a node is built: on `loops`, the roots of its nest in order."""

    builder: Builder
    node: SketchOp
    loops: Sequence[Loop]
    axes: Mapping[Loop, int]
    built: dict[Any, SSAValue]
    """The tensors of the graph so far, by all that their ops consist of."""

    def emit(self, op: Operation) -> SSAValue:
        """Insert `op` and return its result, or return that of an earlier op that is the same."""
        key = (op.name, *op.operands, *op.result_types, *sorted(op.properties.items()))
        if isinstance(op.results[0].type, TensorType):
            if key in self.built:
                op.erase()
                return self.built[key]
            self.built[key] = op.results[0]
        op.location = self.node.location
        return self.builder.insert(op).results[0]

    def per_loop(self, by_loop: Mapping[Loop, Any], default: Any) -> list[Any]:
        """Return the value in `by_loop` for each loop of the site, in order, or else `default`."""
        found = {loop.root: value for loop, value in by_loop.items()}
        return [found.get(loop, default) for loop in self.loops]

    def dims(self, loops: Iterable[Loop]) -> list[int]:
        """Return the dimensions on which `loops` lie here, in order."""
        return sorted(self.loops.index(loop.root) for loop in loops)

    def type(self, dtype: DType | None = None, extents: Extents | None = None) -> TensorType:
        """Return the node's tensor type here, or that with another `dtype` or other `extents`."""
        shape = self.per_loop(self.node.extents if extents is None else extents, 1)
        return tensor(dtype or self.node.dtype, shape, [self.axes[loop] for loop in self.loops])

    def spread(self, x: SSAValue, extents: Extents | None = None) -> SSAValue:
        """Return `x` broadcast to the node's extents, or to `extents` if they are given."""
        type_ = self.type(tensor_of(x).dtype, extents)
        return x if x.type == type_ else self.emit(BroadcastOp(x, type=type_))


class Sketch:
    """Collects nodes and loops, from which `finish` builds the graph's `block`."""

    def __init__(self, origin: Callable[[], Operation | None]) -> None:
        """`origin` gives the op that is being raised."""
        self.block = Block()
        self._origin = origin
        self._nodes: list[SketchOp] = []
        self._nests: list[list[Loop]] = []

    def nest(self, depth: int) -> list[Loop]:
        """Return `depth` new loops that lie in one nest, and so can never be merged."""
        loops = [Loop() for _ in range(depth)]
        for loop in loops:
            loop.apart = set(loops) - {loop}
        self._nests.append(loops)
        return loops

    def suggest_order(self, loops: Sequence[Loop]) -> None:
        """Say in which order these loops should be nested.

        It counts for more than one op's, as a reduction may have its loops in any order.
        """
        self._nests += [list(loops)] * 2

    def add(
        self,
        build: Callable[..., Operation | SSAValue],
        operands: Sequence[SketchOp],
        dtype: DType,
        extents: Extents | None = None,
    ) -> SketchOp:
        """Add and return a node for a tensor. `build` makes its op once the axes are known."""
        self._nodes.append(node := SketchOp(build, operands, dtype, extents or {}))
        if (origin := self._origin()) is not None:
            node.location = origin.location
        return node

    def add_buffer(self, *arguments: Any) -> SketchOp:
        """Add and return a node for a buffer. The arguments are those of `add`."""
        node = self.add(*arguments)
        node.is_buffer = True
        return node

    def argument(self, dtype: DType) -> tuple[SketchOp, SSAValue]:
        """Add a buffer argument to the graph, and return its node and its value."""
        value = self.block.insert_arg(BufferType(dtype), len(self.block.args))
        return self.add_buffer(lambda site: value, [], dtype), value

    def finish(self, outputs: Sequence[SketchOp]) -> list[Axis]:
        """Build what `outputs` need into `block`, and return the graph's axes."""
        needed = set(outputs)
        for node in reversed(self._nodes):
            if node in needed:
                needed.update(node.operands)
        nodes = [node for node in self._nodes if node in needed]
        for joined in _joined_by_tensors(nodes):
            _share_loops(joined)
        groups = self._groups({loop.root for node in nodes for loop in node.extents})
        axes = {loop: number for number, loop in enumerate(chain(*groups))}
        group_of = {loop: group for group in groups for loop in group}

        builder = Builder(InsertPoint.at_end(self.block))
        values: dict[SketchOp, SSAValue] = {}
        lies_on: dict[SketchOp, Sequence[Loop]] = {}
        tensors_built: dict[Any, SSAValue] = {}
        for node in nodes:
            tensors = (x for x in node.operands if isinstance(values[x].type, TensorType))
            candidates = (
                *(group_of[loop.root] for loop in node.extents),
                *map(lies_on.get, tensors),
            )
            lies_on[node] = next(filter(None, candidates), ())
            site = Site(builder, node, lies_on[node], axes, tensors_built)
            built = node.build(site, *(values[operand] for operand in node.operands))
            values[node] = value = site.emit(built) if isinstance(built, Operation) else built
            value.name_hint = value.name_hint or node.name
        builder.insert(OutputOp(*(values[output] for output in outputs)))
        # The extents on one axis differ only as a concat does from its pieces.
        extents: dict[Loop, list[Size]] = defaultdict(list)
        for loop, extent in (pair for node in nodes for pair in node.extents.items()):
            extents[loop.root].append(extent)
        return [
            Axis(f"z{number}", max(extents[loop], key=magnitude)) for loop, number in axes.items()
        ]

    def _groups(self, used: set[Loop]) -> list[list[Loop]]:
        """Return the groups of loops that nests connect, ordered by the deepest, commonest nest."""
        nests = Counter(tuple(x.root for x in nest if x.root in used) for nest in self._nests)
        group_of: dict[Loop, list[Loop]] = {}
        for nest in sorted(nests, key=lambda nest: (len(nest), nests[nest]))[::-1]:
            known = {id(group_of[loop]): group_of[loop] for loop in nest if loop in group_of}
            group, *others = known.values() or [[]]
            group += (loop for other in others for loop in other)
            for before, loop in zip([None, *nest], nest, strict=False):
                if loop not in group:
                    group.insert(0 if before is None else group.index(before) + 1, loop)
            group_of.update(dict.fromkeys(group, group))
        in_order = (group_of[loop] for nest in nests for loop in nest)
        return list({id(group): group for group in in_order}.values())


def _joined_by_tensors(nodes: Sequence[SketchOp]) -> Iterable[list[SketchOp]]:
    """Return the sets of nodes that have no memory between them. A scalar joins nothing."""
    joined = DisjointSet(nodes)
    for node in nodes:
        for operand in node.operands:
            if not operand.is_buffer and (operand.extents or operand.operands):
                joined.union(node, operand)
    sets: dict[SketchOp, list[SketchOp]] = defaultdict(list)
    for node in nodes:
        sets[joined.find(node)].append(node)
    return sets.values()


def _share_loops(nodes: Sequence[SketchOp]) -> None:
    """Merge the loops that need not be one but may: those of equal loads, then of equal sizes."""
    earlier: dict[Any, list[Sequence[Loop]]] = defaultdict(list)
    for loaded in (node.loaded for node in nodes if node.loaded):
        elements, loops = loaded[:-1], loaded.loops
        twins = (x for x in earlier[elements] if all(map(Loop.may_merge, x, loops)))
        if (twin := next(twins, None)) is None:
            earlier[elements].append(loops)
        for kept, loop in zip(twin or (), loops, strict=False):
            kept.merge(loop)
    by_size: dict[Size, list[Loop]] = defaultdict(list)
    for loop, extent in (pair for node in nodes for pair in node.extents.items()):
        if not any(kept.merge(loop) for kept in by_size[extent]):
            by_size[extent].append(loop)


def magnitude(size: Size) -> int:
    """Return the absolute value of `size` when its symbols are large, for ordering sizes."""
    try:
        return abs(evaluate(size, dict.fromkeys(symbols_in([size]), 1 << 10)))
    except AscendError:  # It divides by a difference of symbols.
        return 0
