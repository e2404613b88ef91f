"""Tensors that have no memory until fusion decides that they need it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.func import FuncOp

from ...dialects.ascend.sizes import Size, interval
from ...numerics.dtypes import DType
from ..sites import Site
from .access import Bounded, Ints, Layout, actual, row_major

NumpyType = np.dtype[Any]
next_serial = count().__next__


@dataclass(eq=False)
class Buffer:
    """An array of a run: the caller's, a constant, or a temporary of `size` bytes."""

    size: int = 0
    constant: np.ndarray | None = None
    slot: int = -1
    """Its place in the table of arrays that the kernels get."""


class Memory(NamedTuple):
    """Where a tensor is stored: a buffer, and the layout of its elements there."""

    buffer: Buffer
    layout: Layout


@dataclass(eq=False)
class Node:
    """A tensor. A plain `Node` is one that is in memory from the start, and never changes."""

    shape: Ints
    dtype: NumpyType
    memory: Memory | None = field(default=None, kw_only=True)
    serial: int = field(default_factory=next_serial, init=False)
    """Nodes are numbered as they are made, which tells those from outside a region."""
    sources: Sequence[Node] = field(default=(), init=False)
    """The nodes that its elements are computed from."""
    home: Buffer | None = field(default=None, init=False)
    """The output in which to keep it, if it has to be kept."""
    is_read: bool = field(default=False, init=False)
    """Whether it is among the `sources` of another node."""
    readers: list[Node | None] = field(default_factory=list, init=False, repr=False)
    """The nodes that read it and that the run needs, and `None` for each other use."""
    is_used: bool = field(default=False, init=False)
    """Whether anything needs its elements: another node, a write into it, or an effect."""
    cost: int = field(default=0, init=False)
    """Roughly, the instructions that one element takes, those of its operands included."""
    row_length: int = field(default=0, init=False)
    """The length of the rows that are reduced on the way here, if any are."""
    limit: Size | None = field(default=None, init=False)
    """If its elements are sure to be i64 positions along an axis, the extent of that axis."""
    evaluations: int = field(default=0, init=False)
    """How many of its elements the kernels planned so far compute."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def _read(self, sources: Sequence[Node]) -> None:
        self.sources = sources
        for source in sources:
            source.is_read = source.is_used = True

    def _inherit(self, sources: Sequence[Node], cost: int) -> None:
        self._read(sources)
        self.cost = min(cost + sum(source.cost for source in sources), 1000)
        self.row_length = max((source.row_length for source in sources), default=0)


class Iota(Node):
    """The vector of the integers from 0 up."""


@dataclass(eq=False)
class Map(Node):
    """`function` of the operands' elements at the same row-major position."""

    function: FuncOp
    operands: Sequence[Node]

    def __post_init__(self) -> None:
        self._inherit(self.operands, cost_of(self.function))


@dataclass(eq=False)
class View(Node):
    """The elements of `source` that `layout` picks, by their row-major positions."""

    source: Node
    layout: Layout

    def __post_init__(self) -> None:
        self._inherit([self.source], 0)

    @property
    def is_reshape(self) -> bool:
        return self.size == self.source.size and self.layout.is_dense


@dataclass(eq=False)
class Window(Node):
    """A view at an offset that is known only at run time. Its source is put in memory first."""

    source: Node
    starts: Sequence[Size]
    """The offset on each axis of the source."""
    moves: Sequence[tuple[int, int]]
    """For each of our axes, the axis of the source that it runs along, and its step there."""

    def __post_init__(self) -> None:
        self._read([self.source])


@dataclass(eq=False)
class Reinterpreted(Node):
    """The dense memory of `source`, as elements of another width."""

    source: Node

    def __post_init__(self) -> None:
        self._read([self.source])


@dataclass(eq=False)
class Copy(Node):
    """The elements of `source`, in a tensor that does not share its memory."""

    source: Node

    def __post_init__(self) -> None:
        self._inherit([self.source], 0)


@dataclass(eq=False)
class Concat(Node):
    """`pieces` joined along `axis`."""

    pieces: Sequence[Node]
    axis: int

    def __post_init__(self) -> None:
        self._read(self.pieces)
        self.cost = max(piece.cost for piece in self.pieces)


@dataclass(eq=False)
class Reduce(Node):
    """A reduction over `axes`. A `Bounded` extent may be reduced only alone, and as the last."""

    operand: Node
    combiner: str
    axes: Ints

    def __post_init__(self) -> None:
        self._read([self.operand])
        self.cost, last = 1000, self.operand.shape[self.axes[-1]]
        if isinstance(last, Bounded):
            # A kernel with an empty loop does not run, so it must compute nothing else.
            self.row_length = last if interval(actual([last])[0])[0] > 0 else 0
        elif all(
            n == 1 or i in self.axes for i, n in enumerate(self.operand.shape) if i > self.axes[0]
        ):
            self.row_length = self.operand.size // self.size


