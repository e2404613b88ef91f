"""The lowered graph as tensors that have no memory until fusion decides that they need it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.func import FuncOp

from .access import Ints, Layout, row_major

NumpyType = np.dtype[Any]


@dataclass(eq=False)
class Buffer:
    """An array of a run: the caller's, a constant, or a temporary of `size` bytes."""

    size: int = 0
    constant: np.ndarray | None = None
    slot: int = -1
    """Its place in the table of arrays that the kernels get."""


class Memory(NamedTuple):
    buffer: Buffer
    layout: Layout


@dataclass(eq=False)
class Node:
    """A tensor. A plain `Node` is one that is in memory from the start."""

    shape: Ints
    dtype: NumpyType
    memory: Memory | None = field(default=None, kw_only=True)
    home: Buffer | None = field(default=None, init=False)
    """The output in which to keep it, if it has to be kept."""
    is_shared: bool = field(default=False, init=False)
    cost: int = field(default=0, init=False)
    """Roughly, the instructions that one element takes, those of its operands included."""
    row_length: int = field(default=0, init=False)
    """The length of the rows that are reduced on the way here, if any are."""
    reads_output: bool = field(default=False, init=False)
    """Whether it is computed from what an output held before the run."""
    evaluations: int = field(default=0, init=False)
    """How many of its elements the kernels planned so far compute."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def _inherit(self, operands: Sequence[Node], cost: int) -> None:
        self.cost = min(cost + sum(each.cost for each in operands), 1000)
        self.reads_output = any(each.reads_output for each in operands)
        self.row_length = max((each.row_length for each in operands), default=0)


class Iota(Node):
    pass


@dataclass(eq=False)
class Map(Node):
    """`function` of the operands' elements at the same row-major position."""

    function: FuncOp
    operands: Sequence[Node]

    def __post_init__(self) -> None:
        self._inherit(self.operands, cost_of(self.function))


@dataclass(eq=False)
class View(Node):
    source: Node
    layout: Layout

    def __post_init__(self) -> None:
        self._inherit([self.source], 0)

    @property
    def is_reshape(self) -> bool:
        return self.size == self.source.size and self.layout.is_dense


@dataclass(eq=False)
class Concat(Node):
    pieces: Sequence[Node]
    axis: int

    def __post_init__(self) -> None:
        self.cost = max(each.cost for each in self.pieces)
        self.reads_output = any(each.reads_output for each in self.pieces)


@dataclass(eq=False)
class Reduce(Node):
    operand: Node
    combiner: str
    axes: Ints

    def __post_init__(self) -> None:
        self.cost, self.reads_output = 1000, self.operand.reads_output
        self.length = self.operand.size // self.size
        trailing = math.prod(self.operand.shape[min(self.axes) :]) == self.length
        self.row_length = self.length if trailing else 0


@dataclass(eq=False)
class Update(Node):
    """`base` with `value` written at `layout`."""

    base: Node
    value: Node
    layout: Layout


@dataclass(eq=False)
class Host(Node):
    """The result of a numpy function."""

    function: Callable[..., Any]
    operands: Sequence[Node]
    options: Mapping[str, Any]
    origin: Any
    """The op to blame if it fails."""


def view(source: Node, layout: Layout) -> Node:
    """A view of `source`, merged with the views that it is itself where that is possible."""
    if layout.shape == source.shape and layout.is_dense:
        return source
    is_shared = False
    while isinstance(source, View):
        if (access := source.layout.compose(layout.access, layout.shape)) is None:
            break
        is_shared |= source.is_shared
        source, layout = source.source, Layout(layout.shape, *access)
    node = View(layout.shape, source.dtype, source, layout)
    node.is_shared = is_shared
    return node


def reshaped(source: Node, shape: Ints) -> Node:
    return view(source, Layout.dense(shape))


def transposed(source: Node, order: Sequence[int]) -> Node:
    strides = row_major(source.shape)
    return view(
        source, Layout(tuple(source.shape[i] for i in order), 0, tuple(strides[i] for i in order))
    )


def through_reshapes(node: Node) -> Node:
    while isinstance(node, View) and node.is_reshape:
        node = node.source
    return node


def constant(value: np.ndarray, shape: Ints) -> Node:
    """`value` throughout `shape`. It is data, so that kernels that differ in it are shared."""
    layout = Layout(shape, 0, (0,) * len(shape))
    return Node(shape, value.dtype, memory=Memory(Buffer(constant=value), layout))


@lru_cache(maxsize=4096)
def cost_of(function: FuncOp) -> int:
    return sum(op.name not in _FREE for op in function.body.block.ops)


_FREE = ("arith.constant", "arith.bitcast", "func.return")