@dataclass(eq=False)
class Product(Node):
    """[..., m, k] @ [..., k, n]. Its factors are read from memory."""

    left: Node
    right: Node
    encodings: tuple[DType, DType]

    def __post_init__(self) -> None:
        self._read([self.left, self.right])
        self.cost = 1000


@dataclass(eq=False)
class Gather(Node):
    """The elements of `source`, which is read from memory, at i64 `positions` along `axis`."""

    source: Node
    positions: Node
    axis: int

    def __post_init__(self) -> None:
        self._inherit([self.positions], 2)
        self._read([self.source, self.positions])


@dataclass(eq=False)
class Scatter(Node):
    """`base`, with `updates` written or combined at i64 `positions` along `axis`, in order."""

    base: Node
    positions: Node
    updates: Node
    axis: int
    combiner: str | None

    def __post_init__(self) -> None:
        self._read([self.base, self.positions, self.updates])


@dataclass(eq=False)
class Scan(Node):
    """The running reduction of `operand` along `axis`."""

    operand: Node
    combiner: str
    axis: int

    def __post_init__(self) -> None:
        self._read([self.operand])
        self.cost = 1000


@dataclass(eq=False)
class Sort(Node):
    """Rows that start with the entries of the `wanted` least `keys`, as `sorting.py` makes them."""

    keys: Node
    wanted: int

    def __post_init__(self) -> None:
        self._read([self.keys])


@dataclass(eq=False)
class Mutable(Node):
    """A tensor in dense memory that a write may change, such as one that a loop carries."""

    previous: Mutable | None = field(default=None, kw_only=True)
    """The tensor whose memory it has taken over."""

    def __post_init__(self) -> None:
        self.storage: Mutable = self.previous.storage if self.previous else self
        """The first tensor that had its memory."""
        self.storage.is_used |= self.previous is not None


@dataclass(eq=False)
class Update(Mutable):
    """`base` with `value` written at `layout`: in place if `base` is mutable, else in a copy."""

    base: Node
    value: Node
    layout: Layout

    def __post_init__(self) -> None:
        self.previous = as_mutable(self.base)
        super().__post_init__()
        self._read([self.value] if self.previous else [self.base, self.value])


@dataclass(eq=False)
class Host(Node):
    """The result of a numpy function."""

    function: Callable[..., Any]
    operands: Sequence[Node]
    options: Mapping[str, Any]
    site: Site

    def __post_init__(self) -> None:
        self._read(self.operands)


def view(source: Node, layout: Layout) -> Node:
    """Return a view of `source`. A view of a view becomes one view where that is possible."""
    if layout.shape == source.shape and layout.is_dense:
        return source
    while isinstance(source, View):
        if (access := source.layout.compose(layout.access, layout.shape)) is None:
            break
        source, layout = source.source, Layout(layout.shape, *access)
    return View(layout.shape, source.dtype, source, layout)


def reshaped(source: Node, shape: Ints) -> Node:
    return view(source, Layout.dense(shape))


def transposed(source: Node, order: Sequence[int]) -> Node:
    """Return a view of `source` with its axis `order[i]` as axis `i`."""
    strides = row_major(source.shape)
    return view(
        source, Layout(tuple(source.shape[i] for i in order), 0, tuple(strides[i] for i in order))
    )


def unrepeated(node: Node) -> Node:
    """Return `node`, with the extent 1 on the axes along which it is a broadcast."""
    if not isinstance(node, View):
        return node
    _, offset, strides = node.layout
    shape = tuple(
        extent if stride else 1 for extent, stride in zip(node.shape, strides, strict=True)
    )
    return view(node.source, Layout(shape, offset, strides))


def through_reshapes(node: Node) -> Node:
    """Return the node of which `node` is only a reshape, or else `node`."""
    while isinstance(node, View) and node.is_reshape:
        node = node.source
    return node


def through_views(node: Node) -> Node:
    """Return the node that `node` views, through any number of views and windows."""
    while isinstance(node, View | Window):
        node = node.source
    return node


def as_mutable(node: Node) -> Mutable | None:
    """Return the mutable tensor that `node` is, perhaps in another shape."""
    core = through_reshapes(node)
    return core if isinstance(core, Mutable) else None


def existing_memory(node: Node) -> Memory | None:
    """Return the memory in which `node` can be read without a copy, or `None`."""
    if node.memory is None and isinstance(node, View) and node.source.memory:
        buffer, layout = node.source.memory
        access = layout.compose(node.layout.access, node.shape)
        return access and Memory(buffer, Layout(node.shape, *access))
    return node.memory


def constant(value: np.ndarray, shape: Ints) -> Node:
    """Return a node filled with `value`. That is data, so kernels that differ in it are shared."""
    layout = Layout(shape, 0, (0,) * len(shape))
    return Node(shape, value.dtype, memory=Memory(Buffer(constant=value), layout))


@lru_cache(maxsize=4096)
def cost_of(function: FuncOp) -> int:
    """Return roughly how many instructions a traced element function takes."""
    return sum(op.name not in _FREE for op in function.body.block.ops)


_FREE = ("arith.constant", "arith.bitcast", "func.return")
